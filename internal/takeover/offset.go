package takeover

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Position is a place in a binlog as Debezium writes it, in an offset and in its history.
type Position struct {
	File string `json:"file"`
	// Pos is where a transaction opens if Event is set, and else where some event ends.
	Pos   int64  `json:"pos"`
	GTIDs string `json:"gtids,omitempty"`
	// Event and Row are how many events of the transaction, and then rows, are done with.
	Event int32 `json:"event,omitempty"`
	Row   int   `json:"row,omitempty"`

	Snapshot          flag `json:"snapshot,omitempty"`
	SnapshotCompleted flag `json:"snapshot_completed,omitempty"`
}

// A flag is a boolean in some versions, and a word such as INITIAL in others.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	*f = flag(!slices.Contains([]string{"false", `"false"`, "null"}, strings.ToLower(string(text))))
	return nil
}

func (p *Position) String() string {
	if p.Event == 0 {
		return fmt.Sprintf("%s:%d", p.File, p.Pos)
	}
	return fmt.Sprintf("%s:%d, event %d, row %d", p.File, p.Pos, p.Event, p.Row)
}

// Reaches reports whether a connector at this position has passed another. GTIDs decide if both have them, since those outlast a failover.
func (p *Position) Reaches(other *Position) bool {
	own, _ := parser.ParseGTIDSet(p.GTIDs) // a set that can't be read is as none
	others, _ := parser.ParseGTIDSet(other.GTIDs)
	if !own.IsEmpty() && !others.IsEmpty() {
		return own.ReachesAll(&others)
	}
	return cmp.Or(cmp.Compare(archive.Number(p.File), archive.Number(other.File)), cmp.Compare(p.Pos, other.Pos)) >= 0
}

// IsPast reports whether a connector at this position has sent any of what follows another, which is between two transactions.
func (p *Position) IsPast(other *Position) bool {
	return !other.Reaches(p) || p.Event > 0 && p.Reaches(other)
}

// An Offset is where a connector stopped.
type Offset struct {
	Position
	Prefix   string // its topic.prefix
	Executed parser.GTIDSet
	// Incremental is true if an incremental snapshot was under way.
	Incremental bool
	// Stored is all of it, as the connector has it.
	Stored json.RawMessage

	at config.Position // by the archive's name for the file
	// byGTID is true if the archive's files and offsets may not be the connector's.
	byGTID bool
}

type sourcePartition struct {
	Server string `json:"server"`
}

type offsets[T any] struct {
	Offsets []partitionOffset[T] `json:"offsets"`
}

type partitionOffset[T any] struct {
	Partition sourcePartition `json:"partition"`
	Offset    T               `json:"offset"`
}

const fetchOffset = "Save what `curl CONNECT/connectors/NAME/offsets` prints"

// ReadOffset returns the one that the settings start at, or nil.
func ReadOffset(ctx context.Context, store storage.Store, settings *config.Config) (*Offset, error) {
	path := settings.Source.Start.DebeziumOffset
	if path == "" {
		return nil, nil
	}
	if settings.Output.Format != "debezium" {
		return nil, config.Errorf("--debezium-offset can point inside a transaction, so it needs --format debezium")
	}
	text, err := storage.ReadText(ctx, store, path)
	if err != nil {
		return nil, config.Errorf("source.start.debezium_offset: %w", err)
	}
	o, err := ParseOffset(text, settings.Kafka.Topic)
	if err != nil {
		return nil, config.Errorf("the offset in %s: %w", path, err)
	}
	return o, nil
}

// ParseOffset reads what Kafka Connect's offsets endpoint returns. prefix, if given, must be the connector's.
func ParseOffset(text []byte, prefix string) (*Offset, error) {
	var stored offsets[json.RawMessage]
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("it is not the JSON of a connector's offsets: %w. %s", err, fetchOffset)
	}
	byPrefix := map[string]json.RawMessage{}
	for _, entry := range stored.Offsets {
		byPrefix[entry.Partition.Server] = entry.Offset
		if prefix == "" && len(stored.Offsets) == 1 {
			prefix = entry.Partition.Server
		}
	}
	switch {
	case len(byPrefix) == 0:
		return nil, errors.New(`it has no "offsets". ` + fetchOffset)
	case byPrefix[prefix] == nil:
		return nil, fmt.Errorf("it is for the topic.prefix %q. Give that as --topic",
			strings.Join(slices.Sorted(maps.Keys(byPrefix)), `" or "`))
	}
	o := &Offset{Prefix: prefix, Stored: byPrefix[prefix], Incremental: bytes.Contains(byPrefix[prefix], []byte(`"incremental_snapshot_collections"`))}
	switch err := json.Unmarshal(byPrefix[prefix], &o.Position); {
	case err != nil:
		return nil, fmt.Errorf("its offset can't be read: %w. %s", err, fetchOffset)
	case o.File == "" || o.Pos <= 0 || o.Event < 0 || o.Row < 0:
		return nil, errors.New(`its offset has no "file" and "pos" in a binlog, so it is not that of Debezium's MySQL connector`)
	}
	var err error
	o.Executed, err = parser.ParseGTIDSet(o.GTIDs)
	if err != nil {
		return nil, fmt.Errorf(`its "gtids" can't be read: %w`, err)
	} else if o.IsInSnapshot() {
		return o, ErrInSnapshot
	}
	return o, nil
}

// ErrInSnapshot comes with an offset that no replay can go on from.
var ErrInSnapshot = errors.New("the connector stopped inside its snapshot, and no binlog has the rest of that. Let it take the snapshot again")

// IsInSnapshot is false for an incremental one.
func (o *Offset) IsInSnapshot() bool {
	return bool(o.Snapshot && !o.SnapshotCompleted) && !o.Incremental
}

// Text returns the offset as a job names it, or "" for none.
func (o *Offset) Text() string {
	if o == nil {
		return ""
	}
	return o.String()
}
