package schema

import "slices"

// identityKey is the name under which a kept identity is stored, as if it were an index.
const identityKey = "binlog2kafka: Debezium's key"

// identity returns the columns that a connector knows a row by.
func (t *Table) identity() []KeyPart {
	if t.keptIdentity != nil {
		return slices.DeleteFunc(slices.Clone(t.keptIdentity.Parts), func(part KeyPart) bool { return part.Column == "" })
	}
	if at := t.key(primaryKey); at >= 0 {
		return t.Keys[at].Parts
	}
	if at := slices.IndexFunc(t.Keys, t.identifies); at >= 0 {
		return t.Keys[at].Parts
	}
	return nil
}

// identifies reports whether a key is unique, and of columns that are NOT NULL.
func (t *Table) identifies(key Key) bool {
	return key.Unique && !slices.ContainsFunc(key.Parts, func(part KeyPart) bool {
		at := t.column(part.Column)
		return at < 0 || t.Columns[at].Nullable || t.Columns[at].SeemsNullable
	})
}

// placeIdentity follows the connector, which chooses a key when it is added, and gives it up only for DROP PRIMARY KEY.
func (d *draft) placeIdentity() {
	t := &d.new
	if at := t.key(identityKey); at >= 0 {
		t.keptIdentity = new(t.Keys[at])
		t.Keys = slices.Delete(t.Keys, at, at+1)
		return
	}
	if t.key(primaryKey) >= 0 || d.undoes && d.old.keptIdentity == nil {
		return
	}
	var kept []KeyPart
	if !d.dropsPrimary {
		kept = d.carriedParts(d.old.identity())
	}
	for _, added := range d.addKeys {
		switch {
		case kept != nil:
		case added.ofColumn && (d.creates || d.reading.AddsColumnKeys), // even one that can be NULL
			!added.ofColumn && !d.reading.TakesAnyUnique && t.identifies(added.Key):
			kept = added.Parts
		case !added.ofColumn && d.reading.TakesAnyUnique:
			kept = t.takeAnyUnique(added.Key)
		}
	}
	if sameColumns(kept, t.identity()) {
		return
	}
	if kept == nil {
		kept = []KeyPart{{}} // SQL has no empty key
	}
	t.keptIdentity = &Key{Name: identityKey, Parts: kept}
}

// settleSeeming follows the connector, which takes NULL from a key's columns only when the primary key is added.
func (d *draft) settleSeeming() {
	for i := range d.new.Columns {
		c := &d.new.Columns[i]
		if c.SeemsNullable = c.SeemsNullable && !c.Nullable; !c.SeemsNullable {
			continue
		}
		joinsKey := slices.ContainsFunc(d.addKeys, func(added keyChange) bool {
			return sameName(added.Name, primaryKey) && slices.ContainsFunc(added.Parts, func(part KeyPart) bool { return sameName(part.Column, c.Name) })
		})
		c.SeemsNullable = !joinsKey || slices.ContainsFunc(d.columns, func(declared columnChange) bool { return declared.SeemsNullable && sameName(declared.Name, c.Name) })
	}
}
