package exporter

import (
	"encoding/json"
	"log/slog"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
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

// progress adds up what a sink has published, for the metrics and the result.
type progress struct {
	metrics *metrics.Metrics
	result  Result
	reached checkpoint.State
}

func (p *progress) add(done *pipeline.Receipt) {
	p.metrics.Published(p.reach(&done.State), &done.Tally.Counts)
	p.result.Add(&done.Tally.Counts)
	for table, rows := range done.Tally.Rows {
		c := p.result.Tables[table.Value()]
		p.result.Tables[table.Value()] = TableCounts{c.Inserts + rows[parser.Insert], c.Updates + rows[parser.Update],
			c.Deletes + rows[parser.Delete]}
	}
}

func (p *progress) reach(s *checkpoint.State) *metrics.Checkpoint {
	p.reached = *s
	p.result.Position, p.result.GTIDs, p.result.Undecided = s.Shown(), s.All.String(), s.UndecidedPositions()
	shown := &metrics.Checkpoint{
		File: p.result.Position.File, FileNumber: archive.Number(s.After.File), Offset: p.result.Position.Offset, GTIDs: p.result.GTIDs,
		EventTime: s.EventTime(), DoneBytes: s.DoneBytes + s.Snapshot.DoneBytes(), PendingXA: len(s.Undecided),
	}
	if len(s.Undecided) > 0 {
		shown.OldestXA = time.UnixMicro(s.Undecided[0].PreparedMicros)
	}
	return shown
}

// warn is for the end of a run.
func (p *progress) warn(logger *slog.Logger, unusedPatterns []string) {
	r := &p.result
	for _, at := range r.Undecided {
		logger.Warn("an XA transaction is prepared and still undecided, so it is not published; "+
			"keep its file, and run again when later files are there", "at", at.String())
	}
	if len(unusedPatterns) > 0 && r.Published+r.Empty > 0 {
		logger.Warn("patterns of the filter matched nothing that this run read", "patterns", unusedPatterns)
	}
	if r.AlteredRows > 0 {
		logger.Warn("rows had a value that the format has no exact form for, "+
			"such as text that doesn't convert or a date with a zero in it; "+
			"the transaction format shows them as they are", "rows", r.AlteredRows)
	}
	if r.OmittedRows > 0 {
		logger.Warn("rows were too large, and went out without their largest values, as output.oversize says", "rows", r.OmittedRows)
	}
}
