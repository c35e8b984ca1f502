package archive

import (
	"fmt"
	"path"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ErrGap says that part of the log is missing between two files.
var ErrGap = &parser.Fault{
	Problem: "the archive has a gap",
	Remedy:  "Add what is missing; to go on without it, set source.allow_gaps",
}

// An ending is what the last event read says of the next file.
type ending struct {
	next   string // empty unless the event closed the file
	offset int64
}

func (end *ending) note(e *parser.Event, file string) error {
	end.next, end.offset = "", e.End()
	switch e.Type {
	case parser.EventRotate:
		rotate, err := e.Rotate()
		end.next = path.Base(rotate.File)
		return err
	case parser.EventStop:
		end.next = successor(file)
	}
	return nil
}

func successor(name string) string {
	series, number := splitName(name)
	return fmt.Sprintf("%s.%06d", series, number+1)
}

// A Junction says how a file joins the one before it.
type Junction struct {
	// Crashed is true if the server died in the earlier file, so that a transaction cut off there never committed.
	Crashed bool
	// Gap is an error that wraps [ErrGap] if something is missing.
	Gap error
}

func join(from string, end ending, to string, format *parser.Event) (j Junction) {
	gap := func(why string, args ...any) error {
		return &parser.Error{File: from, Offset: end.offset, Err: ErrGap.With(why, args...)}
	}
	want := end.next
	if want == "" {
		// Only the first file after a server starts says when it was created.
		if j.Crashed = format.Format.Created != 0; !j.Crashed {
			j.Gap = gap("the file has no closing event, and the server did not crash: this copy was cut short")
			return j
		}
		want = successor(from)
	}
	if want != to {
		j.Crashed, j.Gap = false, gap("%s should follow, and the next file is %s", want, to)
	}
	return j
}
