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
	reader rowReader
	onLine func(line []byte, database string) error
	block  []byte // for the open file's seal
}

// walk starts after a place, or for nil at the beginning. Close it, also after an error.
func (d *Dump) walk(ctx context.Context, after *checkpoint.DumpPlace) (*walker, error) {
	w := &walker{dump: d, store: d.Store.InOrder(), index: -1}
	if after == nil {
		return w, nil
	}
	w.index = slices.IndexFunc(d.files, func(f file) bool { return f.name == after.File || !d.isFolder })
	if w.index < 0 {
		return w, &parser.Error{File: after.File, Offset: after.Offset, Err: errOtherDump.With("it has no such file")}
	}
	return w, w.open(ctx, after.Offset, after.Section)
}

func (w *walker) close() {
	w.closeFile()
	w.store.Close()
}

func (w *walker) closeFile() {
	if w.input != nil {
		w.input.close()
	}
	w.input, w.reader = nil, nil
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
	var opened *sealedFile
	if err == nil {
		w.expect()
		opened, err = w.openSealed(ctx)
	}
	if err == nil {
		w.input, err = newInput(opened, f, offset, s)
	}
	switch {
	case err != nil:
	case isSQL:
		w.reader = &sqlReader{input: w.input, session: session{Section: *s}, quoting: quotingOf(s), onLine: w.onLine, isInInsert: offset > 0}
	default:
		w.reader = &tsvReader{w.input}
	}
	return err
}

// expect lets a bucket's next files be read ahead.
func (w *walker) expect() {
	const filesAhead = 128
	var paths []string
	for _, f := range w.dump.files[w.index:min(w.index+filesAhead, len(w.dump.files))] {
		paths = append(paths, f.Path)
	}
	w.store.Expect(paths)
}

// next returns a row, which is valid until the next call, or [io.EOF].
func (w *walker) next(ctx context.Context) ([]byte, error) {
	for {
		if w.reader != nil {
			row, err := w.reader.next()
			if err != io.EOF { //nolint:errorlint // only the reader's own
				return row, err
			}
			w.closeFile()
		}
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
