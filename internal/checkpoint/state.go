// Package checkpoint has the state that a run resumes from: as a value, as it is stored, and the job that it belongs to.
//
// No other package changes a [State]. In a run only the pipeline's [Tracker] advances one.
package checkpoint

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A State is all that it takes to resume. It is a stored format: its version is
// the checkpoint record's, and testdata/checkpoints has samples.
type State struct {
	Job       Job              `json:"job"`
	FirstFile string           `json:"first_file"`
	After     archive.Bookmark `json:"after"` // zero before the first event
	archive.History
	// Started is true once the start settings have been met.
	Started bool `json:"started,omitempty"`
	// Schema is the files that the table definitions began with.
	Schema []string `json:"schema,omitempty"`
	// CommitMicros is when the last transaction was committed on its server.
	CommitMicros int64    `json:"commit_micros,omitempty"`
	Partial      *Partial `json:"partial,omitempty"`
	Undecided    XAList   `json:"undecided,omitzero"`
	// Ended is empty unless the last run had published all that was asked of it.
	Ended Ending `json:"ended,omitempty"`
	// Unmatched is the include patterns that have matched no table yet.
	Unmatched []string `json:"unmatched,omitempty"`
	// Snapshot is nil unless the job begins with a dump.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Takeover
	// Omitted is what a connector that goes on from here will never send.
	Omitted Omissions `json:"omitted,omitzero"`

	DDL       []DDL           `json:"-"` // stored beside the record, in chunks
	Catalog   *schema.Catalog `json:"-"` // likewise
	DoneBytes int64           `json:"-"`
	// WorthKeeping is false until a transaction is passed. Until then a run can start over with other settings.
	WorthKeeping bool `json:"-"`
}

// Takeover is what the package of that name knows of a connector. Only that reads it.
type Takeover struct {
	Overlap   json.RawMessage `json:"overlap,omitempty"`
	Overtaken bool            `json:"overtaken,omitempty"`
	Executed  parser.GTIDSet  `json:"executed,omitzero"`
	Recorded  json.RawMessage `json:"recorded,omitempty"`
}

// An Ending is how a run came to have nothing left to publish.
type Ending string

// The endings.
const (
	EndedWithArchive Ending = "archive"
	EndedAtStop      Ending = "stop"
	// HandedBack follows either, once a repair has moved the connector there.
	HandedBack Ending = "handed back"
)

// DDL is a statement that is kept for a connector's history. The list of them only grows, so states share it.
type DDL struct {
	config.Position
	Database string `json:"database"`
	SQL      string `json:"sql"` // empty if it is withheld
}

// HasBegun is false for the zero state.
func (s *State) HasBegun() bool { return s.IsInLog() || s.Snapshot != nil }

// IsInLog is false before the first event.
func (s *State) IsInLog() bool { return s.After.File != "" }

// Shown returns where the pipeline is: in its dump, or else in the log.
func (s *State) Shown() config.Position {
	switch {
	case s.Snapshot != nil && s.Snapshot.Place != nil:
		return s.Snapshot.Place.Position
	case s.Snapshot != nil && !s.IsInLog():
		return s.Snapshot.Origin
	}
	return s.Position()
}

// Position returns the place after the last event that is done with.
func (s *State) Position() config.Position { return PositionAfter(&s.After) }

// PositionAfter returns the place that a bookmark stands for.
func PositionAfter(b *archive.Bookmark) config.Position {
	return config.Position{File: b.File, Offset: b.Offset}
}

// FirstNeeded returns the oldest file that a resumed run reads.
func (s *State) FirstNeeded() string {
	if xa := s.Undecided.Oldest(); xa != nil {
		return xa.After.File
	}
	return cmp.Or(s.After.NextFile, s.After.File)
}

// EventTime returns when the last transaction was committed, or zero.
func (s *State) EventTime() time.Time {
	if s.CommitMicros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(s.CommitMicros).UTC()
}
