package format

import (
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Progress says how much of a transaction has been cut into records.
type Progress struct {
	Parts   int   `json:"parts"`
	Changes int64 `json:"changes"`
}

// A Record is one message, or only marks the end of a transaction. It is valid during the call that receives it.
type Record struct {
	Key, Value []byte
	Tombstone  bool // it is a message though it has no value
	Headers    []Header

	Topic     string // empty in the transaction format, until it is routed
	Spread    Spread
	Partition int32 // once it is routed

	Transaction   *txn.Header
	Piece         int      // its number in the unit
	Last          bool     // the transaction ends here
	Progress      Progress // with this record
	Counts        []Count
	LargestChange int // in bytes

	Standing Standing
	Origin   Origin
}

// IsMessage reports whether there is anything to publish.
func (r *Record) IsMessage() bool { return r.Value != nil || r.Tombstone }

// A Header is one of a record's headers.
type Header struct {
	Name  string
	Value []byte
}

// A Spread says how a dialect chooses a record's partition.
type Spread struct {
	ByKey bool  // with Java's murmur2
	Hash  int32 // or else by the size of this one's remainder
	Among int32 // the first partitions that a hash goes to; zero for all
}

// Standing says whether a dialect's record is in its topic already.
type Standing uint8

// The standings.
const (
	Due      Standing = iota
	Resumed           // an earlier run published it
	Sent              // a connector did, by its offset
	Doubtful          // it is of the row that a connector stopped at
)

// An Origin tells one of Debezium's records from the others of its topic.
type Origin struct {
	Change *txn.Change // nil for the records that frame a transaction
	Table  *Table
	Row    int
	Op     byte // as in the envelope, or one of those below
}

// The records that have no op of their own.
const (
	OpTombstone = 'T'
	OpBegin     = 'B'
	OpEnd       = 'E'
)
