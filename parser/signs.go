package parser

import (
	"math/bits"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
)

// readSigns reads a bit for each number. Whether YEAR counts as one depends on the server. A bitmap whose
// length or padding fits only one count decides that itself, since a fork can have the change without the version.
func (t *TableMap) readSigns(c *cursor, format *Format) {
	unsigned := bitmap(c.takeRest())
	columns, otherwise := t.where(isNumber), t.where(isNumberOrYear)
	if len(columns) != len(otherwise) && format.yearHasSign() {
		columns, otherwise = otherwise, columns
	}
	if !unsigned.isFor(len(columns)) && unsigned.isFor(len(otherwise)) {
		columns = otherwise
	}
	if len(columns) > 8*len(unsigned) {
		c.fail()
	}
	for i, column := range columns {
		column.Unsigned = unsigned.hasFromTop(i)
	}
	t.HasSigns = true
}

func isNumber(c *Column) bool {
	return c.Type.IsInteger() || c.Type == TypeDecimal || c.Type == TypeFloat || c.Type == TypeDouble
}

func isNumberOrYear(c *Column) bool { return isNumber(c) || c.Type == TypeYear }

// isFor reports whether a bitmap that counts from the top has n bits, and only zeros to fill its last byte.
func (b bitmap) isFor(n int) bool {
	return len(b) == (n+7)/8 && (n == 0 || bits.TrailingZeros8(b[len(b)-1]) >= 8*len(b)-n)
}

// yearHasSign reports whether the server gives YEAR a bit, as MariaDB does, and MySQL since 8.0.22.
func (f *Format) yearHasSign() bool {
	number := release.Of(f.ServerVersion)
	switch {
	case f.MariaDB:
		return true
	case number.AtLeast(8, 0, 0):
		return number.AtLeast(8, 0, 22)
	}
	// No MySQL before 8.0 logs signs, so the version is made up. The nearest mark is a type of event that came with 8.0.20.
	return len(f.postHeaderLengths) >= int(EventTransactionPayload)
}
