package filter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Follow makes the column rules hold across links, for all rows that are planned from now on.
func (f *Filter) Follow(links []sqltext.Link) {
	for _, link := range links {
		if from, to := lower(link.From), lower(link.To); !slices.Contains(f.sources[to], from) {
			f.sources[to] = append(f.sources[to], from)
		}
	}
}

func lower(name sqltext.ColumnName) sqltext.ColumnName {
	return sqltext.ColumnName{TableName: name.Lower(), Column: strings.ToLower(name.Column)}
}

// shadowNames are what gh-ost, pt-online-schema-change, Spirit and LHM call their copies of a table.
var shadowNames = regexp.MustCompile(`(?i)^(?:_(.+?)(?:_\d{14})?_(?:gho|del|new|old(?:_\d{8}_\d{6})?)|lhmn_(.+)|lhma_(?:\d+_){7}(.+))$`)

// shadowed returns the tables that one may be a copy of, by its name. pt-online-schema-change adds underscores until a name is free.
func shadowed(table sqltext.TableName) (originals []sqltext.TableName) {
	match := shadowNames.FindStringSubmatch(table.Table)
	for name, more := strings.Join(match[min(len(match), 1):], ""), match != nil; more; name, more = strings.CutPrefix(name, "_") {
		originals = append(originals, sqltext.TableName{Database: table.Database, Table: name})
	}
	return originals
}

// reach returns a start, and all that leads to it.
func reach[T comparable](start T, leadTo func(T) []T) []T {
	found, isFound := []T{start}, map[T]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, other := range leadTo(found[i]) {
			if !isFound[other] {
				found, isFound[other] = append(found, other), true
			}
		}
	}
	return found
}

// tablesBehind returns a table, and those whose rows can be in it.
func (f *Filter) tablesBehind(table sqltext.TableName) []sqltext.TableName {
	return reach(table.Lower(), func(t sqltext.TableName) []sqltext.TableName {
		others := shadowed(t)
		for _, source := range f.sources[sqltext.ColumnName{TableName: t}] {
			others = append(others, source.TableName)
		}
		return others
	})
}

// columnsBehind returns for each column its name, and those of the columns that its values can come from in some tables.
func (f *Filter) columnsBehind(table *parser.TableMap, tables []sqltext.TableName) [][]string {
	uses := map[string][]string{}
	for _, c := range table.Columns {
		for _, name := range c.Uses {
			uses[strings.ToLower(c.Name)] = append(uses[strings.ToLower(c.Name)], strings.ToLower(name))
		}
	}
	behind := make([][]string, len(table.Columns))
	for i, c := range table.Columns {
		behind[i] = reach(strings.ToLower(c.Name), func(column string) []string {
			others := slices.Clip(uses[column])
			for _, t := range tables {
				for _, source := range f.sources[sqltext.ColumnName{TableName: t, Column: column}] {
					others = append(others, source.Column)
				}
			}
			return others
		})
	}
	return behind
}
