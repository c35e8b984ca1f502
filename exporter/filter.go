package exporter

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// leastHashKey is where guessing the key stops being easier than guessing the values.
const leastHashKey = 16

func (r *replay) foldCase() bool { return r.Config.Source.LowerCaseTableNames != 0 }

func (r *replay) makeFilter() (err error) {
	settings := &r.Config.Filter
	options := filter.Options{
		Include: settings.Include, Exclude: settings.Exclude, FoldCase: r.foldCase(),
		Drop: settings.Columns.Drop, Mask: settings.Columns.Mask, Hash: settings.Columns.Hash,
	}
	if len(options.Hash) > 0 {
		if options.HashKey, err = os.ReadFile(settings.Columns.HashKeyFile); err != nil {
			return config.Errorf("filter.columns.hash_key_file: %w", err)
		}
		if options.HashKey = bytes.TrimRight(options.HashKey, "\r\n"); len(options.HashKey) < leastHashKey {
			return config.Errorf("filter.columns.hash_key_file holds fewer than %d bytes: make a key with `openssl rand -hex 32`", leastHashKey)
		}
	}
	r.job = jobOf(&r.Config, options.HashKey, r.offset)
	r.filter, err = filter.New(options)
	return err
}

// serverSchemas hold a server's accounts, their password hashes, and its own bookkeeping.
var serverSchemas = []string{"mysql", "sys", "performance_schema", "information_schema"}

// ignores returns why a table is left out whatever the wildcards of the filter say, or nil.
func (r *replay) ignores(database, table string) *notice {
	folded := database
	if r.foldCase() {
		folded = strings.ToLower(database)
	}
	switch {
	case folded == "mysql" && strings.HasPrefix(table, "rds_"): // Amazon RDS writes its heartbeats there
		return &noticeRDS
	case !slices.Contains(serverSchemas, folded) && (folded != "maxwell" || r.Config.Output.Format != "maxwell"):
	case !r.filter.IncludesByName(database, table):
		return &noticeSystemTable
	}
	return nil
}

// selects reports whether a table's rows would go out. Any goroutine may ask.
func (r *replay) selects(database, table string) bool {
	return r.filter.Selects(database, table) && r.ignores(database, table) == nil
}

// keeps reports whether a change goes out. If it doesn't, there may be a notice to give.
func (r *replay) keeps(change *txn.Change) (bool, *notice) {
	statement, dialect := change.Statement, r.format.Dialect
	switch {
	case statement == nil:
		if why := r.ignores(change.Table.Database, change.Table.Table); why != nil {
			return false, why
		}
	case statement.DML:
		database, table, _ := statement.Target()
		if why := r.ignores(database, table); why != nil {
			return false, why
		}
		return !r.refusesStatements() || r.Config.Filter.Statements != "drop", &noticeStatement
	default:
		if keep, why := r.keepsDDL(statement); !keep {
			return false, why
		}
	}
	switch {
	case dialect == nil || dialect.Publishes(change):
		return true, nil
	case statement != nil && format.Truncates(statement):
		return false, &noticeTruncate
	}
	return false, &noticeNoRecord
}

func (r *replay) keepsDDL(ddl *txn.Statement) (keep bool, why *notice) {
	tables, database := schema.Subjects(ddl)
	if len(tables) == 0 {
		return r.filter.KeepsDatabase(database), nil
	}
	for _, name := range tables {
		ignored := r.ignores(name.Database, name.Table)
		if ignored == nil && r.filter.KeepsTable(name.Database, name.Table) {
			return true, nil
		}
		why = cmp.Or(why, ignored)
	}
	return false, why
}

func (r *replay) refusesStatements() bool { return r.filter.IsActive() || r.format.Dialect != nil }

var (
	errStatementUnderFilter = &parser.Fault{
		Problem: "DML was logged as a statement, which could touch any table and hold any value, so the filter can't be applied to it",
		Remedy:  "Set filter.statements to drop, or if no columns are hidden, to keep",
	}
	errStatementForRows = &parser.Fault{
		Problem: "DML was logged as a statement, so the log doesn't have the rows that this format needs",
		Remedy:  "See what it did with `binlog2kafka dump`. To go on without its rows, set filter.statements to drop; then take a snapshot of the tables that it changed",
	}
)

// checkStatements comes before any part of a transaction goes out.
func (r *replay) checkStatements(t *txn.Transaction) error {
	if !t.HasDML || !r.refusesStatements() || r.Config.Filter.Statements != "error" {
		return nil
	}
	fault := errStatementUnderFilter
	if r.format.Dialect != nil {
		fault = errStatementForRows
	}
	return t.Each(func(change *txn.Change) error {
		if keep, _ := r.keeps(change); keep && change.Statement != nil && change.Statement.DML {
			return change.Wrap(fault)
		}
		return nil
	})
}
