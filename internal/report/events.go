package report

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A visitor gets each event of an archive, and after a payload those inside it.
type visitor func(file string, e *parser.Event, inner bool) error

// walk asks nothing of how files join or how events group: it is for looking at what is there.
func walk(ctx context.Context, files *archive.Archive, visit visitor) error {
	stream := files.Stream()
	defer stream.Close()
	var payload parser.PayloadReader
	for {
		e, err := stream.Next()
		switch {
		case errors.Is(err, io.EOF):
			if err = stream.NextFile(ctx); errors.Is(err, io.EOF) {
				return nil
			}
		case err == nil:
			if err = visit(stream.Name(), e, false); err == nil && e.Type == parser.EventTransactionPayload {
				err = walkPayload(&payload, stream.Name(), e, visit)
			}
		}
		if err != nil {
			return parser.InFile(stream.Name(), err)
		}
	}
}

func walkPayload(payload *parser.PayloadReader, file string, outer *parser.Event, visit visitor) error {
	err := payload.Reset(outer)
	for err == nil {
		var inner parser.Event
		if inner, err = payload.Next(); err == nil {
			err = visit(file, &inner, true)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A lister writes a line for each event. There are millions, so it formats by hand.
type lister struct {
	describer
	out    *bufio.Writer
	asJSON bool

	file, shownFile string
	end             int64
	text            []byte
}

// Events lists an archive's events, one a line.
func Events(ctx context.Context, w io.Writer, files *archive.Archive, asJSON bool) error {
	l := &lister{out: bufio.NewWriterSize(w, 64<<10), asJSON: asJSON}
	err := walk(ctx, files, l.list)
	return cmp.Or(l.out.Flush(), err)
}

func (l *lister) list(file string, e *parser.Event, inner bool) (err error) {
	if l.text, err = l.appendInfo(l.text[:0], e); err != nil {
		return err
	} else if !inner {
		l.end = e.End()
	}
	if l.file == "" && !l.asJSON {
		fmt.Fprintf(l.out, "%-*s %10s %10s  %-21s %9s  %s\n", len(file), "FILE", "OFFSET", "END", "TYPE", "SERVER", "INFO")
	}
	if file != l.file {
		if l.file, l.shownFile = file, fmt.Sprintf("%-*s", len(file), printable(file)); l.asJSON {
			l.shownFile = string(jsontext.AppendName(nil, file))
		}
	}
	if l.asJSON {
		_, err = l.out.Write(l.appendObject(l.out.AvailableBuffer(), e, inner))
	} else {
		_, err = l.out.Write(l.appendColumns(l.out.AvailableBuffer(), e, inner))
	}
	return err
}

func (l *lister) appendObject(dst []byte, e *parser.Event, inner bool) []byte {
	dst = jsontext.AppendInt(append(append(append(dst, `{"file":`...), l.shownFile...), `,"offset":`...), e.Offset)
	dst = append(append(jsontext.AppendInt(append(dst, `,"end_offset":`...), l.end), `,"type":"`...), e.Type.String()...)
	dst = jsontext.AppendInt(append(jsontext.AppendInt(append(dst, `","type_code":`...), int64(e.Type)), `,"server_id":`...), int64(e.ServerID))
	if !utf8.Valid(l.text) {
		l.text = bytes.ToValidUTF8(l.text, []byte("\uFFFD"))
	}
	if dst = jsontext.AppendString(append(dst, `,"info":`...), l.text); inner {
		dst = append(dst, `,"inner":true`...)
	}
	return append(dst, "}\n"...)
}

func (l *lister) appendColumns(dst []byte, e *parser.Event, inner bool) []byte {
	const blank, typeWidth = "                     ", 21
	number := func(dst []byte, n int64, width int) []byte {
		digits := jsontext.AppendInt(make([]byte, 0, 32), n)
		return append(append(dst, blank[:1+max(width-len(digits), 0)]...), digits...)
	}
	dst = append(number(number(append(dst, l.shownFile...), e.Offset, 10), l.end, 10), "  "...)
	start := len(dst)
	if inner {
		dst = append(dst, "  "...)
	}
	dst = append(dst, e.Type.String()...)
	dst = append(number(append(dst, blank[:max(typeWidth-(len(dst)-start), 0)]...), int64(e.ServerID), 9), "  "...)
	if slices.ContainsFunc(l.text, func(b byte) bool { return b < ' ' || b > '~' }) {
		return append(append(dst, printable(string(l.text))...), '\n')
	}
	return append(append(dst, l.text...), '\n')
}
