// Package overlap finds which records of a replay Debezium has sent already.
//
// A connector's stored offset lags its topics, and it may have been restarted
// past a hole. So a [Check] walks the replay's records and the ends of the
// topics side by side before anything is published. What it has [Found] is
// small, and is kept in the checkpoint.
package overlap

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A RecordID names a record of a replay: its transaction, and its number there.
type RecordID struct {
	txn.Position
	Record int64
}

func idOf(r *format.Record) RecordID { return RecordID{r.Transaction.Position, r.Progress.Changes} }

// MarshalText writes FILE:OFFSET/RECORD.
func (s RecordID) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s:%d/%d", s.File, s.Offset, s.Record), nil
}

// UnmarshalText reads what MarshalText writes.
func (s *RecordID) UnmarshalText(text []byte) error {
	colon := max(strings.LastIndexByte(string(text), ':'), 0)
	offset, record, _ := strings.Cut(strings.TrimPrefix(string(text[colon:]), ":"), "/")
	var errs [2]error
	s.File = string(text[:colon])
	s.Offset, errs[0] = strconv.ParseInt(offset, 10, 64)
	s.Record, errs[1] = strconv.ParseInt(record, 10, 64)
	return cmp.Or(errs[:]...)
}

// Found says where the topics differ from what the offset promises. It is a stored format, and never changes once made.
type Found struct {
	// Present has, by topic and partition, the first and last of each run of records that are there. Partition -1 is for those with no key.
	Present map[string]map[int32][][2]RecordID `json:"present,omitempty"`
	// Owed are the missing records of the row that the connector stopped in.
	Owed []RecordID `json:"owed,omitempty"`
	Last RecordID   `json:"last,omitzero"` // of them all
	// Newer has, by topic and partition, the Kafka offsets of records from after the
	// archive's end. Older ones will follow them, so a later check wouldn't find them.
	Newer map[string]map[int32][2]int64 `json:"newer,omitempty"`
}

// orNil returns nil if nothing is found.
func (f *Found) orNil() *Found {
	if f.Last == (RecordID{}) && len(f.Newer) == 0 {
		return nil
	}
	return f
}

// clone leaves out what each check finds anew.
func (f *Found) clone() *Found {
	c := &Found{Present: map[string]map[int32][][2]RecordID{}, Newer: map[string]map[int32][2]int64{}}
	if f == nil {
		return c
	}
	c.Owed, c.Last = slices.Clone(f.Owed), f.Last
	for topic, partitions := range f.Present {
		c.Present[topic] = map[int32][][2]RecordID{}
		for index, runs := range partitions {
			c.Present[topic][index] = slices.Clone(runs)
		}
	}
	return c
}

// A Skipper applies what was found to the records of a replay.
type Skipper struct {
	found        *Found
	compareFiles func(x, y string) int

	file  string
	order map[string]int // of other files against that one
}

// NewSkipper takes nil for nothing found.
func NewSkipper(found *Found, compareFiles func(x, y string) int) *Skipper {
	return &Skipper{found: found, compareFiles: compareFiles, order: map[string]int{}}
}

func (s *Skipper) compare(at, other RecordID) int {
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

// Left returns what was found, less what the replay has passed.
func (s *Skipper) Left() *Found { return s.found }

// Owes reports whether a record that the offset counts as sent is missing.
func (s *Skipper) Owes(r *format.Record) bool {
	return s.found != nil && slices.Contains(s.found.Owed, idOf(r))
}

// Has reports whether a record that has been routed is in its partition already.
func (s *Skipper) Has(r *format.Record) bool {
	if s.found == nil || s.found.Last == (RecordID{}) {
		return false
	}
	at := idOf(r)
	if s.compare(at, s.found.Last) > 0 {
		s.found = (&Found{Newer: s.found.Newer}).orNil()
		return false
	}
	runs, hasOwnRuns := s.found.Present[r.Topic][noKey]
	if !hasOwnRuns || !isKeyless(r) {
		runs = s.found.Present[r.Topic][r.Partition]
	}
	return slices.ContainsFunc(runs, func(run [2]RecordID) bool { return s.compare(at, run[0]) >= 0 && s.compare(at, run[1]) <= 0 })
}
