package snapshot

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A walker goes through the rows of all of a dump's files.
type walker struct {
	dump   *Dump
	store  storage.Sequence
	index  int // of the open file
	input  *input
	sql    *sqlReader // of the input; nil if that has a row in each line
	onLine func(line []byte, database string) error
	block  []byte // for the open file's seal
}

// walk starts at the beginning. Close it.
func (d *Dump) walk() *walker {
	return &walker{dump: d, store: d.Store.InOrder(), index: -1, block: make([]byte, sealSize)}
}

// skipTo makes a new walker go on after a place.
func (w *walker) skipTo(ctx context.Context, after *checkpoint.DumpPlace) error {
	w.index = slices.IndexFunc(w.dump.files, func(f file) bool { return f.name == after.File || !w.dump.isFolder })
	if w.index < 0 {
		return &parser.Error{File: after.File, Offset: after.Offset, Err: errOtherDump.With("it has no such file")}
	}
	return w.open(ctx, after.Offset, after.Section)
}

func (w *walker) close() {
	w.closeFile()
	w.store.Close()
}

func (w *walker) closeFile() {
	if w.input != nil {
		w.input.close()
	}
	w.input, w.sql = nil, nil
}

func (w *walker) open(ctx context.Context, offset int64, s *checkpoint.Section) (err error) {
	d, f := w.dump, &w.dump.files[w.index]
	isSQL := !d.isFolder || path.Ext(f.name) == ".sql"
	switch {
	case s != nil:
	case isSQL && d.isFolder:
		s = &checkpoint.Section{Database: d.databaseOf(f.name), Charset: d.Settings.SnapshotCharset}
	case isSQL:
		s = &checkpoint.Section{Database: d.Settings.SchemaDatabase, Charset: d.Settings.SnapshotCharset}
	case d.shell == nil:
		return &parser.Error{File: f.name, Err: errUnreadable.With("they are not in SQL, as with mydumper's --load-data and --csv")}
	default:
		s, err = d.shellSection(ctx, f.name)
	}
	if err == nil {
		w.input, err = w.newInput(ctx, offset, s)
	}
	if err == nil && isSQL {
		begun := session{Section: *s, saved: map[string]checkpoint.Section{}}
		w.sql = &sqlReader{input: w.input, session: begun, quoting: quotingOf(s), onLine: w.onLine, isInInsert: offset > 0}
	}
	return err
}

// next returns a row, which is valid until the next call, or [io.EOF].
func (w *walker) next(ctx context.Context) (row []byte, err error) {
	for {
		if err = io.EOF; w.sql != nil {
			row, err = w.sql.next()
		} else if w.input != nil {
			row, err = w.input.nextLine()
		}
		if err != io.EOF { //nolint:errorlint // only the reader's own
			return row, err
		}
		w.closeFile()
		w.index++
		if w.index >= len(w.dump.files) {
			return nil, io.EOF
		}
		if err := cmp.Or(context.Cause(ctx), w.open(ctx, 0, nil)); err != nil {
			return nil, err
		}
	}
}

// startOf returns the offset of the row that was read last.
func (w *walker) startOf(row []byte) int64 {
	if w.input.section.Encodings != nil { // its line break has been taken too
		return w.input.offset - int64(len(row)) - 1
	}
	return w.input.offset - int64(len(row))
}
