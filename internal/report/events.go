package report

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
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

type eventLine struct {
	File      string `json:"file"`
	Offset    int64  `json:"offset"`
	EndOffset int64  `json:"end_offset"`
	Type      string `json:"type"`
	TypeCode  uint8  `json:"type_code"`
	ServerID  uint32 `json:"server_id"`
	Info      string `json:"info"`
	Inner     bool   `json:"inner,omitempty"`
}

// Events lists an archive's events, one a line.
func Events(ctx context.Context, w io.Writer, files *archive.Archive, asJSON bool) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var line eventLine
	err := walk(ctx, files, func(file string, e *parser.Event, inner bool) error {
		text, err := info(e)
		if err != nil {
			return err
		}
		isFirst := line.File == ""
		if line = (eventLine{file, e.Offset, line.EndOffset, e.Type.String(), uint8(e.Type), e.ServerID, text, inner}); !inner {
			line.EndOffset = e.End()
		}
		if asJSON {
			return encoder.Encode(line)
		}
		const columns = "%-*s %10v %10v  %-21s %9v  %s\n"
		if isFirst {
			fmt.Fprintf(out, columns, len(file), "FILE", "OFFSET", "END", "TYPE", "SERVER", "INFO")
		}
		if inner {
			line.Type = "  " + line.Type
		}
		_, err = fmt.Fprintf(out, columns, len(file), printable(file), line.Offset, line.EndOffset, line.Type, line.ServerID,
			printable(text))
		return err
	})
	return cmp.Or(out.Flush(), err)
}
