package format

import "time"

// ReadBack says how a format's records are held against another writer's. Each field may be zero.
type ReadBack struct {
	// Split shows a record as one for each of its rows, with only what every writer has alike. It returns the buffer that it has used.
	Split func(buffer, key, value []byte, show func(key, value []byte)) []byte
	// SourceFields are paths in a value, such as source.file, or headers, such as header.op. SourceOf is given what a record has there.
	SourceFields []string
	// SourceOf writes over the source of an earlier record, whose strings it may keep.
	SourceOf func(fields [][]byte, s *Source)
	// RowFields returns the fields of a table's values that have its row, or nil if that is not known.
	RowFields func(*Table) []string
	// WithRowOf returns the value of a blank row's delete, with the row of an earlier record in place of that. It is false if that can't be done.
	WithRowOf func(blank *Record, earlier *Earlier) (value []byte, isDone bool, err error)
	// IsUnsteady reports whether a field, such as source.thread, can differ between two tries at one record. The time of writing always does.
	IsUnsteady func(path, value string) bool
	// IsOfWriter reports whether a header says nothing of the change, and RunHeader changes each time that a writer starts.
	IsOfWriter func(header string) bool
	RunHeader  string
	Leap       *Leap
}

// An Earlier is a record that was read back, and one of its rows.
type Earlier struct {
	Value  []byte
	Header func(name string) []byte
	Row    int
}

// A Leap says that where an object's members begin with some text, only some that have no source field lie before the first of another text.
type Leap struct {
	From, To []byte
	Over     []string
}

// A Source is what a record that was read back says of where it is from.
type Source struct {
	// IsPlaced is true if the fields below tell its change from others.
	IsPlaced bool
	File     string
	Pos      int64
	GTID     string
	ServerID uint32
	Time     time.Time
	XID      int64 // of a record that has no position

	Database, Table string
	Row             int
	Op              byte // as in an [Origin]

	IsSnapshot, IsDelete bool
	// IsAside is true for what only the format's own tool writes, such as a statement with a password.
	IsAside bool
}

// HasPosition is false for one that has only a time.
func (s *Source) HasPosition() bool { return s.File != "" || s.GTID != "" }

// Fields are a tree of those of a value that are not simply hashed. A tree never changes.
type Fields interface {
	// Inner returns nil for one that is simply hashed. A slot, from 1 on, is where its JSON is wanted.
	Inner(name string) (inner Fields, slot int, isLeftOut bool)
}
