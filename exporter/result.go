package exporter

import (
	"cmp"
	"encoding/json"

	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Result says what one run published. It holds after an error too.
type Result struct {
	metrics.Counts
	Tables    map[string]TableCounts // by database.table
	Position  Position               // after the last event that is done with
	GTIDs     string
	Undecided []Position // prepared XA transactions, oldest first
	Skipped   map[string]int64
	// HandBack is set once a run in the debezium format has ended well.
	HandBack *HandBack
}

// TableCounts are the row changes of one table.
type TableCounts struct {
	Inserts int64 `json:"inserts"`
	Updates int64 `json:"updates"`
	Deletes int64 `json:"deletes"`
}

// A HandBack is what a Debezium connector needs to go on where a replay has got to.
type HandBack struct {
	// Offsets is the body of the PATCH to the connector's offsets. It is nil inside a transaction.
	Offsets json.RawMessage `json:"offsets"`
	// History has the records to append to its schema history topic, in order.
	History  []json.RawMessage `json:"history"`
	Cautions []string          `json:"cautions"`
	// Finished is true if the last run had published all that was asked of it.
	Finished bool `json:"finished"`

	// Done is true if the connector has been moved there, or further. A checkpoint then shows no offsets and records.
	Done bool `json:"done"`
}

// resultOf takes nil for a run that could not begin.
func resultOf(done *replay.Progress) Result {
	done = cmp.Or(done, &replay.Progress{Skipped: map[string]int64{}})
	end := &done.Reached
	result := Result{
		Counts: done.Counts, Tables: map[string]TableCounts{}, Skipped: done.Skipped,
		Position: end.Shown(), GTIDs: end.All.String(), Undecided: end.Undecided.Positions(),
	}
	for table, rows := range done.Rows {
		result.Tables[table.Value()] = TableCounts{rows[parser.Insert], rows[parser.Update], rows[parser.Delete]}
	}
	return result
}
