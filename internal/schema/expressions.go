package schema

import (
	"slices"
	"strconv"
)

// Each expression in a key has a hidden column behind it. MySQL 8.0.13 to 8.0.17 log these, and leave them where they
// were added: after the columns of that moment, and before those that are added later.

func (t *Table) expressions() (parts []*KeyPart) {
	for _, key := range t.Keys {
		for i := range key.Parts {
			if key.Parts[i].Column == "" {
				parts = append(parts, &key.Parts[i])
			}
		}
	}
	return parts
}

// hasExpressionAt takes zero for a place that isn't known.
func (t *Table) hasExpressionAt(place int) bool {
	return slices.ContainsFunc(t.expressions(), func(part *KeyPart) bool { return part.place == place })
}

// standIn names the column behind an expression as no statement can.
func standIn(place int) string { return "\x00" + strconv.Itoa(place) }

// applyTo returns the table after the alteration. It alters the table with stand-ins for its hidden columns, to see where they end up.
func (a *alteration) applyTo(old *Table, database Charset) (*Table, error) {
	if !a.placesExpressions && len(old.expressions()) == 0 || old.hasExpressionAt(0) {
		return a.applyClauses(old, database)
	}
	wide, oldPlaces := *old, map[string]int{}
	wide.Columns = slices.Clone(old.Columns)
	parts := old.expressions()
	slices.SortFunc(parts, func(x, y *KeyPart) int { return x.place - y.place })
	for _, part := range parts {
		oldPlaces[standIn(part.place)] = part.place
		wide.Columns = slices.Insert(wide.Columns, min(part.place-1, len(wide.Columns)), Column{Name: standIn(part.place)})
	}
	table, err := a.applyClauses(&wide, database)
	if err != nil {
		return nil, err
	}

	// Those of dropped keys go, and those of new keys come last.
	table.Columns = slices.DeleteFunc(table.Columns, func(c Column) bool {
		return oldPlaces[c.Name] > 0 && !table.hasExpressionAt(oldPlaces[c.Name])
	})
	last := len(table.Columns)
	for _, part := range table.expressions() {
		switch {
		case part.place > 0:
			part.place = table.column(standIn(part.place)) + 1
		case a.placesExpressions:
			last++
			part.place = last
		}
	}
	table.Columns = slices.DeleteFunc(table.Columns, func(c Column) bool { return oldPlaces[c.Name] > 0 })
	return table, nil
}
