package parser

// A PackedColumn is a name, and a column without one that any number of tables share.
type PackedColumn struct {
	*Column
	Name string
}

// Width returns the number of columns, packed or not.
func (t *TableMap) Width() int { return len(t.Columns) + len(t.Packed) }

// At returns a column, packed or not.
func (t *TableMap) At(i int) PackedColumn {
	if t.Packed != nil {
		return t.Packed[i]
	}
	return PackedColumn{&t.Columns[i], t.Columns[i].Name}
}

// Unpacked returns the map itself if it has its Columns, and else a copy that does.
func (t *TableMap) Unpacked() *TableMap {
	if t.Packed == nil {
		return t
	}
	whole := *t
	whole.Columns, whole.Packed = make([]Column, len(t.Packed)), nil
	for i, packed := range t.Packed {
		whole.Columns[i] = *packed.Column
		whole.Columns[i].Name = packed.Name
	}
	return &whole
}
