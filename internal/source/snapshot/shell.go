package snapshot

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"path"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The files that MySQL Shell writes first and last.
const (
	shellFile     = "@.json"
	shellDoneFile = "@.done.json"
)

// shellNotes has what is needed of any of MySQL Shell's files of JSON.
type shellNotes struct {
	TzUtc          bool
	Consistent     *bool
	Where          string
	ChunkFileBytes map[string]int64
	TableRows      map[string]map[string]int64
	Options        struct {
		Schema, Table, DefaultCharacterSet string
		Columns                            []string
		// Partitions is the dump's option, which lists some partitions by their tables.
		Partitions    json.RawMessage
		DecodeColumns map[string]string

		FieldsTerminatedBy, FieldsEnclosedBy, FieldsEscapedBy, LinesTerminatedBy string
	}
}

func (d *Dump) readShellNotes(ctx context.Context, name string) (*shellNotes, error) {
	notes := new(shellNotes)
	object, isThere := d.others[name]
	if !isThere {
		return notes, &parser.Error{File: name, Err: errCut.With("this file is missing")}
	}
	text, err := storage.ReadFile(ctx, d.Store, object.Path)
	if err == nil && json.Unmarshal(text, notes) != nil {
		err = &parser.Error{File: name, Err: errCut.With("this file is not whole JSON")}
	}
	return notes, err
}

// checkShell finds a dump that was not finished, or that has lost a chunk. It returns each table's rows, where the dump notes them.
func (d *Dump) checkShell(ctx context.Context) (map[schema.Name]int64, error) {
	if d.shell.Consistent != nil && !*d.shell.Consistent {
		return nil, &parser.Error{File: shellFile, Err: errNoMoment.With("it was taken with consistent: false")}
	}
	if chosen := d.shell.Options.Partitions; len(chosen) > len("{}") && string(chosen) != "null" && !d.Settings.AllowPartialDump {
		return nil, &parser.Error{File: shellFile, Err: errPartial.With("it was taken with the option partitions")}
	}
	done, err := d.readShellNotes(ctx, shellDoneFile)
	names, counts := map[string]bool{}, map[schema.Name]int64{}
	for _, f := range d.files {
		names[f.name] = true
	}
	for chunk := range done.ChunkFileBytes {
		if !names[compression.TrimSuffix(chunk)] {
			return nil, &parser.Error{File: chunk, Err: errCut.With("this file is missing")}
		}
	}
	for database, tables := range done.TableRows {
		for table, rows := range tables {
			counts[schema.Name{Database: database, Table: table}] = rows
		}
	}
	return counts, err
}

// shellSection reads the notes of a chunk's table.
func (d *Dump) shellSection(ctx context.Context, chunk string) (*checkpoint.Section, error) {
	table := strings.TrimSuffix(chunk, path.Ext(chunk))
	for d.others[table+".json"].Path == "" && strings.Count(table, "@") > 1 {
		table = table[:strings.LastIndexByte(table, '@')]
	}
	own, err := d.readShellNotes(ctx, table+".json")
	o := &own.Options
	if err != nil {
		return nil, err
	} else if len(o.Columns) == 0 {
		return nil, &parser.Error{File: table + ".json", Err: errUnreadable.With("this file lists no columns")}
	} else if o.FieldsTerminatedBy != "\t" || o.FieldsEnclosedBy != "" || o.FieldsEscapedBy != `\` || o.LinesTerminatedBy != "\n" {
		return nil, &parser.Error{File: chunk, Err: errUnreadable.With("they are not in MySQL Shell's default dialect")}
	}
	if err := d.refusePart(schema.Name{Database: o.Schema, Table: o.Table}, "it was taken with the option where"); own.Where != "" && err != nil {
		return nil, &parser.Error{File: table + ".json", Err: err}
	}
	s := &checkpoint.Section{Database: o.Schema, Table: o.Table, Columns: o.Columns, Charset: o.DefaultCharacterSet, Encodings: []string{}}
	if d.shell.TzUtc {
		s.Zone = "+00:00"
	}
	for _, column := range o.Columns {
		s.Encodings = append(s.Encodings, o.DecodeColumns[column])
	}
	return s, nil
}

// nextLine returns a row of a file that has one in each line, or [io.EOF].
func (in *input) nextLine() ([]byte, error) {
	n, err := in.until(func(text []byte) int { return unescapedIndex(text, '\n') })
	switch {
	case err != nil:
		return nil, err
	case n >= 0:
		return in.take(n + 1)[:n], nil
	case len(in.unread) > 0:
		return nil, in.fault(errCut.With("it ends inside a row"))
	}
	return nil, io.EOF
}

// cutField takes the first value off a line, and leaves any tab. It overwrites the text.
func cutField(line []byte, encoding string) (l literal, rest []byte, err error) {
	end := unescapedIndex(line, '\t')
	if end < 0 {
		end = len(line)
	}
	l, rest = literal{line[:end], quoted}, line[end:]
	if string(l.text) == `\N` {
		return literal{}, rest, nil
	} else if bytes.IndexByte(l.text, '\\') >= 0 {
		l.text = plainQuoting.unescape(l.text, 0)
	}
	switch encoding {
	case "":
		return l, rest, nil
	case "FROM_BASE64":
		l.text, err = base64.StdEncoding.AppendDecode(nil, l.text)
	case "UNHEX":
		l.text, err = hex.AppendDecode(l.text[:0], l.text)
	default:
		err = errLiteral
	}
	return literal{l.text, raw}, rest, err
}
