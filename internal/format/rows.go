package format

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// ReadRows makes [Encoder.NextRow] go through the rows of a change.
func (e *Encoder) ReadRows(t *Table, c *txn.Change) {
	e.Table = t
	e.Row.ResetWith(&c.Rows, c.Table, t.layout)
}

// NextRow moves to the next row, unless writing one has failed.
func (e *Encoder) NextRow() bool { return e.Scratch.Err == nil && e.Row.Next() }

// ErrorIn returns the error that reading or writing a change has left.
func (e *Encoder) ErrorIn(c *txn.Change) error {
	err := e.Scratch.Err
	if err == nil && c.Statement == nil {
		err = e.Row.Err()
	}
	if err == nil {
		return nil
	}
	e.Scratch.Err = nil
	return c.Wrap(err)
}

// A columnError says which column an error is in.
type columnError struct {
	column, table string
	err           error
}

func (e *columnError) Error() string {
	return fmt.Sprintf("column %s of %q: %v", e.column, e.table, e.err)
}
func (e *columnError) Unwrap() error { return e.err }

// BlameColumn adds a column's name to the scratch's error, unless that has one.
func (e *Encoder) BlameColumn(col *value.Column) {
	if _, isBlamed := errors.AsType[*columnError](e.Scratch.Err); !isBlamed {
		e.Scratch.Err = &columnError{col.Key[1 : len(col.Key)-1], e.Change.Table.Database + "." + e.Change.Table.Table, e.Scratch.Err}
	}
}

// EachRow calls write with the number of each row, for a format whose entries end with their row.
func (e *Encoder) EachRow(t *Table, c *txn.Change, write func(row int)) error {
	e.ReadRows(t, c)
	for row := 0; e.NextRow(); row++ {
		if e.IsFull() {
			if err := e.NextChunk(); err != nil {
				return err
			}
		}
		e.RowNumber = row
		write(row)
	}
	return e.ErrorIn(c)
}

// Latest returns the image that says what the row is now, or was last.
func (e *Encoder) Latest(op parser.Op) []parser.Cell {
	if op == parser.Delete {
		return e.Row.Before
	}
	return e.Row.After
}

// AppendImage appends an image of the row as an object.
func (e *Encoder) AppendImage(dst []byte, t *Table, image []parser.Cell) []byte {
	start, s := len(dst), &e.Scratch
	for i := range image {
		cell := &image[i]
		col := &t.Columns[cell.Column]
		if col.Hidden {
			continue
		}
		dst = append(dst, col.Key...)
		switch {
		case cell.Null:
			dst = append(dst, "null"...)
		case cell.Partial || col.Redact != nil || s.Substitute != nil:
			dst = s.AppendCell(dst, col, cell, e.Row.Before)
		default:
			dst = col.Write(s, dst, col, cell.Data)
		}
		if s.Err != nil {
			e.BlameColumn(col)
			break
		}
	}
	return jsontext.Enclose(dst, start)
}

// AppendCell takes an image that is whole.
func (e *Encoder) AppendCell(dst []byte, t *Table, image []parser.Cell, column int) []byte {
	return e.Scratch.AppendCell(dst, &t.Columns[column], value.CellOf(image, column), e.Row.Before)
}

// Changes reports whether the row, an update, changes a column.
func (e *Encoder) Changes(column int) bool {
	old, now := value.CellOf(e.Row.Before, column), value.CellOf(e.Row.After, column)
	return old.Null != now.Null || now.Partial || !bytes.Equal(old.Data, now.Data)
}

// AppendChanged appends an object with the old values of the columns that an update changed.
func (e *Encoder) AppendChanged(dst []byte, t *Table) []byte {
	dst = append(dst, '{')
	for i := range t.Columns {
		if !t.Columns[i].Hidden && e.Changes(i) {
			dst = append(e.AppendCell(append(dst, t.Columns[i].Key[1:]...), t, e.Row.Before, i), ',')
		}
	}
	return jsontext.Close(dst, '}')
}

// LexerOf returns one at a statement's verb.
func LexerOf(s *txn.Statement) sqltext.Lexer {
	sql := sqltext.NewLexer(s.SQL, sqltext.DialectOf(s.Session.SQLMode, s.MariaDB))
	sql.SkipSettings()
	return sql
}

// Truncates reports whether a statement is TRUNCATE TABLE, or a server's own DELETE that stands for one.
func Truncates(s *txn.Statement) bool {
	sql := LexerOf(s)
	return sql.Accept("TRUNCATE") || !s.DML && sql.Accept("DELETE")
}
