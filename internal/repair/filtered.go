package repair

import (
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A filterCheck finds the tables that a tool's own filter seems to leave out, which a repair must not publish.
// Those have no record, and changes at a time when the tool was at work.
type filterCheck struct {
	lack *audit.Lack // nil if the settings say which tables count
	// holes are the report's that the reading has not passed, and unseen the tables with no record that the first of those has.
	holes    []*audit.Hole
	unseen   []string
	isOutage bool // it has others too
	suspects map[string]bool
	reaches  func(a, b config.Position) bool
}

func newFilterCheck(m *mender) *filterCheck {
	if m.setup.Connector != nil || len(m.setup.Config.Filter.Include) > 0 {
		return new(filterCheck)
	}
	return &filterCheck{lack: m.lack, holes: m.lack.Report.Holes, suspects: map[string]bool{}, reaches: m.formats.Log.Reaches}
}

func (c *filterCheck) see(r *format.Record, isSent bool) {
	if c.lack == nil || r.Origin.Table == nil || r.Origin.Change.Statement != nil || r.Transaction.Snapshot != nil {
		return
	}
	at := config.Position(r.Transaction.Position)
	for len(c.holes) > 0 && !c.reaches(c.holes[0].Last.Position, at) {
		c.endHole()
		c.holes = c.holes[1:]
	}
	switch table := r.Origin.Table; {
	case c.lack.HasRecordsOf(table.Map):
		c.isOutage = c.isOutage || isSent
	case isSent && !slices.Contains(c.unseen, table.Name):
		c.unseen = append(c.unseen, table.Name)
	}
}

func (c *filterCheck) endHole() {
	for i := 0; i < len(c.unseen) && !c.isOutage; i++ {
		c.suspects[c.unseen[i]] = true
	}
	c.unseen, c.isOutage = nil, false
}

func (c *filterCheck) refusal() error {
	if c.endHole(); len(c.suspects) == 0 {
		return nil
	}
	return config.Errorf("the topics have no record of %s, though their writer was at work, so its filter may leave that out. "+
		"Give the same filter as --exclude or --include; to send every table, pass --include '*.*'", strings.Join(slices.Sorted(maps.Keys(c.suspects)), ", "))
}
