package transaction

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	// recordFrame is more than a record needs besides its message's head and one change.
	recordFrame = 768
	// omittedSize is about what stands in for a value.
	omittedSize   = 110
	omittedFormat = `{"omitted":{"size":%d,"sha256":"%x"}}`
)

// appendRowWithin leaves out the row's largest values until it fits in a record, and reports whether it had to.
func (p *plan) appendRowWithin(dst []byte, e *format.Encoder, op parser.Op) (_ []byte, hasOmitted bool) {
	start, room := len(dst), p.format.options.OmitAbove-(e.Open.Hole.Start-e.Open.Value.Start)-recordFrame
	s, sizes := &e.Scratch, map[*parser.Cell]int{}
	var omitted []*parser.Cell
	s.Substitute = func(dst []byte, col *value.Column, cell *parser.Cell) ([]byte, bool) {
		if !slices.Contains(omitted, cell) {
			return nil, false
		}
		return appendOmitted(dst, e, col, cell), true
	}
	defer func() { s.Substitute = nil }()

	// The sum of a redacted value would give it away.
	var candidates []*parser.Cell
	for _, image := range [...][]parser.Cell{e.Row.Before, e.Row.After} {
		for i := range image {
			switch cell, col := &image[i], &p.table.Columns[image[i].Column]; {
			case col.Hidden || col.Redact != nil || len(cell.Data) <= 16 && !cell.Partial:
			case len(cell.Data) > 4*room: // it is never written out, for it may be a gigabyte
				omitted = append(omitted, cell)
			default:
				candidates = append(candidates, cell)
			}
		}
	}
	for dst = p.appendRow(dst, e, op); len(dst)-start > room && s.Err == nil; dst = p.appendRow(dst[:start], e, op) {
		var largest *parser.Cell
		for _, cell := range candidates {
			if _, measured := sizes[cell]; !measured {
				sizes[cell] = len(s.AppendCell(dst, &p.table.Columns[cell.Column], cell, e.Row.Before)) - len(dst)
			}
			if sizes[cell] > max(sizes[largest], omittedSize) {
				largest = cell
			}
		}
		if largest == nil {
			break
		}
		omitted, sizes[largest] = append(omitted, largest), 0
	}
	return dst, len(omitted) > 0
}

// appendOmitted describes a value by its stored bytes, as LENGTH() and SHA2() see them, or a JSON document by its text.
func appendOmitted(dst []byte, e *format.Encoder, col *value.Column, cell *parser.Cell) []byte {
	data, err := cell.Data, error(nil)
	switch old := value.CellOf(e.Row.Before, int(cell.Column)); {
	case cell.Partial && old != nil:
		var diffs []parser.JSONDiff
		diffs, err = parser.JSONDiffs(data)
		if err == nil {
			data, err = parser.AppendPatchedJSON(nil, old.Data, diffs)
		}
	case col.Type == parser.TypeJSON && !cell.Partial:
		data, err = parser.AppendJSON(nil, data)
	}
	e.Scratch.Check(err)
	return fmt.Appendf(dst, omittedFormat, len(data), sha256.Sum256(data))
}
