package parser

// A Layout says where a table's cells end. Any number of [RowReader]s can share one.
type Layout struct {
	columns              []presentColumn
	jsonColumns          int
	readable, compressed bool // all columns are; some are
}

// A presentColumn is one that an event's images hold.
type presentColumn struct {
	cellLayout
	readable, compressed bool
	index                int32
	jsonIndex            int32 // among all of the table's JSON columns; -1 for another type
}

// Layout measures the columns, which must not change while the result is in use.
func (t *TableMap) Layout() *Layout {
	layout := &Layout{columns: make([]presentColumn, 0, t.Width())}
	layout.measure(t)
	return layout
}

func (l *Layout) measure(table *TableMap) {
	*l = Layout{columns: l.columns[:0], readable: true}
	for i := range table.Width() {
		column, jsonIndex := table.At(i), -1
		if column.Type == TypeJSON {
			jsonIndex = l.jsonColumns
			l.jsonColumns++
		}
		cell, readable := column.layout()
		compressed := column.Compressed && cell.prefixed
		l.columns = append(l.columns, presentColumn{cell, readable, compressed, int32(i), int32(jsonIndex)})
		l.readable, l.compressed = l.readable && readable, l.compressed || compressed
	}
}

func (t *TableMap) layoutError(column int) error {
	if t.At(column).Scale == UnknownScale {
		return ErrFractionWidth.With("%s", t.describe(column))
	}
	return ErrMalformed.With("%s has an impossible size", t.describe(column))
}

// Readable returns the error that a RowReader would give for the table's
// columns, before there are rows to try it on.
func (t *TableMap) Readable() error {
	for i := range t.Width() {
		if _, ok := t.At(i).layout(); !ok {
			return t.layoutError(i)
		}
	}
	return nil
}

// A cellLayout finds the end of a cell: it has a fixed size, or a length in front.
type cellLayout struct {
	size     uint8
	prefixed bool // size is that of the length
}

var (
	fixedCellSizes = [256]uint8{
		TypeTinyInt: 1, TypeSmallInt: 2, TypeMediumInt: 3, TypeInt: 4, TypeBigInt: 8,
		TypeFloat: 4, TypeDouble: 8, TypeYear: 1, TypeDate: 3,
		TypeTime: 3, TypeDateTime: 5, TypeTimestamp: 4,
		TypeOldTime: 3, TypeOldDateTime: 8, TypeOldTimestamp: 4,
	}
	// By scale, in MariaDB's old format.
	oldTimeSizes     = [maxFractionDigits + 1]int{3, 4, 4, 5, 5, 5, 6}
	oldDateTimeSizes = [maxFractionDigits + 1]int{8, 6, 6, 7, 7, 7, 8}
)

// layout also checks the description, which a damaged log or a caller can get wrong.
func (col *Column) layout() (layout cellLayout, ok bool) {
	size := int(fixedCellSizes[col.Type])
	switch col.Type {
	case TypeTime, TypeDateTime, TypeTimestamp, TypeOldTime, TypeOldDateTime, TypeOldTimestamp:
		if col.Scale < 0 || col.Scale > maxFractionDigits {
			return layout, false
		}
		switch col.Type {
		case TypeOldTime:
			size = oldTimeSizes[col.Scale]
		case TypeOldDateTime:
			size = oldDateTimeSizes[col.Scale]
		default:
			size += (col.Scale + 1) / 2
		}
		ok = true
	case TypeDecimal:
		size, ok = decimalSize(col.Precision, col.Scale)
	case TypeBit:
		size, ok = (col.Precision+7)/8, col.Precision >= 0 && col.Precision <= 64
	case TypeEnum, TypeSet:
		size, ok = col.Length, col.Length >= 1 && col.Length <= 8
	case TypeChar, TypeVarchar:
		size, layout.prefixed, ok = 1, true, true
		if col.Length > 255 {
			size = 2
		}
	case TypeBlob, TypeJSON, TypeGeometry, TypeVector, TypeTypedArray:
		size, layout.prefixed, ok = col.Length, true, col.Length >= 1 && col.Length <= 4
	default:
		ok = size > 0 || col.Type == TypeNull
	}
	layout.size = uint8(size)
	return layout, ok
}
