package schema

import "slices"

// A Reading says how an older connector takes DDL otherwise than the newest. It changes only what that makes of keys and of NULL.
type Reading struct {
	// AddsColumnKeys is true if UNIQUE on a column makes a key in ALTER TABLE too.
	AddsColumnKeys bool
	// These are true if a column stays required after a CHANGE, or a MODIFY, that says nothing of NULL.
	ChangeKeepsRequired, ModifyKeepsRequired bool
	// TakesAnyUnique is true if a unique index makes a key though its columns can be NULL. They are then required.
	TakesAnyUnique bool
}

func (r Reading) keepsRequired(old *Column, c *columnChange) bool {
	wasRequired := old.WasRequired || !old.Nullable && !old.SeemsNullable
	return wasRequired && !c.saysNull && !c.saysNotNull && (r.ModifyKeepsRequired || c.isChange && r.ChangeKeepsRequired)
}

// takeAnyUnique returns the parts of a key that has no expression.
func (t *Table) takeAnyUnique(key Key) []KeyPart {
	if !key.Unique || slices.ContainsFunc(key.Parts, func(part KeyPart) bool { return t.column(part.Column) < 0 }) {
		return nil
	}
	for _, part := range key.Parts {
		c := &t.Columns[t.column(part.Column)]
		c.WasRequired = c.Nullable || c.SeemsNullable
	}
	return key.Parts
}
