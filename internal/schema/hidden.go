package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A table map can have columns that the server keeps for itself. This file tells them from the table's own.

var (
	errWhichExpressions = errors.New("it can't be told which columns are the hidden ones behind its functional indexes, " +
		"so write each expression of its keys as (expression at N), with the number of its column in the log")
	errWhichRowID = fmt.Errorf("it can't be told which column is %s, so list it last if the server is Alibaba RDS", parser.AlibabaRowID)
)

// locate returns the place in a map of each of the table's logged columns, or the first difference.
func (t *Table) locate(logged *parser.TableMap, alibabaRowIDs bool) ([]int, error) {
	columns := t.loggedColumns()
	var candidates []int
	for i, c := range logged.Columns {
		if !c.Internal || logged.HasNames && columnNamed(columns, c.Name) >= 0 {
			candidates = append(candidates, i)
		}
	}
	if logged.HasNames {
		return candidates, compare(columns, logged, candidates)
	}
	places, err := t.withoutKeyColumns(columns, logged, candidates)
	for _, rowID := range t.rowIDPlaces(logged, alibabaRowIDs) {
		others := slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return i == rowID })
		switch found, misfit := t.withoutKeyColumns(columns, logged, others); {
		case misfit != nil:
		case err == nil && !slices.Equal(found, places):
			return nil, errWhichRowID
		default:
			places, err = found, nil
		}
	}
	if err != nil && !alibabaRowIDs {
		if _, misfit := t.locate(logged, true); misfit == nil {
			err = fmt.Errorf("%w (if the server is Alibaba RDS, the last is its %s: set source.alibaba_row_ids)", err, parser.AlibabaRowID)
		}
	}
	return places, err
}

func compare(columns []Column, logged *parser.TableMap, places []int) error {
	if len(places) != len(columns) {
		return fmt.Errorf("it has %d columns in the log, and %d in the definition", len(logged.Columns), len(columns))
	}
	for i, place := range places {
		if !columns[i].matches(logged, place) {
			return fmt.Errorf("column %d, %q, differs", i+1, columns[i].Name)
		}
	}
	return nil
}

func (c *Column) matches(logged *parser.TableMap, place int) bool {
	have := &logged.Columns[place]
	return (!logged.HasNames || sameName(have.Name, c.Name)) && c.storedOn(logged).fits(have)
}

// rowIDPlaces returns where a map may have Alibaba's row id. RDS keeps it last; a table that was moved from there has it as it is listed.
func (t *Table) rowIDPlaces(logged *parser.TableMap, evenIfUnlisted bool) (places []int) {
	listed := t.column(parser.AlibabaRowID)
	if listed < 0 && (!evenIfUnlisted || t.key(primaryKey) >= 0) {
		return nil
	}
	for i, c := range logged.Columns {
		if (i == listed || i == len(logged.Columns)-1) && c.Type == parser.TypeBigInt && !c.Nullable {
			places = append(places, i)
		}
	}
	return places
}

// withoutKeyColumns takes from some places of a map those that the table's keys account for.
func (t *Table) withoutKeyColumns(columns []Column, logged *parser.TableMap, places []int) ([]int, error) {
	isNoHash := func(i int) bool { return logged.Columns[i].Type != parser.TypeBigInt }
	switch extra := len(places) - len(columns); {
	case extra <= 0:
	case logged.MariaDB:
		if extra <= t.hashColumns() && !slices.ContainsFunc(places[len(columns):], isNoHash) {
			places = places[:len(columns)]
		}
	case extra <= len(t.expressions()) && release.Of(logged.ServerVersion).LogsIndexExpressions():
		return t.withoutExpressions(columns, logged, places)
	}
	return places, compare(columns, logged, places)
}

// withoutExpressions goes by the places that DDL has given them. A dump has none, and then only the types can tell.
func (t *Table) withoutExpressions(columns []Column, logged *parser.TableMap, places []int) ([]int, error) {
	if !t.hasExpressionAt(0) {
		places = slices.DeleteFunc(slices.Clone(places), func(i int) bool { return t.hasExpressionAt(i + 1) })
		return places, compare(columns, logged, places)
	}
	earliest, latest := make([]int, 0, len(columns)), make([]int, 0, len(columns))
	for i := range places {
		if n := len(earliest); n < len(columns) && columns[n].matches(logged, places[i]) {
			earliest = append(earliest, places[i])
		}
		if n, place := len(columns)-1-len(latest), places[len(places)-1-i]; n >= 0 && columns[n].matches(logged, place) {
			latest = append(latest, place)
		}
	}
	slices.Reverse(latest)
	if misfit := compare(columns, logged, earliest); misfit != nil || !slices.Equal(earliest, latest) {
		return nil, cmp.Or(misfit, errWhichExpressions)
	}
	return earliest, nil
}

// longestKeys has the bytes past which MariaDB backs a unique key with a hash column.
var longestKeys = map[string]int{"myisam": 1000, "aria": 2300}

// hashColumns returns the most that MariaDB may log for the table's keys.
func (t *Table) hashColumns() (n int) {
	const longestInInnoDB = 3072
	for _, key := range t.Keys {
		bytes, unbounded := 0, false
		for _, part := range key.Parts {
			at := t.column(part.Column)
			switch {
			case at < 0:
			case part.Prefix > 0:
				bytes += part.Prefix * t.Columns[at].Charset.width()
			case t.Columns[at].isStoredApart():
				unbounded = true
			case t.Columns[at].isString():
				bytes += t.Columns[at].Length * t.Columns[at].Charset.width()
			default:
				bytes += 8
			}
		}
		isLong := unbounded || bytes > cmp.Or(longestKeys[t.Engine], longestInInnoDB)
		if key.Unique && key.Name != primaryKey && (isLong || key.Hash && t.Engine != "memory") {
			n++
		}
	}
	return n
}
