package exporter

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A state is all that it takes to resume. It is a stored format: its version is
// the checkpoint's, and testdata/checkpoints has a sample.
type state struct {
	Job       job              `json:"job"`
	FirstFile string           `json:"first_file"`
	After     archive.Bookmark `json:"after"` // zero before the first event
	GTIDs     parser.GTIDSet   `json:"gtids"`
	// CommitMicros is when the last transaction was committed on its server.
	CommitMicros int64       `json:"commit_micros,omitempty"`
	Partial      *partial    `json:"partial,omitempty"`
	Undecided    []undecided `json:"undecided,omitempty"`

	doneBytes int64
}

// A partial is the transaction after the bookmark, when only its first parts are published.
type partial struct {
	format.Progress
	End archive.Bookmark `json:"end"`
}

// An undecided XA transaction is read again from its file on resume.
type undecided struct {
	Position
	After archive.Bookmark `json:"after"` // the event before it
	End   archive.Bookmark `json:"end"`
}

func decodeState(stored json.RawMessage) (s state, err error) {
	if len(stored) > 0 {
		if err = json.Unmarshal(stored, &s); err != nil {
			err = config.Errorf("the checkpoint can't be read: %w. Choose another --name, or run `binlog2kafka reset`", err)
		}
	}
	return s, err
}

func (s *state) hasBegun() bool { return s.After.File != "" }

func (s *state) position() Position { return Position{s.After.File, s.After.Offset} }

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
	return &metrics.Checkpoint{
		File: s.After.File, FileNumber: archive.Number(s.After.File), Offset: s.After.Offset, GTIDs: s.GTIDs.String(),
		EventTime: s.eventTime(), DoneBytes: s.doneBytes, PendingXA: len(s.Undecided),
	}
}

func (p Position) String() string { return p.File + ":" + strconv.FormatInt(p.Offset, 10) }

// A job is the settings that decide which records a pipeline publishes, by key.
// One that is empty is left out, so that a later version can add to them.
type job map[string]string

func jobOf(c *config.Config) job {
	j := job{"kafka.topic": c.Kafka.Topic, "output.format": c.Output.Format, "output.part_size": c.Output.PartSize.String()}
	if c.Output.Int64AsStrings {
		j["output.int64_as_strings"] = "true"
	}
	if c.Kafka.Partitioner != "single" {
		j["kafka.partitioner"] = c.Kafka.Partitioner
	}
	return j
}

// differences describes how a run's job differs from the stored one.
func (j job) differences(stored job) string {
	both := maps.Clone(j)
	maps.Copy(both, stored)
	var found []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if j[key] != stored[key] {
			found = append(found, fmt.Sprintf("%s was %s, and is now %s", key, quoteSetting(stored[key]), quoteSetting(j[key])))
		}
	}
	return strings.Join(found, "; ")
}

func quoteSetting(value string) string {
	if value == "" {
		return "the default"
	}
	return strconv.Quote(value)
}

// checkBelongs keeps a second job from publishing nothing and reporting success.
func (r *replay) checkBelongs(s *state) error {
	const remedy = "For a new job choose another --name; to start this one over, run `binlog2kafka reset`"
	if !s.hasBegun() {
		return nil
	}
	if differences := jobOf(&r.Config).differences(s.Job); differences != "" {
		return config.Errorf("the checkpoint of pipeline %q belongs to another job: %s. %s", r.Config.Pipeline(), differences, remedy)
	}
	if slices.IndexFunc(r.files, func(f archive.File) bool { return f.Name == s.FirstFile }) > 0 {
		return config.Errorf("pipeline %q began at %s, so %s, which comes before it, would never be published. Leave the earlier files out. %s",
			r.Config.Pipeline(), s.FirstFile, r.files[0].Name, remedy)
	}
	return nil
}
