package exporter

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A partial is the transaction after the bookmark, when only its first records are published.
// It knows them by their count, so it holds only while the same changes make the same records.
type partial struct {
	format.Progress
	End archive.Bookmark `json:"end"`
	// Tables has the database and the name of each table that those records are of, unless HasOthers.
	Tables    [][2]string `json:"tables,omitzero"`
	HasOthers bool        `json:"has_others,omitempty"`
}

// mostPartialTables keeps the list quick to search, and the checkpoint small.
const mostPartialTables = 32

// note takes one more record.
func (p *partial) note(r *format.Record, end *archive.Bookmark) {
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
func (p *partial) restart(earlier *partial) {
	if p.Tables == nil {
		p.Tables = [][2]string{}
	}
	p.Tables, p.HasOthers = p.Tables[:0], false
	if earlier != nil {
		p.Tables, p.HasOthers = append(p.Tables, earlier.Tables...), earlier.HasOthers || earlier.isOfFirstRelease()
	}
}

func (p *partial) clone() *partial {
	c := *p
	c.Tables = slices.Clone(p.Tables)
	return &c
}

// hasOnly reports whether all the published records are known to be of tables that a filter selects.
func (p *partial) hasOnly(selects func(database, table string) bool) bool {
	return !p.HasOthers && !p.isOfFirstRelease() && !slices.ContainsFunc(p.Tables, func(name [2]string) bool { return !selects(name[0], name[1]) })
}

func (p *partial) isOfFirstRelease() bool { return p.Tables == nil }

// checkFirstReleasesPartial refuses to go on in a transaction whose records were counted in another way.
func (s *source) checkFirstReleasesPartial(t *txn.Transaction) error {
	leftOut := map[string][]string{"debezium": serverSchemas, "maxwell": {"mysql", "maxwell"}}[s.Config.Output.Format]
	return t.Each(func(change *txn.Change) error {
		if change.Table == nil {
			return nil
		}
		database, table := change.Table.Database, change.Table.Table
		why := s.ignores(database, table)
		wentOut := why != &noticeRDS && !slices.Contains(leftOut, database) && s.filter.Selects(database, table)
		if wentOut == s.selects(database, table) && !s.isCutOtherwise(change.Table) {
			return nil
		}
		end := Position{File: s.mark.after.File, Offset: s.mark.after.Offset}
		return config.Errorf("an earlier release has published part of the transaction at %s, and counted the records of %q in another way. "+
			"Finish it with that release and --stop-position %s, or skip its rest with `binlog2kafka reset --to %[3]s`",
			Position(t.Position), database+"."+table, end)
	})
}

// isCutOtherwise reports whether the first release hashed a column that Canal doesn't, and so cut the table's events at other rows.
func (s *source) isCutOtherwise(table *parser.TableMap) bool {
	plan, err := format.NewTable(table, filter.ColumnRules{}, s.format)
	return err == nil && slices.ContainsFunc(plan.Warnings, func(w format.Warning) bool { return w.Message == format.HashColumnInOtherCase })
}
