package format

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func (col *column) obey(action filter.Action, hashKey []byte) {
	switch action {
	case filter.Drop:
		col.hidden = true
	case filter.Mask:
		col.masked = true
		col.disguise = func(dst []byte, start int) []byte { return append(dst[:start], `"***"`...) }
	case filter.Hash:
		// Hashing the JSON makes equal values equal, whatever their column's width or character set.
		col.disguise = func(dst []byte, start int) []byte {
			keyed := hmac.New(sha256.New, hashKey)
			keyed.Write(dst[start:])
			return append(hex.AppendEncode(append(dst[:start], '"'), keyed.Sum(nil)), '"')
		}
	}
}

const (
	// recordFrame is more than a record needs besides its message's head and one change.
	recordFrame = 768
	// omittedSize is about what stands in for a value.
	omittedSize = 110
)

// appendRowWithin leaves out the row's largest values until it fits the room, and reports whether it had to.
func (s *scratch) appendRowWithin(dst []byte, room int, table *Table, op parser.Op, row *parser.RowReader) (_ []byte, omitted bool) {
	defer func() { s.omitted = s.omitted[:0] }()
	start := len(dst)
	sizes := map[*parser.Cell]int{}
	// A value that can't fit is never written out: it may be a gigabyte.
	s.eachLarge(table, row, func(_ *column, cell *parser.Cell) {
		if len(cell.Data) > 4*room {
			s.omitted = append(s.omitted, cell)
		}
	})
	for dst = s.appendRow(dst, table, op, row); len(dst)-start > room && s.err == nil; dst = s.appendRow(dst[:start], table, op, row) {
		var largest *parser.Cell
		s.eachLarge(table, row, func(col *column, cell *parser.Cell) {
			if _, measured := sizes[cell]; !measured {
				sizes[cell] = len(s.appendUnusual(dst, col, cell, row.Before)) - len(dst)
			}
			if sizes[cell] > max(sizes[largest], omittedSize) {
				largest = cell
			}
		})
		if largest == nil {
			break
		}
		s.omitted = append(s.omitted, largest)
	}
	return dst, len(s.omitted) > 0
}

// eachLarge visits the cells that can still be left out. The sum of a disguised one would give it away.
func (s *scratch) eachLarge(table *Table, row *parser.RowReader, visit func(*column, *parser.Cell)) {
	for _, image := range [...][]parser.Cell{row.Before, row.After} {
		for i := range image {
			cell, col := &image[i], &table.columns[image[i].Column]
			if (len(cell.Data) > 16 || cell.Partial) && !col.hidden && col.disguise == nil && !slices.Contains(s.omitted, cell) {
				visit(col, cell)
			}
		}
	}
}

// appendOmitted describes a value by its stored bytes, as LENGTH() and SHA2() see them, or a JSON document by its text.
func (s *scratch) appendOmitted(dst []byte, col *column, cell *parser.Cell, before []parser.Cell) []byte {
	data, err := cell.Data, error(nil)
	switch old := findCell(before, cell.Column); {
	case cell.Partial && old != nil:
		var diffs []parser.JSONDiff
		if diffs, err = parser.JSONDiffs(data); err == nil {
			data, err = parser.AppendPatchedJSON(nil, old.Data, diffs)
		}
	case col.Type == parser.TypeJSON && !cell.Partial:
		data, err = parser.AppendJSON(nil, data)
	}
	s.check(err)
	sum := sha256.Sum256(data)
	dst = strconv.AppendInt(append(dst, `{"omitted":{"size":`...), int64(len(data)), 10)
	return append(hex.AppendEncode(append(dst, `,"sha256":"`...), sum[:]), `"}}`...)
}
