package exporter

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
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
	r.job = jobOf(&r.Config, options.HashKey)
	r.filter, err = filter.New(options)
	return err
}

// A binder is the catalogue behind the filter, so that a table that is left out never stops a run.
type binder struct {
	*schema.Tracker
	filter *filter.Filter
}

func (b binder) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	switch {
	case isHousekeeping(table.Database, table.Table): // it is dropped later, where it can be counted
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

// isHousekeeping knows the tables that Amazon RDS writes its heartbeats to.
func isHousekeeping(database, table string) bool {
	return database == "mysql" && strings.HasPrefix(table, "rds_")
}

// keeps reports whether a change goes out. If it doesn't, there may be a notice to give.
func (r *replay) keeps(change *txn.Change) (bool, *notice) {
	switch statement := change.Statement; {
	case statement == nil:
		return !isHousekeeping(change.Table.Database, change.Table.Table), &noticeRDS
	case statement.DML:
		if database, table, _ := statement.Target(); isHousekeeping(database, table) {
			return false, &noticeRDS
		}
		return !r.filter.IsActive() || r.Config.Filter.Statements != "drop", &noticeStatement
	case !r.filter.ChoosesTables():
		return true, nil
	}
	tables, database := schema.Subjects(change.Statement)
	if len(tables) == 0 {
		return r.filter.KeepsDatabase(database), nil
	}
	return slices.ContainsFunc(tables, func(name schema.Name) bool { return r.filter.KeepsTable(name.Database, name.Table) }), nil
}

var errStatementUnderFilter = &parser.Fault{
	Problem: "DML was logged as a statement, which could touch any table and hold any value, so the filter can't be applied to it",
	Remedy:  "Set filter.statements to drop, or if no columns are hidden, to keep",
}

// checkStatements comes before any part of a transaction goes out.
func (r *replay) checkStatements(t *txn.Transaction) error {
	if !t.HasDML || !r.filter.IsActive() || r.Config.Filter.Statements != "error" {
		return nil
	}
	return t.Each(func(change *txn.Change) error {
		if keep, _ := r.keeps(change); keep && change.Statement != nil && change.Statement.DML {
			return change.Wrap(errStatementUnderFilter)
		}
		return nil
	})
}
