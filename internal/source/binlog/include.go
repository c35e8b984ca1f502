package binlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// checkIncludes refuses an include pattern that matches no table of the definitions or the archive, since the
// checkpoint would pass the rows that it was meant for. Where such a table may yet come, it returns the pattern.
func (l *Log) checkIncludes(ctx context.Context, from *checkpoint.State) (unmatched []string, err error) {
	if len(from.Unmatched) == 0 {
		return nil, nil
	}
	search := &tableSearch{filter: l.Filter, unmatched: from.Unmatched, known: map[schema.Name]bool{}}
	search.meet(from.Catalog.Tables()...)
	mayCome := l.Settings.Follow || l.Files.IsStdin()
	if len(search.unmatched) > 0 && !l.Files.IsStdin() {
		o := ReadOptions{Catalog: search, Survives: func(fault error) bool {
			mayCome = mayCome || !errors.Is(fault, archive.ErrGap) // it may lie behind the damage, which the replay will report
			return true
		}}
		if _, err := l.Skim(ctx, checkpoint.State{}, o, func(*checkpoint.State) bool { return len(search.unmatched) == 0 }); err != nil {
			return nil, err
		}
	}
	for _, pattern := range search.unmatched {
		problem, mistake := l.describeUnmatched(pattern, slices.Collect(maps.Keys(search.known)))
		if mistake != "" || !mayCome {
			return nil, config.Errorf("%s", problem)
		}
		l.Logger.Warn("going on, since the table may yet be created; if it never is, the run ends with status 2", "problem", problem)
	}
	return search.unmatched, nil
}

// CheckIncluded is for the end of a run.
func (l *Log) CheckIncluded(end *checkpoint.State) error {
	if len(end.Unmatched) == 0 {
		return nil
	}
	problem, _ := l.describeUnmatched(end.Unmatched[0], end.Catalog.Tables())
	return config.Errorf("%s. Rows that this run has passed go out only under another --name", problem)
}

func (l *Log) describeUnmatched(pattern string, known []schema.Name) (problem string, mistake filter.Mistake) {
	known = slices.DeleteFunc(known, func(name schema.Name) bool {
		return l.Filter.Ignores(name.Database,
			name.Table) != filter.NotIgnored
	})
	nearest, mistake := filter.Nearest(pattern, known)
	problem = fmt.Sprintf("filter.include has '%s', which matches no table of the schema or the archive", pattern)
	if len(nearest) > 0 {
		problem += ". The nearest names are " + strings.Join(nearest, ", ")
	}
	if mistake != "" {
		return problem + ". " + string(mistake), mistake
	}
	return problem + ". Correct it or take it out; or if the table exists and has no changes here, give a --schema that has it", ""
}

func definedTables(ddl *txn.Statement) []schema.Name {
	if !schema.Defines(ddl) {
		return nil
	}
	tables, _ := schema.Subjects(ddl)
	return tables
}

// A tableSearch is the catalogue that looks for a table for each include pattern, and drops all rows.
type tableSearch struct {
	filter    *filter.Filter
	unmatched []string
	known     map[schema.Name]bool
}

func (s *tableSearch) meet(tables ...schema.Name) {
	for _, name := range tables {
		s.known[name] = true
	}
	s.unmatched = s.filter.StillUnmatched(s.unmatched, tables...)
}

func (s *tableSearch) Apply(_ *txn.Header, ddl *txn.Statement) { s.meet(definedTables(ddl)...) }

func (s *tableSearch) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	s.meet(schema.Name{Database: table.Database, Table: table.Table})
	return nil, nil
}
