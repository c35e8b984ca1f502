// Package compare holds the records that a log makes against those that Kafka has, and says what has become of each.
//
//	log   -> Add -> hashes, sorted by key -+
//	                                       +-> one key at a time -> verdicts, sorted as the log is
//	Kafka -> read -> hashes, sorted by key -+
//
// A record that says where in the log it is from is matched by that. Any other is matched by its key and content, in its key's order,
// and its time is evidence too. Where that leaves a doubt about a [Writer], the keys are matched again with what all of them have shown.
// Only hashes are kept, and past a budget those go to disk.
package compare

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Class says what has become of a change, or what a record is that stands for none.
type Class uint8

// The classes of changes.
const (
	Present    Class = iota + 1
	Differs          // a record has its position, and other content, another key or another partition
	Superseded       // it is not there, and a later record has its key
	Expired          // it lies before what retention has left
	Missing          // it is not there, and every record with its key is older
	Uncertain
)

// The classes of records.
const (
	Repeated   Class = iota + Uncertain + 1
	Unexpected       // it lies in the range, and the log has no such change
	Snapshot         // it has a row as that was at some place in the range
	Earlier          // than the range; a change can be that too
	Later
	Ghost // it leaves its key with a row that a dump lacks
)

// The classes of a dump's rows that the topics lack.
const (
	Stale       Class = iota + Ghost + 1 // its key's last record has another row
	NotInTopic                           // its key has no record, or was deleted
	Unpublished                          // its key has no record, and may never have had one or have lost it to retention
)

// AnyPartition stands for that of a record with no key, which a producer puts on any.
const AnyPartition = -1

// A Verdict is on one of the log's records.
type Verdict struct {
	Class     Class
	ID        RecordID
	Partition kafka.Partition
	Place     Place
	// Record is the one that is present or differs.
	Record Address

	IsClaimed bool // as it was added
	IsXA      bool
	IsPlaced  bool // it says where in the log it is from
	// IsProved is true if a position shows which record it is, or a run of records that can't be of other changes.
	IsProved bool
	// IsOverwritten is true if it is present, and an older record that came again has left its key with an old value.
	IsOverwritten bool
	// IsPassedOver is true if it is missing, and its partition has a later change.
	IsPassedOver bool
	// MayBeGone is true for a dump's row whose key may have had a later delete, which has left no trace.
	MayBeGone bool
	// Token is among those of [Comparison.Since] if a record has come that takes its place.
	Token uint64
	// By is what has superseded it: Snapshot, Later for any later change, or Expired for compaction.
	// It is Present for an Earlier one that is, and Snapshot for a present one whose record may be a snapshot's row.
	By Class
}

// A Stray is a record that stands for none of the log's, or for one a second time.
type Stray struct {
	Class Class
	Address
	Written time.Time
	HasKey  bool
	// Place is where it says that it is from, if IsPlaced.
	Place    Place
	IsPlaced bool
	// IsStreamed is true if it can't be a snapshot's row, and IsUnclaimed if it repeats a change that is not claimed.
	IsStreamed, IsUnclaimed bool
	Part                    int    // which of its record's rows it is
	Token                   uint64 // as in a [Verdict]
}

// An Address is where a record is in Kafka.
type Address struct {
	kafka.Partition
	Offset int64
}

// A RecordID names one of the log's records: its transaction, and its number there. Checkpoints store its text.
type RecordID struct {
	txn.Position
	Record int64
}

// IDOf returns a record's.
func IDOf(r *format.Record) RecordID { return RecordID{r.Transaction.Position, r.Progress.Changes} }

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
