package exporter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// checkIncludes refuses an include pattern that matches no table of the definitions or the archive, since the
// checkpoint would pass the rows that it was meant for. Where such a table may yet come, the state keeps the pattern.
func (r *replay) checkIncludes(ctx context.Context, from *state) error {
	if len(from.Unmatched) == 0 {
		return nil
	}
	search := &tableSearch{replay: r, unmatched: from.Unmatched, known: map[schema.Name]bool{}}
	search.meet(from.catalog.Tables()...)
	mayCome := r.Config.Source.Follow || r.archive.IsStdin()
	if len(search.unmatched) > 0 && !r.archive.IsStdin() {
		c := course{bounds: bounds{files: r.archive}, catalog: search, survives: func(fault error) bool {
			mayCome = mayCome || !errors.Is(fault, archive.ErrGap) // it may lie behind the damage, which the replay will report
			return true
		}}
		if _, err := r.skim(ctx, state{}, c, func(*state) bool { return len(search.unmatched) == 0 }); err != nil {
			return err
		}
	}
	from.Unmatched = search.unmatched
	for _, pattern := range from.Unmatched {
		problem, mistake := r.describeUnmatched(pattern, slices.Collect(maps.Keys(search.known)))
		if mistake != "" || !mayCome {
			return config.Errorf("%s", problem)
		}
		r.Logger.Warn("going on, since the table may yet be created; if it never is, the run ends with status 2", "problem", problem)
	}
	return nil
}

// checkIncluded is for the end of a run.
func (r *replay) checkIncluded(end *state) error {
	if len(end.Unmatched) == 0 {
		return nil
	}
	problem, _ := r.describeUnmatched(end.Unmatched[0], end.catalog.Tables())
	return config.Errorf("%s. Rows that this run has passed go out only under another --name", problem)
}

func (r *replay) describeUnmatched(pattern string, known []schema.Name) (problem string, mistake filter.Mistake) {
	known = slices.DeleteFunc(known, func(name schema.Name) bool { return r.ignores(name.Database, name.Table) != nil })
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

// stillUnmatched returns the patterns that match none of some tables. It changes no list, since states share them.
func (r *replay) stillUnmatched(patterns []string, tables ...schema.Name) []string {
	for _, name := range tables {
		matches := func(pattern string) bool { return r.filter.Matches(pattern, name) }
		if slices.ContainsFunc(patterns, matches) && r.ignores(name.Database, name.Table) == nil {
			patterns = slices.DeleteFunc(slices.Clone(patterns), matches)
		}
	}
	return patterns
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
	replay    *replay
	unmatched []string
	known     map[schema.Name]bool
}

func (s *tableSearch) meet(tables ...schema.Name) {
	for _, name := range tables {
		s.known[name] = true
	}
	s.unmatched = s.replay.stillUnmatched(s.unmatched, tables...)
}

func (s *tableSearch) Apply(_ *txn.Header, ddl *txn.Statement) { s.meet(definedTables(ddl)...) }

func (s *tableSearch) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	s.meet(schema.Name{Database: table.Database, Table: table.Table})
	return nil, nil
}
