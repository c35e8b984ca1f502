package checkpoint

import (
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// migrate takes up a state of the first release, whose partial transaction lists no tables, and whose formats made some records otherwise.
func (s *State) migrate() {
	if p := s.Partial; p != nil && p.Tables == nil {
		p.HasOthers, p.earlier = true, s.Job
	}
}

// Check refuses to go on in the transaction if its records would now be counted in another way.
func (p *Partial) Check(t *txn.Transaction, f *filter.Filter) error {
	if p.earlier == nil {
		return nil
	}
	leftOut := map[string][]string{"debezium": filter.ServerSchemas, "maxwell": {"mysql", "maxwell"}}[p.earlier["output.format"]]
	return t.Each(func(change *txn.Change) error {
		table := change.Table
		if table == nil {
			return nil
		}
		wentOut := f.Ignores(table.Database, table.Table) != filter.Housekeeping && f.Chooses(table.Database, table.Table) &&
			!slices.Contains(leftOut, table.Database)
		if wentOut == f.Selects(table.Database, table.Table) && (!wentOut || !slices.ContainsFunc(table.Unpacked().Columns, p.wasHashed)) {
			return nil
		}
		return config.Errorf("an earlier release has published part of the transaction at %s, and counted the records of %q in another way. "+
			"Finish it with that release and --stop-position %s, or skip its rest with `binlog2kafka reset --to %[3]s`",
			config.Position(t.Position), table.Database+"."+table.Table, PositionAfter(&p.End))
	})
}

// wasHashed reports whether Canal's rules name a column only in another case. That then chose a row's partition, and so its message.
func (p *Partial) wasHashed(column parser.Column) bool {
	named := strings.FieldsFunc(p.earlier["output.canal.partition_hash"], func(r rune) bool { return strings.ContainsRune(":^, []", r) })
	return slices.ContainsFunc(named, func(name string) bool { return name != column.Name && strings.EqualFold(name, column.Name) })
}
