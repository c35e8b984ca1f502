package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

var errNotAll = mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
	"binlog2kafka serve knows only the tables that the log creates, and a list of those would pass for all. Give it a dump as --schema")

func (st *statement) table() schema.Name {
	name, isOne := st.TableName(st.Database)
	if !isOne {
		st.fail(ErrUnknown)
	}
	return name
}

func (st *statement) catalog(ctx context.Context, needsAll bool) *schema.Catalog {
	if st.err != nil {
		return nil
	}
	tables, areAll, err := st.Source.Tables(ctx)
	if st.fail(err); needsAll && !areAll {
		st.fail(errNotAll)
	}
	return tables
}

func (st *statement) databases(ctx context.Context) Result {
	r := Result{Columns: []string{"Database"}}
	for _, name := range st.catalog(ctx, true).Tables() {
		if len(r.Rows) == 0 || r.Rows[len(r.Rows)-1][0].String != name.Database {
			r.add(name.Database)
		}
	}
	return r
}

func (st *statement) tables(ctx context.Context, isFull bool) Result {
	database, width := st.Database, map[bool]int{true: 2, false: 1}[isFull]
	if st.AcceptAny("FROM", "IN") {
		database = st.name()
	}
	r := Result{Columns: []string{"Tables_in_" + database, "Table_type"}[:width]}
	for _, name := range st.catalog(ctx, true).Tables() {
		if name.Database == database {
			r.add([]string{name.Table, "BASE TABLE"}[:width]...)
		}
	}
	return r
}

// definition is nil after an error. That is not the one for a table that doesn't exist, which a client may pass over.
func (st *statement) definition(ctx context.Context, name schema.Name) *schema.Table {
	if st.facts.Variables["lower_case_table_names"] != "0" {
		name = name.Lower()
	}
	table, doubt := st.catalog(ctx, false).Table(name)
	if table == nil {
		st.fail(mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, fmt.Sprintf("binlog2kafka serve has no definition of %q: %s. Give it a dump as --schema, "+
			"or a time when the table was there as --tables-at", name, cmp.Or(doubt, "no such table is known"))))
	}
	return table
}

func (st *statement) createTable(ctx context.Context, name schema.Name) Result {
	r := Result{Columns: []string{"Table", "Create Table"}}
	if table := st.definition(ctx, name); table != nil {
		r.add(name.Table, table.ShowCreate(name.Table))
	}
	return r
}

func (st *statement) columns(ctx context.Context, name schema.Name) Result {
	r := Result{Columns: []string{"Field", "Type", "Null", "Key", "Default", "Extra"}}
	table := st.definition(ctx, name)
	if table == nil {
		return r
	}
	for i := range table.Columns {
		c := &table.Columns[i]
		r.add(c.Name, c.Shown(), map[bool]string{true: "YES", false: "NO"}[c.Nullable], map[bool]string{true: "PRI"}[slices.Contains(table.Identity(), c.Name)],
			"", map[bool]string{true: "auto_increment"}[c.AutoIncrement])
		literal := sqltext.NewLexer(c.Default, sqltext.Dialect{})
		switch fallback := &r.Rows[i][4]; {
		case c.Default == "" || literal.Peek().Is("NULL"):
			*fallback = Value{}
		case literal.Peek().Kind == sqltext.String:
			*fallback = text(literal.Peek().Text)
		default:
			*fallback = text(c.Default)
		}
	}
	return r
}
