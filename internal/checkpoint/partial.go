package checkpoint

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Partial is the transaction after the bookmark, when only its first records are published.
// It knows them by their count, so it holds only while the same changes make the same records.
type Partial struct {
	format.Progress
	End archive.Bookmark `json:"end"`
	// Tables has the database and the name of each table that those records are of, unless HasOthers.
	Tables    [][2]string `json:"tables,omitzero"`
	HasOthers bool        `json:"has_others,omitempty"`

	earlier Job // if the first release has counted its records
}

// mostPartialTables keeps the list quick to search, and the checkpoint small.
const mostPartialTables = 32

// note takes one more record.
func (p *Partial) note(r *format.Record, end *archive.Bookmark) {
	p.Progress, p.End = r.Progress, *end
	for i := range r.Counts {
		table := r.Counts[i].Table
		switch {
		case p.HasOthers:
			return
		case table == nil || len(p.Tables) == mostPartialTables:
			p.HasOthers = true
		case !slices.Contains(p.Tables, [2]string{table.Map.Database, table.Map.Table}):
			p.Tables = append(p.Tables, [2]string{table.Map.Database, table.Map.Table})
		}
	}
}

// restart begins another transaction, or takes up an earlier run's. It keeps its memory.
func (p *Partial) restart(earlier *Partial) {
	if p.Tables == nil {
		p.Tables = [][2]string{}
	}
	p.Tables, p.HasOthers = p.Tables[:0], false
	if earlier != nil {
		p.Tables, p.HasOthers = append(p.Tables, earlier.Tables...), earlier.HasOthers
	}
}

// hasOnly reports whether all the published records are known to be of tables that a filter selects.
func (p *Partial) hasOnly(selects func(database, table string) bool) bool {
	isLeftOut := func(name [2]string) bool { return !selects(name[0], name[1]) }
	return !p.HasOthers && !slices.ContainsFunc(p.Tables, isLeftOut)
}
