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
func (l *Log) checkIncludes(ctx context.Context, from *checkpoint.State) ([]string, error) {
	if len(from.Unmatched) == 0 {
		return nil, nil
	}
	unmatched, known := from.Unmatched, map[schema.Name]bool{}
	meet := func(tables ...schema.Name) {
		for _, name := range tables {
			known[name] = true
		}
		unmatched = l.Filter.StillUnmatched(unmatched, tables...)
	}
	meet(from.Catalog.Tables()...)
	mayCome := l.Settings.Follow || l.Files.IsStdin()
	if len(unmatched) > 0 && !l.Files.IsStdin() {
		o := ReadOptions{Catalog: onTables(meet), Survives: func(fault error) bool {
			mayCome = mayCome || !errors.Is(fault, archive.ErrGap) // it may lie behind the damage, which the replay will report
			return true
		}}
		if _, err := l.Skim(ctx, checkpoint.State{}, o, func(*checkpoint.State) bool { return len(unmatched) == 0 }); err != nil {
			return nil, err
		}
	}
	for _, pattern := range unmatched {
		problem, mistake := l.describeUnmatched(pattern, slices.Collect(maps.Keys(known)))
		if mistake != "" || !mayCome {
			return nil, config.Errorf("%s", problem)
		}
		l.Logger.Warn("going on, since the table may yet be created; if it never is, the run ends with status 2", "problem", problem)
	}
	return unmatched, nil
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
		return l.Filter.Ignores(name.Database, name.Table) != filter.NotIgnored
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

// onTables is the catalogue that drops all rows, and shows a function each table that the log defines or changes.
type onTables func(...schema.Name)

func (meet onTables) Apply(_ *txn.Header, ddl *txn.Statement) { meet(definedTables(ddl)...) }

func (meet onTables) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	meet(schema.Name{Database: table.Database, Table: table.Table})
	return nil, nil
}
