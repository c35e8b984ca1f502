package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// header returns what stands before the rows of an event: the number of columns, and that each is there.
func (t *table) header() []byte {
	const twoBytes = 252
	count := binary.LittleEndian.AppendUint16([]byte{twoBytes}, uint16(len(t.Columns)))
	return append(count, bytes.Repeat([]byte{0xff}, (len(t.Columns)+7)/8)...)
}

// appendImage overwrites the row's text. values is for its own use, and has room for each column.
func (t *table) appendImage(dst, row []byte, values []literal) ([]byte, error) {
	if err := t.split(row, values); err != nil {
		return dst, err
	}
	nulls := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	for i, l := range values {
		var err error
		if l.kind > quoted || l.kind == bare && t.isString[i] || t.isComputed[i] {
			l, err = t.convert(l, i)
		}
		if l.kind == null {
			dst[nulls+i/8] |= 1 << (i % 8)
		} else if err == nil {
			dst, err = t.writers[i](dst, l)
		}
		if err != nil {
			return dst, t.errorIn(i, err)
		}
	}
	return dst, nil
}

// errorIn quotes only our own errors, since a library's has the value.
func (t *table) errorIn(column int, err error) error {
	why := fmt.Sprintf("it is no %s", t.Columns[column].Type)
	if errors.Is(err, errNotText) || errors.Is(err, errLiteral) || errors.Is(err, errLabel) || errors.Is(err, errRepeatedHour) {
		why = err.Error()
	}
	return errUnreadable.With("the value of %q in a row of %q: %s", t.Columns[column].Name, t.Database+"."+t.Table, why)
}

func (t *table) split(row []byte, values []literal) error {
	count, err := eachValue(row, t.section, t.quoting, func(n int, l literal) {
		if n < len(t.places) {
			values[t.places[n]] = l
		}
	})
	if err != nil && count < len(t.places) {
		return t.errorIn(t.places[count], errLiteral)
	} else if err != nil {
		count++
	}
	return t.checkWidth(count)
}

func (t *table) checkWidth(values int) error {
	if values == len(t.places) {
		return nil
	}
	hint := ""
	if values < len(t.places) && t.section.Columns == nil {
		hint = " (some tools leave out invisible ones, and those of system versioning)"
	}
	return errUnreadable.With("a row of %q has %d values for %d columns%s", t.Database+"."+t.Table, values, len(t.places), hint)
}

var plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d+)$`)

// convert makes a literal of the kind that its column's writer takes, as a server would.
func (t *table) convert(l literal, column int) (literal, error) {
	switch col := &t.Columns[column]; {
	case l.kind == computed != t.isComputed[column]:
		return l, errLiteral
	case l.kind == computed:
		return literal{}, nil
	case l.kind == coded && col.Type.IsInteger() && len(l.text) <= 8:
		return literal{new(big.Int).SetBytes(l.text).Append(nil, 10), bare}, nil
	case l.kind == coded && (t.isString[column] || col.Type == parser.TypeBit || col.Type == parser.TypeGeometry || col.Type == parser.TypeVector):
		l.kind = raw
	case l.kind == coded, l.kind == bare && (col.Labels != nil || !plainNumber.Match(l.text)):
		return l, errLiteral
	case l.kind == raw && t.marksText && t.isText[column]:
		l.kind = quoted
	}
	return l, nil
}
