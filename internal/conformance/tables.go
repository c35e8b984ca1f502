package conformance

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tables are rows by their table's full name.
type Tables map[string][]Row

// TablesAfter applies lines of the transaction format, which must have full images.
func TablesAfter(t testing.TB, lines []byte) Tables {
	t.Helper()
	tables := Tables{}
	for _, transaction := range Transactions(t, lines) {
		for _, c := range transaction.Changes {
			name := c.DB + "." + c.Table
			if c.Before != nil {
				at := slices.IndexFunc(tables[name], func(r Row) bool { return slices.Equal(r.whole(), c.Before.whole()) })
				require.GreaterOrEqual(t, at, 0, "%s has no row %s", name, c.Before)
				tables[name] = slices.Delete(tables[name], at, at+1)
			}
			if c.After != nil {
				tables[name] = append(tables[name], c.After)
			}
		}
	}
	return tables
}

func (r Row) whole() (fields []string) {
	for _, field := range r {
		fields = append(fields, field.Name+"="+string(field.Value))
	}
	return fields
}

// Differences has a line for each value that is not the same in both, as `table.column: ours, theirs`.
// Rows are paired in the order of their values.
func (tables Tables) Differences(t testing.TB, other Tables) (found []string) {
	t.Helper()
	require.NotEmpty(t, tables)
	inOrder := func(a, b Row) int { return slices.Compare(a.whole(), b.whole()) }
	for name := range other {
		require.Contains(t, tables, name)
	}
	for name, rows := range tables {
		others := slices.SortedFunc(slices.Values(other[name]), inOrder)
		require.Len(t, others, len(rows), name)
		for i, row := range slices.SortedFunc(slices.Values(rows), inOrder) {
			require.LessOrEqual(t, len(others[i]), len(row), name)
			for _, field := range row {
				if value := others[i].Get(field.Name); value != string(field.Value) {
					found = append(found, name+"."+field.Name+": "+string(field.Value)+", "+value)
				}
			}
		}
	}
	return slices.Sorted(slices.Values(found))
}

// IsBeyondADump knows the differences between log and dump, in the scenarios, that the manual tells of.
func IsBeyondADump(difference string) bool {
	return slices.Contains([]string{
		`kinds.derived.label: "n21", `, `kinds.derived.twice: 42, `, // generated columns
		`kinds.fraction.f: 1.1754944e-38, 1.17549e-38`, // a FLOAT's seventh digit
		`kinds.script.cyr: {"base64":"wJg="}, "А?"`,    // a byte that is no character
	}, difference)
}
