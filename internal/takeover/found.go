package takeover

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// found says where the topics differ from what the offset promises. It is a stored format.
type found struct {
	// Present has, by topic and partition, the first and last of each run of records that are there.
	Present byPartition[[][2]compare.RecordID] `json:"present,omitempty"`
	// Owed are the records of the row that the connector stopped in that may be missing.
	Owed []compare.RecordID `json:"owed,omitempty"`
	Last compare.RecordID   `json:"last,omitzero"` // of them all
	// Newer has, by topic and partition, the Kafka offsets of records from after the
	// archive's end. Older ones will follow them, so a later check wouldn't find them.
	Newer byPartition[[2]int64] `json:"newer,omitempty"`

	compareFiles func(x, y string) int
}

type byPartition[T any] map[string]map[int32]T

func (all byPartition[T]) put(p kafka.Partition, value T) {
	if all[p.Topic] == nil {
		all[p.Topic] = map[int32]T{}
	}
	all[p.Topic][p.Index] = value
}

// decodeFound takes nil for nothing found.
func decodeFound(stored json.RawMessage, compareFiles func(x, y string) int) (*found, error) {
	f := &found{Present: byPartition[[][2]compare.RecordID]{}, Newer: byPartition[[2]int64]{}, compareFiles: compareFiles}
	if stored != nil && json.Unmarshal(stored, f) != nil {
		return nil, config.Errorf("the checkpoint can't be read. Choose another --name, or run `binlog2kafka reset`")
	}
	return f, nil
}

// encode returns nil if nothing is found.
func (f *found) encode() (stored json.RawMessage) {
	if f.Last != (compare.RecordID{}) || len(f.Newer) > 0 {
		stored = jsontext.Write(f)
	}
	return stored
}

func (f *found) compare(a, b compare.RecordID) int {
	if a.File != b.File {
		return f.compareFiles(a.File, b.File)
	}
	return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Record, b.Record))
}

func (f *found) reach(id compare.RecordID) {
	if f.Last == (compare.RecordID{}) || f.compare(id, f.Last) > 0 {
		f.Last = id
	}
}

// add lists the records with no key even if none is there, or they would go by the runs of the partition that they are given.
func (f *found) add(p kafka.Partition, runs [][2]compare.RecordID) {
	if len(runs) > 0 {
		f.reach(runs[len(runs)-1][1])
	}
	if len(runs) > 0 || p.Index == compare.AnyPartition {
		f.Present.put(p, append(f.Present[p.Topic][p.Index], runs...))
	}
}

// noteNewer takes the offsets after the first and the last of a partition's records from after the archive's end, or zeros.
func (f *found) noteNewer(p kafka.Partition, later [2]int64, getsOlder bool) {
	if later[1] > 0 && (getsOlder || f.Newer[p.Topic][p.Index][1] > 0) {
		f.Newer.put(p, [2]int64{later[0] - 1, later[1]})
	} else if delete(f.Newer[p.Topic], p.Index); len(f.Newer[p.Topic]) == 0 {
		delete(f.Newer, p.Topic)
	}
}

func (f *found) has(at compare.RecordID, in kafka.Partition) bool {
	return slices.ContainsFunc(f.Present[in.Topic][in.Index], func(run [2]compare.RecordID) bool {
		return f.compare(at, run[0]) >= 0 && f.compare(at, run[1]) <= 0
	})
}

// skips reports whether a record that has been routed is in its topic already. It forgets what the replay has passed.
func (f *found) skips(r *format.Record) bool {
	at, in := compare.IDOf(r), kafka.Partition{Topic: r.Topic, Index: r.Partition}
	if f.Last == (compare.RecordID{}) || f.compare(at, f.Last) > 0 {
		f.Present, f.Owed, f.Last = nil, nil, compare.RecordID{}
		return false
	}
	if _, isListed := f.Present[r.Topic][compare.AnyPartition]; isListed && r.Key == nil && !r.Spread.IsPartition {
		in.Index = compare.AnyPartition
	}
	return f.has(at, in)
}
