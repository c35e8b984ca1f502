package debezium

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A HistoryRecord is one statement in a connector's schema history topic.
type HistoryRecord struct {
	Source   partition `json:"source"`
	Position Position  `json:"position"`
	Database string    `json:"databaseName"`
	SQL      string    `json:"ddl"`
	Millis   int64     `json:"ts_ms,omitempty"` // when the connector wrote it

	Line int `json:"-"`
}

// MarshalHistory returns the record that tells a connector of DDL up to a position.
func MarshalHistory(prefix string, at *Position, database, sql string) json.RawMessage {
	text, _ := json.Marshal(HistoryRecord{Source: partition{prefix}, Position: *at, Database: database, SQL: sql}) // strings and integers can't fail
	return text
}

// IsHistory tells JSON from SQL, and consumes nothing.
func IsHistory(content *bufio.Reader) bool {
	start, _ := content.Peek(256) // an error comes again with the next read
	return bytes.HasPrefix(bytes.TrimSpace(start), []byte("{"))
}

// errHistory says that a file starts as JSON, and is not a history topic.
var errHistory = &parser.Fault{
	Problem: "this is not Debezium's schema history",
	Remedy:  "Save the values of the topic that schema.history.internal.kafka.topic names, with `kcat -C -e -t TOPIC`",
}

// ReadHistory reads a topic's values, on one line each or, as older versions write them, on several.
func ReadHistory(content io.Reader) (records []HistoryRecord, err error) {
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
		}
		records = append(records, record)
	}
}

func isMalformed(err error) bool {
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	_, isType := errors.AsType[*json.UnmarshalTypeError](err)
	return isSyntax || isType || errors.Is(err, io.ErrUnexpectedEOF)
}
