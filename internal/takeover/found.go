package takeover

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// found says where the topics differ from what the offset promises. It is a stored format, and never changes once made.
type found struct {
	// Present has, by topic and partition, the first and last of each run of records that are there.
	Present map[string]map[int32][][2]compare.RecordID `json:"present,omitempty"`
	// Owed are the records of the row that the connector stopped in that may be missing.
	Owed []compare.RecordID `json:"owed,omitempty"`
	Last compare.RecordID   `json:"last,omitzero"` // of them all
	// Newer has, by topic and partition, the Kafka offsets of records from after the
	// archive's end. Older ones will follow them, so a later check wouldn't find them.
	Newer     map[string]map[int32][2]int64 `json:"newer,omitempty"`
	Overtaken bool                          `json:"-"` // the state has it
}

func foundIn(s *checkpoint.State) (f *found, err error) {
	if s.Overlap != nil && json.Unmarshal(s.Overlap, &f) != nil {
		err = config.Errorf("the checkpoint can't be read. Choose another --name, or run `binlog2kafka reset`")
	}
	return f, err
}

// orNil returns nil if nothing is found.
func (f *found) orNil() *found {
	if f == nil || f.Last == (compare.RecordID{}) && len(f.Newer) == 0 {
		return nil
	}
	return f
}

func (f *found) clone() *found {
	f = cmp.Or(f, new(found))
	return &found{Present: cloneAll(f.Present), Owed: slices.Clone(f.Owed), Last: f.Last, Newer: cloneAll(f.Newer)}
}

func cloneAll[T any](byTopic map[string]map[int32]T) map[string]map[int32]T {
	all := map[string]map[int32]T{}
	for topic, byIndex := range byTopic {
		all[topic] = maps.Clone(byIndex)
	}
	return all
}

func put[T any](byTopic map[string]map[int32]T, p kafka.Partition, value T) {
	if byTopic[p.Topic] == nil {
		byTopic[p.Topic] = map[int32]T{}
	}
	byTopic[p.Topic][p.Index] = value
}

func (f *found) reach(id compare.RecordID, order *skipper) {
	if f.Last == (compare.RecordID{}) || order.compare(id, f.Last) > 0 {
		f.Last = id
	}
}

func (f *found) owe(id compare.RecordID, order *skipper) {
	if f.reach(id, order); !slices.Contains(f.Owed, id) {
		f.Owed = append(f.Owed, id)
	}
}

// add lists the records with no key even if none is there, or they would go by the runs of the partition that they are given.
func (f *found) add(p kafka.Partition, runs [][2]compare.RecordID, order *skipper) {
	if len(runs) > 0 {
		f.reach(runs[len(runs)-1][1], order)
	}
	if len(runs) > 0 || p.Index == compare.AnyPartition {
		put(f.Present, p, slices.Concat(f.Present[p.Topic][p.Index], runs))
	}
}

// noteNewer takes the offsets after the first and the last of a partition's records from after the archive's end, or zeros.
func (f *found) noteNewer(p kafka.Partition, later [2]int64, getsOlder bool) {
	if later[1] > 0 && (getsOlder || f.Newer[p.Topic][p.Index][1] > 0) {
		put(f.Newer, p, [2]int64{later[0] - 1, later[1]})
	} else if delete(f.Newer[p.Topic], p.Index); len(f.Newer[p.Topic]) == 0 {
		delete(f.Newer, p.Topic)
	}
}

// A skipper applies what was found to the records of a replay.
type skipper struct {
	found        *found // nil for nothing
	compareFiles func(x, y string) int

	file  string
	order map[string]int // of other files against that one
}

func newSkipper(f *found, compareFiles func(x, y string) int) *skipper {
	return &skipper{found: f.orNil(), compareFiles: compareFiles, order: map[string]int{}}
}

func (s *skipper) compare(at, other compare.RecordID) int {
	if at.File != s.file {
		s.file = at.File
		clear(s.order)
	}
	order, known := s.order[other.File]
	if !known {
		order = s.compareFiles(at.File, other.File)
		s.order[other.File] = order
	}
	return cmp.Or(order, cmp.Compare(at.Offset, other.Offset), cmp.Compare(at.Record, other.Record))
}

// owes reports whether a record that the offset counts as sent may be missing.
func (s *skipper) owes(at compare.RecordID) bool {
	return s.found != nil && slices.Contains(s.found.Owed, at)
}

func (s *skipper) has(at compare.RecordID, in kafka.Partition) bool {
	return s.found != nil && slices.ContainsFunc(s.found.Present[in.Topic][in.Index], func(run [2]compare.RecordID) bool {
		return s.compare(at, run[0]) >= 0 && s.compare(at, run[1]) <= 0
	})
}

// skips reports whether a record that has been routed is in its topic already. It forgets what the replay has passed.
func (s *skipper) skips(r *format.Record) bool {
	if s.found == nil || s.found.Last == (compare.RecordID{}) {
		return false
	}
	at, in := compare.IDOf(r), kafka.Partition{Topic: r.Topic, Index: r.Partition}
	if s.compare(at, s.found.Last) > 0 {
		s.found = (&found{Newer: s.found.Newer}).orNil()
		return false
	}
	if _, isListed := s.found.Present[r.Topic][compare.AnyPartition]; isListed && r.Key == nil && !r.Spread.IsPartition {
		in.Index = compare.AnyPartition
	}
	return s.has(at, in)
}
