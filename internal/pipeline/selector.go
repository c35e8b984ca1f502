package pipeline

import (
	"cmp"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A selector says which changes go out.
type selector struct {
	filter *filter.Filter
	format format.Format
	// dml is what happens to DML that was logged as text: keep, drop or error.
	dml                   string
	needsRows, omitsLarge bool
}

func newSelector(o *Options) selector {
	s := selector{o.Filter, o.Format, o.Config.Filter.Statements, o.Format.Traits().NeedsRows, o.Config.Output.Oversize == "omit"}
	if !s.needsRows && !o.Filter.IsActive() {
		s.dml = "keep"
	}
	return s
}

var (
	errStatementUnderFilter = &parser.Fault{
		Problem: "DML was logged as a statement, which could touch any table and hold any value, so the filter can't be applied to it",
		Remedy:  "Set filter.statements to drop, or if no columns are hidden, to keep",
	}
	errStatementForRows = &parser.Fault{
		Problem: "DML was logged as a statement, so the log doesn't have the rows that this format needs",
		Remedy: "See what it did with `binlog2kafka dump`. To go on without its rows, set filter.statements to drop; " +
			"then take a snapshot of the tables that it changed",
	}
	errLargeLoad = &parser.Fault{
		Problem: "LOAD DATA was logged as a statement, and its file is too large for a record",
		Remedy:  "To publish the statement with only the file's size and sum, set output.oversize to omit; then take a snapshot of its table",
	}
	errPartialImage = &parser.Fault{
		Problem: "a row image leaves out columns, as binlog_row_image=MINIMAL and NOBLOB do, and this format needs whole rows",
		Remedy: "The transaction format publishes what the log has. " +
			"Otherwise leave the table out with --exclude, and take a snapshot of it",
	}
)

// keeps reports whether a change goes out. If it doesn't, there may be a notice to give.
func (s *selector) keeps(change *txn.Change, tables *schema.Catalog) (keep bool, why *source.Notice, err error) {
	statement := change.Statement
	if statement != nil && statement.DML && s.dml != "keep" && tables.EmptiesMemoryTable(statement) {
		statement.DML = false
	}
	switch {
	case statement == nil:
		why = source.NoticeOf(s.filter.Ignores(change.Table.Database, change.Table.Table))
		keep = why == nil
	case statement.DML:
		return s.keepsDML(statement)
	default:
		keep, why = s.keepsDDL(statement)
	}
	switch {
	case !keep:
		return false, why, nil
	case !s.format.Publishes(change) && statement != nil && format.Truncates(statement):
		return false, &source.Truncate, nil
	case !s.format.Publishes(change):
		return false, &source.NoRecord, nil
	case statement == nil && s.lacksColumns(change):
		return false, nil, errPartialImage.With("%q", change.Table.Database+"."+change.Table.Table)
	}
	return true, nil, nil
}

func (s *selector) lacksColumns(rows *txn.Change) bool {
	return s.needsRows && !rows.Rows.IsWhole(rows.Table)
}

func (s *selector) keepsDML(dml *txn.Statement) (keep bool, why *source.Notice, err error) {
	database, table, _ := dml.Target()
	why = source.NoticeOf(s.filter.Ignores(database, table))
	switch {
	case why != nil:
		return false, why, nil
	case s.dml == "keep" && dml.Context.File.IsCut() && !s.omitsLarge:
		return false, nil, errLargeLoad.With("%d bytes", dml.Context.File.Size)
	case s.dml == "keep" && dml.Context.File.IsCut():
		return true, &source.LoadDataFile, nil
	case s.dml == "keep":
		return true, nil, nil
	case s.dml == "drop":
		return false, &source.Statement, nil
	case s.needsRows:
		return false, nil, errStatementForRows
	}
	return false, nil, errStatementUnderFilter
}

func (s *selector) keepsDDL(ddl *txn.Statement) (keep bool, why *source.Notice) {
	tables, database := schema.Subjects(ddl)
	if len(tables) == 0 {
		return s.filter.KeepsDatabase(database), nil
	}
	for _, name := range tables {
		ignored := source.NoticeOf(s.filter.Ignores(name.Database, name.Table))
		if ignored == nil && s.filter.KeepsTable(name.Database, name.Table) {
			return true, nil
		}
		why = cmp.Or(why, ignored)
	}
	return false, why
}
