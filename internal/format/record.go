package format

import (
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Progress says how much of a transaction has been cut into records. Checkpoints store it.
type Progress struct {
	Parts   int   `json:"parts"`
	Changes int64 `json:"changes"`
}

// A Record is one message, or only marks the end of a transaction. It is valid during the call that receives it.
type Record struct {
	Key, Value []byte
	Tombstone  bool // it is a message though it has no value
	// Headers are its own. They come before the Constant ones, which are a list that never changes.
	Headers, Constant []Header

	Topic     string
	Spread    Spread
	Partition int32 // once it is routed
	Millis    int64 // its timestamp, if the format gives it one

	Transaction   *txn.Header
	Piece         int      // its number in the unit
	Last          bool     // the transaction ends here
	Resumed       bool     // an earlier run has published it
	Progress      Progress // with this record
	Counts        []Count
	LargestChange int // in bytes
	Origin        Origin
}

// IsMessage reports whether there is anything to publish.
func (r *Record) IsMessage() bool { return r.Value != nil || r.Tombstone }

// A Header is one of a record's headers.
type Header struct {
	Name  string
	Value []byte
}

// A Spread says how to choose a record's partition.
type Spread struct {
	KeyBytes int32 // unless zero, by Java's murmur2 of so much of the key
	Hash     int32 // or else by the size of this one's remainder
	Among    int32 // the first partitions that a hash goes to; zero for all
	// IsPartition is true if the hash is the partition's own number.
	IsPartition bool
}

// An Origin is the row that a record was made of, in a format that says so.
type Origin struct {
	Change *txn.Change // nil for a record that frames a transaction
	Table  *Table
	Row    int
	Op     byte // the format's own letter for the kind of record
	// IsEvent is true if a later record with its key doesn't take its place, as in an outbox's topic.
	IsEvent bool
}

// A Count is a run of changes of one kind.
type Count struct {
	Table   *Table    // nil for a statement
	Op      parser.Op // of rows
	DML     bool      // of a statement
	Omitted bool      // the rows lack values that were too large
	Altered bool      // they have values that the format has no exact form for
	N       int
}

// addCount counts one change, in the last run if that is of its kind and not before from.
func addCount(counts []Count, from int, kind Count) []Count {
	if n := len(counts); n > from {
		kind.N = counts[n-1].N
		if counts[n-1] == kind {
			counts[n-1].N++
			return counts
		}
	}
	kind.N = 1
	return append(counts, kind)
}
