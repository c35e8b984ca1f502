package audit

import (
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A Report says what an audit has found. Scripts depend on its names.
type Report struct {
	// Connector and State are empty unless Kafka Connect says them. Offset is the connector's, or the pipeline's checkpoint.
	Connector string `json:"connector,omitempty"`
	State     string `json:"state,omitempty"`
	Offset    string `json:"offset,omitempty"`
	Range     Range  `json:"range"`
	// Dump is where the one was taken that the topics were held against.
	Dump config.Position `json:"dump,omitzero"`

	Counts
	Findings     int64         `json:"findings"`
	SupersededBy Causes        `json:"superseded_by"`
	Topics       []TopicCounts `json:"topics"`
	// Holes and Samples have the first of each, and MoreHoles counts the others.
	Holes     []*Hole  `json:"holes"`
	MoreHoles int64    `json:"more_holes"`
	Samples   []Sample `json:"samples"`

	// FirstUnsent is the oldest change past the range that the topics lack.
	FirstUnsent Point    `json:"first_unsent,omitzero"`
	Cautions    []string `json:"cautions"`
	Remedies    []string `json:"remedies"`

	isMendable bool // by a repair with the same settings
}

// A Point is a place in the log, and when the transaction there was committed.
type Point struct {
	config.Position
	Time time.Time `json:"time,omitzero"`
}

// A Range is what was checked. Its points are zero if that is nothing.
type Range struct {
	From Point `json:"from,omitzero"`
	To   Point `json:"to,omitzero"`
	// Begins and Ends say why there.
	Begins string `json:"begins"`
	Ends   string `json:"ends"`
}

// Counts are of changes and records, by their class.
type Counts struct {
	Present    int64 `json:"present"`
	Superseded int64 `json:"superseded"`
	Expired    int64 `json:"expired"`
	Repeated   int64 `json:"repeated"`
	Missing    int64 `json:"missing"`
	Differs    int64 `json:"differs"`
	Unexpected int64 `json:"unexpected"`
	Uncertain  int64 `json:"uncertain"`
	// Overwritten are those of the present ones whose key an older record has left with an old value.
	Overwritten int64 `json:"overwritten"`

	Ghost  int64 `json:"ghost"`
	Stale  int64 `json:"stale"`
	Absent int64 `json:"absent"`
	// Explained are those of the absent ones that are no finding.
	Explained int64 `json:"absent_explained"`

	// Earlier changes lie before the range, and Unsent ones past it.
	Earlier int64 `json:"earlier"`
	Unsent  int64 `json:"unsent"`
}

// The names of the classes.
const (
	Present     = "present"
	Superseded  = "superseded"
	Expired     = "expired"
	Repeated    = "repeated"
	Missing     = "missing"
	Differs     = "differs"
	Unexpected  = "unexpected"
	Uncertain   = "uncertain"
	Overwritten = "overwritten"
	Ghost       = "ghost"
	Stale       = "stale"
	Absent      = "absent"
)

// A Count is that of one class.
type Count struct {
	Class string
	N     *int64
}

// Classes returns those of the range.
func (c *Counts) Classes() []Count {
	return []Count{
		{Present, &c.Present}, {Superseded, &c.Superseded}, {Expired, &c.Expired}, {Repeated, &c.Repeated}, {Missing, &c.Missing},
		{Differs, &c.Differs}, {Unexpected, &c.Unexpected}, {Uncertain, &c.Uncertain}, {Overwritten, &c.Overwritten},
		{Ghost, &c.Ghost}, {Stale, &c.Stale}, {Absent, &c.Absent},
	}
}

// Found returns how many are findings.
func (c *Counts) Found() int64 {
	return c.Missing + c.Differs + c.Unexpected + c.Uncertain + c.Overwritten + c.Ghost + c.Stale + c.Absent - c.Explained
}

func (c *Counts) add(more *Counts) {
	own := c.Classes()
	for i, count := range more.Classes() {
		*own[i].N += *count.N
	}
	c.Explained, c.Earlier, c.Unsent = c.Explained+more.Explained, c.Earlier+more.Earlier, c.Unsent+more.Unsent
}

// Causes count superseded changes by what has taken their place.
type Causes struct {
	Compaction  int64 `json:"compaction"`
	Snapshot    int64 `json:"snapshot"`
	LaterChange int64 `json:"later_change"`
}

// TopicCounts are those of one topic.
type TopicCounts struct {
	Topic  string `json:"topic"`
	Exists bool   `json:"exists"`
	Counts
}

// A Hole is a run of changes that the topics never got, from the transaction of its first to that of its last.
type Hole struct {
	First      Point    `json:"first"`
	Last       Point    `json:"last"`
	Missing    int64    `json:"missing"`
	Uncertain  int64    `json:"uncertain"`
	Superseded int64    `json:"superseded"`
	Topics     []string `json:"topics"`
}

// A Sample is one finding that is in no hole.
type Sample struct {
	Class     string `json:"class"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Offset is that of its record, or nil if it has none. At is its place in the log or the dump, if it has one.
	Offset *int64 `json:"offset"`
	At     Point  `json:"at,omitzero"`
}
