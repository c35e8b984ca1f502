package checkpoint

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Snapshot is how far a job has got in the dump that it begins with. Meanwhile the state's bookmark stays at the dump's moment.
// States share it, so it never changes.
type Snapshot struct {
	Sum   uint32 `json:"sum"` // which tells the dump from another
	Bytes int64  `json:"bytes"`
	// Content is a sum of all its bytes, or zero if that wasn't taken.
	Content uint32 `json:"content,omitempty"`
	// Origin, GTIDs and Seconds are the dump's moment, as far as that is known.
	Origin  config.Position `json:"origin,omitzero"`
	GTIDs   parser.GTIDSet  `json:"gtids,omitzero"`
	Seconds int64           `json:"seconds"`

	Place  *DumpPlace `json:"place,omitempty"` // nil before the first row, and after the last
	IsDone bool       `json:"done,omitempty"`
}

// A DumpPlace is the end of a row.
type DumpPlace struct {
	config.Position
	Section   *Section `json:"section"`
	DoneBytes int64    `json:"done_bytes"`
}

// A Section is what it takes to read on from a row.
type Section struct {
	Database string   `json:"database"`
	Table    string   `json:"table"`
	Columns  []string `json:"columns,omitempty"` // nil for all
	Charset  string   `json:"charset,omitempty"`
	Zone     string   `json:"zone,omitempty"`
	// NoEscapes says that a backslash is a character like any other.
	NoEscapes bool `json:"no_escapes,omitempty"`
	// Encodings is nil for rows in SQL. For those of MySQL Shell it has the function that decodes each column, or "".
	Encodings []string `json:"encodings,omitempty"`
}

// Equal reports whether the rows of two are read alike.
func (s *Section) Equal(other *Section) bool {
	return s.Database == other.Database && s.Table == other.Table && s.Charset == other.Charset && s.Zone == other.Zone && s.NoEscapes == other.NoEscapes &&
		slices.Equal(s.Columns, other.Columns) && slices.Equal(s.Encodings, other.Encodings)
}

// After returns the snapshot after a place, or for nil after its end.
func (s *Snapshot) After(place *DumpPlace) *Snapshot {
	later := *s
	later.Place, later.IsDone = place, place == nil
	return &later
}

// IsUnfinished is false for nil.
func (s *Snapshot) IsUnfinished() bool { return s != nil && !s.IsDone }

// DoneBytes returns how much of the dump's files, as they are stored, has been read. It is zero for nil.
func (s *Snapshot) DoneBytes() int64 {
	switch {
	case s != nil && s.IsDone:
		return s.Bytes
	case s != nil && s.Place != nil:
		return s.Place.DoneBytes
	}
	return 0
}

// WithDump returns the state before a dump's first row.
func (s State) WithDump(start Snapshot, definitions *schema.Catalog, history []DDL) State {
	s = s.Redefined(definitions)
	s.Snapshot, s.DDL, s.Executed = &start, history, start.GTIDs
	return s
}

// InLogAt returns a snapshot's state with the place in the log that has been found for it.
func (s State) InLogAt(found *State, firstFile string) State {
	s.After, s.History, s.Undecided, s.Started, s.FirstFile = found.After, found.History, found.Undecided, true, firstFile
	return s.Redefined(s.Catalog)
}

// InDump is the file in the position of a [DDL] that is one of a dump's definitions.
const InDump = "the dump"
