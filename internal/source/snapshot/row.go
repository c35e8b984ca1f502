package snapshot

import (
	"bytes"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
)

// eachValue overwrites a row's text. It returns how many values there are, or were before an error.
func eachValue(row []byte, s *checkpoint.Section, q *quoting, visit func(int, literal)) (count int, err error) {
	separator := byte('\t')
	if s.Encodings == nil {
		row, separator = row[1:len(row)-1], ','
	}
	for ; ; count++ {
		var l literal
		if s.Encodings == nil {
			l, row, err = q.cutLiteral(row)
		} else {
			l, row, err = cutField(row, s.Encodings[min(count, len(s.Encodings)-1)])
		}
		if err != nil || len(row) > 0 && row[0] != separator {
			return count, errLiteral
		}
		visit(count, l)
		if len(row) == 0 {
			return count + 1, nil
		}
		row = row[1:]
	}
}

// A rowShape is what the first row of a section says of all.
type rowShape struct {
	values   int   // zero if it can't be read
	computed []int // the values that are DEFAULT
}

func shapeOf(row []byte, s *checkpoint.Section) (shape rowShape) {
	count, err := eachValue(bytes.Clone(row), s, quotingOf(s), func(n int, l literal) {
		if l.kind == computed {
			shape.computed = append(shape.computed, n)
		}
	})
	if err == nil {
		shape.values = count
	}
	return shape
}
