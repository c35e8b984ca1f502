package exporter

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A binder is the catalogue behind the filter, so that a table that is left out never stops a run.
type binder struct{ source *source }

func (b binder) Apply(group *txn.Header, ddl *txn.Statement) {
	s := b.source
	s.tracker.Apply(group, ddl)
	if len(s.mark.unmatched) > 0 {
		s.mark.unmatched = s.stillUnmatched(s.mark.unmatched, definedTables(ddl)...)
	}
}

func (b binder) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	s, name := b.source, schema.Name{Database: table.Database, Table: table.Table}
	s.mark.unmatched = s.stillUnmatched(s.mark.unmatched, name)
	switch why := s.ignores(name.Database, name.Table); {
	case why != nil && table.Readable() == nil: // it is dropped later, where it can be counted
		return table, nil
	case why != nil:
		s.warnOfTable(name, why.message, "its rows can't be read, so they are not counted")
		return nil, nil
	case !s.filter.KeepsTable(name.Database, name.Table):
		if s.notesOmissions {
			s.mark.omitted.addTable(name.String())
		}
		return nil, nil
	}
	if err := b.checkExcludes(name); err != nil {
		return nil, err
	}
	bound, err := s.tracker.Bind(table)
	if err == nil {
		_, err = s.filter.Columns(bound)
	}
	return bound, err
}

// checkExcludes keeps a table from going out only because the pattern for it is mistyped.
func (b binder) checkExcludes(name schema.Name) error {
	s := b.source
	pattern, mistake := s.filter.NearlyExcludes(name)
	if mistake == "" || slices.ContainsFunc(s.tracker.Catalog().Tables(), func(known schema.Name) bool { return s.filter.Matches(pattern, known) }) {
		return nil
	}
	return config.Errorf("filter.exclude has '%s', which matches no known table, and seems to be meant for %q. %s", pattern, name, mistake)
}
