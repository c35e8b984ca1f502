package exporter

import (
	"bytes"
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

// A binder is the catalogue behind the filter, so that a table that is left out never stops a run.
type binder struct {
	*schema.Tracker
	*replay
}

func (b binder) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	switch {
	case b.ignores(table.Database, table.Table) != nil: // it is dropped later, where it can be counted
		return table, nil
	case !b.filter.KeepsTable(table.Database, table.Table):
		return nil, nil
	}
	bound, err := b.Tracker.Bind(table)
	if err == nil {
		_, err = b.filter.Columns(bound)
	}
	return bound, err
}

// ignores returns why a table never goes out, or nil.
func (r *replay) ignores(database, table string) *notice {
	switch {
	case database == "mysql" && strings.HasPrefix(table, "rds_"): // Amazon RDS writes its heartbeats there
		return &noticeRDS
	case r.format.Dialect != nil && r.format.Dialect.Ignores(database):
		return &noticeSystemTable
	}
	return nil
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
	case !r.keepsDDL(statement):
		return false, nil
	}
	switch {
	case dialect == nil || dialect.Publishes(change):
		return true, nil
	case statement != nil && format.Truncates(statement):
		return false, &noticeTruncate
	}
	return false, &noticeNoRecord
}

func (r *replay) keepsDDL(ddl *txn.Statement) bool {
	dialect := r.format.Dialect
	if !r.filter.ChoosesTables() && dialect == nil {
		return true
	}
	tables, database := schema.Subjects(ddl)
	if len(tables) == 0 {
		return r.filter.KeepsDatabase(database)
	}
	return slices.ContainsFunc(tables, func(name schema.Name) bool {
		return r.filter.KeepsTable(name.Database, name.Table) && (dialect == nil || !dialect.Ignores(name.Database))
	})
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
