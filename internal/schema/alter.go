package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// maxColumns is the servers' own limit.
const maxColumns = 4096

// A draft is a table while an alteration is applied to it.
type draft struct {
	*alteration
	old       *Table
	new       Table
	convertTo *Charset
	renamed   map[int]string // the new name of each old column that stays, by its old place
}

// applyClauses returns the table after the alteration. Servers don't apply the clauses
// one by one: old names are looked up in the old table, and places among the new names.
func (a *alteration) applyClauses(old *Table, database Charset) (*Table, error) {
	if len(old.Columns)+len(a.columns)+len(a.addKeys) > 3*maxColumns {
		return nil, errors.New("it has more columns than a server allows")
	}
	d := draft{alteration: a, old: old, renamed: map[int]string{}}
	d.new = Table{Charset: old.Charset, Engine: cmp.Or(a.engine, old.Engine), Versioned: old.Versioned && !a.dropVersioning}
	d.new.Comment = cmp.Or(a.reading.commentOf(a.comment), old.Comment)
	if a.convertTo.given {
		d.convertTo = new(a.convertTo.or(database))
		d.new.Charset = *d.convertTo
	}
	if a.charset.given || a.creates {
		d.new.Charset = a.charset.or(database)
	}
	if err := cmp.Or(d.placeColumns(), d.placePeriod(), d.placeKeys()); err != nil {
		return nil, err
	}
	d.placeGeneratedKey()
	d.followUses()
	d.settleSeeming()
	d.placeIdentity()
	if a.addVersioning && !slices.ContainsFunc(d.new.Columns, func(c Column) bool { return c.Period != "" }) {
		d.new.Versioned = true
	}
	return &d.new, nil
}

func noColumn(name string) error { return fmt.Errorf("the table has no column %q", name) }

func (d *draft) placeColumns() error {
	for _, t := range slices.Concat(d.dropColumns, d.renames) {
		if !t.optional && d.old.column(t.name) < 0 {
			return noColumn(t.name)
		}
	}
	placed := make([]bool, len(d.columns))
	d.new.Columns = slices.Grow(d.new.Columns, len(d.old.Columns)+len(d.columns))
	for at, column := range d.old.Columns {
		if slices.ContainsFunc(d.dropColumns, func(t target) bool { return sameName(t.name, column.Name) }) {
			continue
		}
		i := slices.IndexFunc(d.columns, func(c columnChange) bool { return sameName(c.replaces, column.Name) })
		if i >= 0 {
			column, placed[i] = d.resolve(&d.columns[i]), true
			column.WasRequired = d.reading.keepsRequired(&d.old.Columns[at], &d.columns[i])
		} else if err := d.carryOver(&column); err != nil {
			return err
		}
		if d.convertTo != nil && d.sizesByOldType && column.Kind == "text" && (i < 0 || d.columns[i].characters == 0 && d.columns[i].Length < len(textCapacities)) {
			column.Length = textSizeFor(d.old.Columns[at].characters() * column.Charset.width())
		}
		d.new.Columns, d.renamed[at] = append(d.new.Columns, column), column.Name
	}
	for i := range d.columns {
		if err := d.place(&d.columns[i], placed[i]); err != nil {
			return err
		}
	}
	for _, change := range d.defaults {
		change.name = d.newName(change.name)
		switch i := d.new.column(change.name); {
		case i < 0 && !change.optional:
			return noColumn(change.name)
		case i >= 0 && !d.new.Columns[i].AutoIncrement && !d.new.Columns[i].Generated:
			d.new.Columns[i].Default, d.new.Columns[i].Uses = change.to, namesIn(change.to)
		}
	}
	for i, column := range d.new.Columns {
		if d.new.column(column.Name) != i {
			return fmt.Errorf("the table has a column %q already", column.Name)
		}
	}
	if len(d.new.Columns) == 0 {
		return errors.New("it leaves the table no column")
	}
	return nil
}

// newName returns what the statement calls a column that may be an old one.
func (d *draft) newName(name string) string { return cmp.Or(d.renamed[d.old.column(name)], name) }

// placeGeneratedKey puts it back in front of whatever was placed FIRST.
func (d *draft) placeGeneratedKey() {
	for _, change := range d.visibility {
		if at := d.new.column(d.newName(change.name)); at >= 0 {
			d.new.Columns[at].Invisible = change.to == "INVISIBLE"
		}
	}
	if at := d.new.column(generatedKey); at > 0 && d.keepsKeyFirst && d.old.hasGeneratedKey() && d.renamed[0] != "" {
		key := d.new.Columns[at]
		d.new.Columns = slices.Insert(slices.Delete(d.new.Columns, at, at+1), 0, key)
	}
}

// followUses leaves in each column's Uses the table's other columns, by their new names.
func (d *draft) followUses() {
	for i := range d.new.Columns {
		c := &d.new.Columns[i]
		mentions := c.Uses
		isDeclared := slices.ContainsFunc(d.columns, func(declared columnChange) bool { return sameName(declared.Name, c.Name) })
		if c.Uses = nil; slices.Equal(mentions, []string{"expression"}) && d.new.column("expression") < 0 {
			mentions = d.new.columnNames() // our own word, where the columns weren't kept
		}
		for _, name := range mentions {
			if !isDeclared {
				name = d.newName(name)
			}
			if at := d.new.column(name); at >= 0 && at != i && !slices.Contains(c.Uses, d.new.Columns[at].Name) {
				c.Uses = append(c.Uses, d.new.Columns[at].Name)
			}
		}
	}
}

