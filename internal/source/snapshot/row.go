package snapshot

import (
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
			for len(row) > 0 && row[0] == ' ' {
				row = row[1:]
			}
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

// countValues overwrites a row's text. It returns zero for one that can't be read.
func countValues(row []byte, s *checkpoint.Section) int {
	count, err := eachValue(row, s, quotingOf(s.Charset), func(int, literal) {})
	if err != nil {
		return 0
	}
	return count
}
