package exporter

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/overlap"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A state is all that it takes to resume. It is a stored format: its version is
// the checkpoint's, and testdata/checkpoints has a sample.
type state struct {
	Job       job              `json:"job"`
	FirstFile string           `json:"first_file"`
	After     archive.Bookmark `json:"after"` // zero before the first event
	archive.History
	// Started is true once the start settings have been met.
	Started bool `json:"started,omitempty"`
	// Schema is the files that the table definitions began with.
	Schema []string `json:"schema,omitempty"`
	// CommitMicros is when the last transaction was committed on its server.
	CommitMicros int64       `json:"commit_micros,omitempty"`
	Partial      *partial    `json:"partial,omitempty"`
	Undecided    []undecided `json:"undecided,omitempty"`
	// Ended is empty unless the last run had published all that was asked of it.
	Ended ending `json:"ended,omitempty"`
	// Unmatched is the include patterns that have matched no table yet.
	Unmatched []string `json:"unmatched,omitempty"`

	// Overlap is where the topics differ from what Debezium's offset says, until the replay is past that.
	Overlap *overlap.Found `json:"overlap,omitempty"`
	// Overtaken is true if they had records from after the archive's end.
	Overtaken bool `json:"overtaken,omitempty"`
	// Executed is the offset's GTIDs. Those of a backup that the server was restored from are in no binlog.
	Executed parser.GTIDSet `json:"executed,omitzero"`
	// Recorded is the places after the offset that Debezium's history has DDL for. It is nil if no history was given.
	Recorded []debezium.Position `json:"recorded,omitzero"`
	// Omitted is what a connector that goes on from here will never send.
	Omitted omissions `json:"omitted,omitzero"`

	crossed   crossedDDL      // stored beside the checkpoint, in chunks
	catalog   *schema.Catalog // likewise
	doneBytes int64
	// worthKeeping is false until a transaction is passed. Until then a run can start over with other settings.
	worthKeeping bool
}

// An ending is how a run came to have nothing left to publish.
type ending string

const (
	endedWithArchive ending = "archive"
	endedAtStop      ending = "stop"
)

// An undecided XA transaction is read again from its file on resume.
type undecided struct {
	Position
	After          archive.Bookmark `json:"after"` // the event before it
	End            archive.Bookmark `json:"end"`
	PreparedMicros int64            `json:"prepared_micros,omitempty"`
	// Tables has their definitions as they were at the PREPARE.
	Tables schema.Excerpt `json:"tables,omitempty"`
}

func decodeState(stored json.RawMessage) (s state, err error) {
	if len(stored) > 0 {
		if err = json.Unmarshal(stored, &s); err != nil {
			err = config.Errorf("the checkpoint can't be read: %w. Choose another --name, or run `binlog2kafka reset`", err)
		}
	}
	s.worthKeeping = s.hasBegun()
	return s, err
}

// attachmentsSince returns the chunks that differ from an earlier state's.
func (s *state) attachmentsSince(earlier *state) (map[string][]byte, error) {
	chunks, err := s.catalog.ChunksSince(earlier.catalog)
	if err != nil {
		return nil, err
	}
	return chunks, s.crossed.addChunks(chunks, len(earlier.crossed))
}

func (s *state) redefine(replacements *schema.Catalog) {
	s.catalog, s.Undecided = s.catalog.With(replacements), slices.Clone(s.Undecided)
	for i := range s.Undecided {
		s.Undecided[i].Tables = s.Undecided[i].Tables.With(replacements)
	}
}

func (s *state) firstNeeded() string {
	switch {
	case len(s.Undecided) > 0:
		return s.Undecided[0].After.File
	case s.After.NextFile != "":
		return s.After.NextFile
	}
	return s.After.File
}

func (s *state) hasBegun() bool { return s.After.File != "" }

func (s *state) position() Position { return positionAfter(&s.After) }

func positionAfter(b *archive.Bookmark) Position { return Position{File: b.File, Offset: b.Offset} }

func (s *state) eventTime() time.Time {
	if s.CommitMicros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(s.CommitMicros).UTC()
}

func (s *state) undecidedPositions() (positions []Position) {
	for _, xa := range s.Undecided {
		positions = append(positions, xa.Position)
	}
	return positions
}

func (s *state) forMetrics() *metrics.Checkpoint {
	var oldestXA time.Time
	if len(s.Undecided) > 0 {
		oldestXA = time.UnixMicro(s.Undecided[0].PreparedMicros)
	}
	return &metrics.Checkpoint{
		File: s.After.File, FileNumber: archive.Number(s.After.File), Offset: s.After.Offset, GTIDs: s.All.String(),
		EventTime: s.eventTime(), DoneBytes: s.doneBytes, PendingXA: len(s.Undecided), OldestXA: oldestXA,
	}
}