// placePeriod follows the period's columns, which can't be NULL.
func (d *draft) placePeriod() error {
	p := &d.new.period
	if old := d.old.period; old.name != "" && !d.dropsPeriod {
		*p = period{old.name, d.newName(old.start), d.newName(old.end)}
	} else if *p = d.addPeriod; p.name == "" {
		return nil
	}
	for _, name := range []string{p.start, p.end} {
		at := d.new.column(name)
		if at < 0 {
			return noColumn(name)
		}
		d.new.Columns[at].Nullable = false
	}
	return nil
}

func (d *draft) carryOver(column *Column) error {
	if i := slices.IndexFunc(d.renames, func(r target) bool { return sameName(r.name, column.Name) }); i >= 0 {
		column.Name = d.renames[i].to
	}
	if d.convertTo == nil {
		return nil
	}
	if !column.labelsSurvive(*d.convertTo) {
		return fmt.Errorf("what CONVERT TO makes of the labels of %q depends on the server", column.Name)
	}
	column.convertTo(*d.convertTo)
	return nil
}

// place adds a new column, or moves one that has taken an old one's place.
func (d *draft) place(c *columnChange, placed bool) error {
	columns, at := d.new.Columns, len(d.new.Columns)
	switch {
	case placed:
		at = columnNamed(columns, c.Name)
	case c.replaces == "" && c.optional && (d.old.column(c.Name) >= 0 || d.new.column(c.Name) >= 0), c.replaces != "" && c.optional:
		return nil
	case c.replaces != "": // MariaDB lets a statement modify a column that it adds
		if at = columnNamed(columns, c.Name); at < 0 {
			return noColumn(c.replaces)
		}
		columns = append(slices.Delete(columns, at, at+1), d.resolve(c))
		at = len(columns) - 1
	default:
		columns = append(columns, d.resolve(c))
	}
	if c.first || c.after != "" {
		column, to := columns[at], 0
		if columns = slices.Delete(columns, at, at+1); !c.first {
			if to = columnNamed(columns, c.after) + 1; to == 0 {
				return noColumn(c.after)
			}
		}
		columns = slices.Insert(columns, to, column)
	}
	d.new.Columns = columns
	return nil
}

// placeKeys passes over a dropped key that it doesn't know: foreign keys and checks share the syntax.
func (d *draft) placeKeys() error {
	for _, key := range d.old.Keys {
		if slices.ContainsFunc(d.dropKeys, func(name string) bool { return sameName(name, key.Name) }) {
			continue
		}
		if i := slices.IndexFunc(d.renameKeys, func(r target) bool { return sameName(r.name, key.Name) }); i >= 0 {
			key.Name = d.renameKeys[i].to
		}
		if key.Parts = d.carriedParts(key.Parts); len(key.Parts) > 0 {
			key.withoutOverlaps = key.withoutOverlaps && d.new.period.name != "" && len(key.Parts) >= 2
			d.new.Keys = append(d.new.Keys, key)
		}
	}
	for _, added := range d.addKeys {
		if err := d.addKey(added); err != nil {
			return err
		}
	}
	for i := range d.new.Keys {
		d.new.settle(&d.new.Keys[i])
	}
	return nil
}

// carriedParts follows renamed columns. A key on a dropped column stays if the statement adds one of that name.
func (d *draft) carriedParts(old []KeyPart) (parts []KeyPart) {
	for _, part := range old {
		adds := func(c columnChange) bool { return c.replaces == "" && !c.optional && sameName(c.Name, part.Column) }
		if name, stays := d.renamed[d.old.column(part.Column)]; stays {
			part.Column = name
		} else if part.Column != "" && !slices.ContainsFunc(d.columns, adds) {
			continue
		}
		parts = append(parts, part)
	}
	return parts
}

func (d *draft) addKey(added keyChange) error {
	key := added.Key
	key.Parts = slices.Clone(key.Parts)
	if p := d.new.period; key.withoutOverlaps && p.name == "" {
		return errors.New("a key is WITHOUT OVERLAPS, and the table has no period")
	} else if key.withoutOverlaps {
		key.Parts = append(key.Parts, KeyPart{Column: p.end}, KeyPart{Column: p.start})
	}
	if len(key.Parts) == 0 {
		return nil
	}
	if name := cmp.Or(key.Name, key.Parts[0].Column); added.optional && (d.old.key(name) >= 0 || d.new.key(name) >= 0) {
		return nil
	}
	for _, part := range key.Parts {
		if part.Column != "" && d.new.column(part.Column) < 0 {
			if added.ofColumn { // of a column that IF EXISTS passed over
				return nil
			}
			return noColumn(part.Column)
		}
	}
	if key.Name == "" {
		key.Name = d.new.freeKeyName(key.Parts)
	}
	// The server took the name, so a key that we have under it is gone, as after DDL that was not logged.
	d.new.Keys = append(slices.DeleteFunc(d.new.Keys, func(k Key) bool { return sameName(k.Name, key.Name) }), key)
	return nil
}

func (t *Table) freeKeyName(parts []KeyPart) string {
	base := "functional_index"
	if !slices.ContainsFunc(parts, func(part KeyPart) bool { return part.Column == "" }) {
		base = t.Columns[t.column(parts[0].Column)].Name
	}
	name := base
	for n := 2; t.key(name) >= 0 || sameName(name, primaryKey); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// settle makes a key and its columns agree.
func (t *Table) settle(key *Key) {
	if sameName(key.Name, primaryKey) {
		key.Name, key.Unique = primaryKey, true
	}
	for i := range key.Parts {
		part := &key.Parts[i]
		at := t.column(part.Column)
		if at < 0 {
			continue
		}
		column := &t.Columns[at]
		if part.Column = column.Name; !column.isString() || column.Kind != "text" && part.Prefix >= column.Length {
			part.Prefix = 0
		}
		column.Nullable = column.Nullable && key.Name != primaryKey
	}
}
