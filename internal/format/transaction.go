package format

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// The transaction format's record headers.
const (
	contentType = "application/json"
	version     = "transaction/1"
)

// A message is its head, its part's fields, its changes and messageEnd.
const (
	wholePart  = `0,"last":true,"changes":[`
	messageEnd = "]}"
)

// heads writes the fields that every part of a transaction repeats.
type heads struct {
	file       string
	quotedFile []byte
}

func (h *heads) append(dst []byte, t *txn.Header, options *Options) []byte {
	if h.file != t.File || h.quotedFile == nil {
		h.file, h.quotedFile = t.File, appendName(nil, t.File)
	}
	dst = append(append(dst, `{"file":`...), h.quotedFile...)
	dst = jsontext.AppendInt(append(dst, `,"offset":`...), t.Offset)
	dst = jsontext.AppendInt(append(dst, `,"end_offset":`...), t.EndOffset)
	dst = appendGTID(append(dst, `,"gtid":`...), t.GTID)
	dst = jsontext.AppendUint(append(dst, `,"server_id":`...), uint64(t.ServerID))
	if t.HasXID {
		dst = appendUint64(append(dst, `,"xid":`...), t.XID, options)
	} else {
		dst = append(dst, `,"xid":null`...)
	}
	digits := 0
	if t.PreciseTime {
		digits = 6
	}
	committed := parser.TemporalOf(t.CommitTime(), uint32(t.CommitMicros%1e6))
	return append(appendUTC(append(dst, `,"commit_time":`...), &committed, digits), `,"part":`...)
}

func appendGTID(dst []byte, gtid parser.GTID) []byte {
	if gtid.IsZero() {
		return append(dst, "null"...)
	}
	return append(gtid.Append(append(dst, '"')), '"')
}

func appendUint64(dst []byte, n uint64, options *Options) []byte {
	if options.Int64AsStrings {
		return append(jsontext.AppendUint(append(dst, '"'), n), '"')
	}
	return jsontext.AppendUint(dst, n)
}

func appendPartFields(dst []byte, part int, last bool) []byte {
	dst = jsontext.AppendInt(dst, int64(part))
	return append(strconv.AppendBool(append(dst, `,"last":`...), last), `,"changes":[`...)
}

func appendKey(dst []byte, t *txn.Header, part int) []byte {
	dst = jsontext.AppendInt(append(append(dst, t.File...), ':'), t.Offset)
	if part > 0 {
		dst = jsontext.AppendInt(append(dst, '/'), int64(part))
	}
	return dst
}

// appendRow writes the reader's current row as a change.
func (s *scratch) appendRow(dst []byte, table *Table, op parser.Op, row *parser.RowReader) []byte {
	dst = append(dst, table.heads[op]...)
	if op != parser.Insert {
		dst = s.appendImage(append(dst, `,"before":`...), table, row.Before, nil)
	}
	if op != parser.Delete {
		dst = s.appendImage(append(dst, `,"after":`...), table, row.After, row.Before)
	}
	return append(dst, '}')
}

func (s *scratch) appendImage(dst []byte, table *Table, cells, before []parser.Cell) []byte {
	start := len(dst)
	for i := range cells {
		cell := &cells[i]
		col := &table.columns[cell.Column]
		if col.hidden {
			continue
		}
		dst = append(dst, col.key...)
		switch {
		case cell.Null:
			dst = append(dst, col.null...)
		case cell.Partial || col.disguise != nil || len(s.omitted) > 0:
			dst = s.appendUnusual(dst, col, cell, before)
		default:
			dst = col.write(s, dst, col, cell.Data)
		}
		if s.err != nil {
			s.err = fmt.Errorf("column %q of %q: %w", columnName(table.Map, int(cell.Column)), table.Name, s.err)
			break
		}
	}
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{' // over the first key's comma
	return append(dst, '}')
}

func (s *scratch) appendUnusual(dst []byte, col *column, cell *parser.Cell, before []parser.Cell) []byte {
	start := len(dst)
	switch {
	case slices.Contains(s.omitted, cell):
		return s.appendOmitted(dst, col, cell, before)
	case cell.Partial:
		dst = writePartialJSON(s, dst, col, findCell(before, cell.Column), cell.Data)
	default:
		dst = col.write(s, dst, col, cell.Data)
	}
	if col.disguise != nil {
		return col.disguise(dst, start)
	}
	return dst
}

func findCell(image []parser.Cell, column int32) *parser.Cell {
	if i := slices.IndexFunc(image, func(cell parser.Cell) bool { return cell.Column == column }); i >= 0 {
		return &image[i]
	}
	return nil
}

func (s *scratch) appendStatement(dst []byte, statement *txn.Statement, options *Options) []byte {
	op := "ddl"
	if statement.DML {
		op = "statement"
	}
	dst = appendName(append(dst, `{"op":"`+op+`","db":`...), statement.Database)
	dst = append(dst, `,"sql":`...)
	if statement.Withheld != "" {
		dst = appendName(dst, statement.Withheld)
	} else {
		dst = appendName(dst, statement.SQL)
		if statement.Original != nil {
			dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"sql_base64":"`...), statement.Original), '"')
		}
		if !statement.Context.IsZero() {
			dst = s.appendContext(append(dst, `,"context":`...), &statement.Context, options)
		}
	}
	if statement.ErrorCode != 0 {
		dst = jsontext.AppendUint(append(dst, `,"error_code":`...), uint64(statement.ErrorCode))
	}
	return append(dst, '}')
}

func (s *scratch) appendContext(dst []byte, context *txn.Context, options *Options) []byte {
	dst = append(dst, '{')
	number := func(name string, n *uint64) {
		if n != nil {
			dst = append(appendUint64(append(dst, `"`+name+`":`...), *n, options), ',')
		}
	}
	number("insert_id", context.InsertID)
	number("last_insert_id", context.LastInsertID)
	if context.Rand != nil {
		number("rand_seed1", &context.Rand.Seed1)
		number("rand_seed2", &context.Rand.Seed2)
	}
	if len(context.Variables) > 0 {
		dst = append(dst, `"variables":{`...)
		for _, variable := range context.Variables {
			dst = append(appendName(dst, variable.Column.Name), ':')
			if col := newColumn(&variable.Column, *options); variable.Null {
				dst = append(dst, "null"...)
			} else {
				dst = col.write(s, dst, &col, variable.Data)
			}
			dst = append(dst, ',')
		}
		dst = closeList(dst, '}')
	}
	return closeList(dst, '}')
}
