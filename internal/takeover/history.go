package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A HistoryRecord is one statement in a connector's schema history topic.
type HistoryRecord struct {
	Source   sourcePartition `json:"source"`
	Position Position        `json:"position"`
	Database string          `json:"databaseName"`
	SQL      string          `json:"ddl"`
	Millis   int64           `json:"ts_ms,omitempty"` // when the connector wrote it
	// Replayed is where the DDL is in the log, in a record of ours. It keeps that from being added twice, and a connector passes it over.
	Replayed string `json:"binlog2kafka,omitempty"`
	// Dump is where one was taken whose rows the topics have got. The record then has one of its definitions, or is a [DumpNote].
	Dump Position `json:"binlog2kafka_dump,omitzero"`

	Line int `json:"-"`
}

// errHistory says that a file starts as JSON, and is not a history topic.
var errHistory = &parser.Fault{
	Problem: "this is not Debezium's schema history",
	Remedy:  "Save the values of the topic that schema.history.internal.kafka.topic names, with `kcat -C -e -t TOPIC`",
}

// readHistory reads a topic's values, on one line each or, as older versions write them, on several.
func readHistory(content io.Reader) (records []HistoryRecord, err error) {
	for values := json.NewDecoder(content); ; {
		record := HistoryRecord{Line: len(records) + 1}
		switch err := values.Decode(&record); {
		case errors.Is(err, io.EOF):
			return records, nil
		case isMalformed(err):
			return nil, errHistory.With("record %d is not whole JSON of its shape", record.Line)
		case err != nil:
			return nil, err
		case record.Position.File == "" || record.Source.Server == "":
			return nil, errHistory.With(`record %d has no "source" and "position"`, record.Line)
		case !record.IsNote():
			records = append(records, record)
		}
	}
}

func isMalformed(err error) bool {
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	_, isType := errors.AsType[*json.UnmarshalTypeError](err)
	return isSyntax || isType || errors.Is(err, io.ErrUnexpectedEOF)
}

func (r *HistoryRecord) statement() schema.Record {
	return schema.Record{Database: r.Database, SQL: r.SQL, Line: r.Line}
}

// A History is the records of a history topic, and what messages call them.
type History struct {
	Name    string
	Records []HistoryRecord
	// Mended is where the latest dump was taken that ghosts have been deleted by, or zero.
	Mended Position
}

// DumpNote returns the record that says so. It has no DDL, so a connector passes it over.
func DumpNote(prefix string, dump *checkpoint.State) json.RawMessage {
	at := PositionAfter(dump)
	return jsontext.Write(struct {
		Source   sourcePartition `json:"source"`
		Position Position        `json:"position"`
		Dump     Position        `json:"binlog2kafka_dump"`
	}{sourcePartition{prefix}, at, at})
}

// IsNote reports whether a record is a [DumpNote].
func (r *HistoryRecord) IsNote() bool { return r.Dump.File != "" && r.Replayed == "" }

// IsWhole reports whether it has a beginning: that of a snapshot, or records of ours that stand for one.
func (h *History) IsWhole() bool {
	return h.HasSnapshot() || slices.ContainsFunc(h.Records, func(r HistoryRecord) bool { return r.IsOfWhole() || r.Line == 1 && r.Replayed != "" })
}

// HasSnapshot reports whether it has one from the first record on.
func (h *History) HasSnapshot() bool {
	return slices.ContainsFunc(h.Records, func(r HistoryRecord) bool { return strings.HasPrefix(r.SQL, "SET character_set_server") })
}

// readSchema reads the files of source.schema.
func (k *Takeover) readSchema(ctx context.Context, options schema.DumpOptions) (dumps []schema.Dump, histories []History, err error) {
	options.ReadJSON = func(path string, content io.Reader) (bool, error) {
		records, err := readHistory(content)
		histories = append(histories, History{Name: path, Records: records})
		return len(records) > 0, err
	}
	dumps, err = schema.ReadDumps(ctx, k.Log.Settings.Schema, options)
	if len(k.History.Records) > 0 {
		histories = append(histories, k.History)
	}
	return dumps, histories, err
}

// quietOptions are for a second reading of some definitions.
func quietOptions(log *binlog.Log) schema.DumpOptions {
	options := log.DumpOptions()
	options.Warn = func(schema.Name, string, string) {}
	return options
}

// tables returns the definitions after some of the history's records.
func (h *History) tables(records []HistoryRecord, options schema.DumpOptions) (*schema.Catalog, error) {
	statements := make([]schema.Record, len(records))
	for i := range records {
		statements[i] = records[i].statement()
	}
	return schema.FromRecords(h.Name, statements, options)
}
