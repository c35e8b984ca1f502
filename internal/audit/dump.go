package audit

import (
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A dump is one that has been read through, and whose place in the log is known.
type dump struct {
	replay *replay.Replay
	state  checkpoint.State // before its first row
	tables map[schema.Name]bool
}

// openDump takes a start among the settings for the dump's place only if that records none.
func (a *Audit) openDump(ctx context.Context) (d *dump, err error) {
	for _, start := range []config.Start{{}, a.Config.Source.Start} {
		own := *a.setup
		own.Config.Source.Snapshot, own.Config.Source.Start, own.Config.Source.Follow = a.Config.Source.Snapshot, start, false
		own.Config.Source.AllowMissingColumns = true // only those that it has are compared
		d = &dump{tables: map[schema.Name]bool{}}
		if d.replay, err = own.Open(ctx, setup.ToPublish, takeover.Saved{}); err == nil {
			d.state, _, err = d.replay.Begin(ctx, d.state, false)
		}
		if err == nil || a.Config.Source.Start == (config.Start{}) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	rows := schema.NewTracker(d.state.Catalog, schema.Options{})
	for _, name := range d.state.Catalog.Tables() {
		isSignal := a.takeover.Format.Captured.IsSignal(name.Database + "." + name.Table)
		d.tables[name] = !rows.LacksRows(name) && a.replay.Log.Filter.Selects(name.Database, name.Table) && !isSignal
	}
	return d, nil
}

func (d *dump) has(database, table string) bool {
	return d.tables[schema.Name{Database: database, Table: table}]
}

// lacks reports whether a transaction comes after the dump.
func (d *dump) lacks(log *binlog.Log, t *txn.Header) bool {
	return log.Reaches(config.Position(t.Position), d.state.Position()) && (t.GTID.IsZero() || !d.state.Snapshot.GTIDs.Reaches(t.GTID))
}

// readDump writes its rows by the definitions that the log's records had at its place.
func (a *Audit) readDump(ctx context.Context, tables *schema.Catalog, to Output) error {
	from := a.dump.state.Redefined(tables)
	rows, log, err := a.dump.replay.OpenSource(ctx, &from, binlog.ReadOptions{Quiet: true, StopsBefore: func(*txn.Header) bool { return true }})
	if err != nil {
		return err
	}
	defer log.Close()
	gate := to.Gate
	to.Gate = func(r *format.Record, before *checkpoint.State) (bool, error) {
		switch a.Gauges.DumpRead(before.Snapshot.DoneBytes(), from.Snapshot.Bytes); {
		case r.Transaction.Snapshot == nil:
			return false, source.ErrStop
		case r.IsMessage():
			return gate(r, before)
		}
		return false, nil
	}
	if _, err = a.pump(ctx, rows, from, to); errors.Is(err, source.ErrStop) {
		return nil
	}
	return err
}

// eachTable shows those that a condition accepts, each with its topic as far as a table decides that.
func (a *Audit) eachTable(tables *schema.Catalog, accepts func(database, table string) bool, show func(described *parser.TableMap, topic string)) {
	log := a.replay.Log
	view := schema.NewTracker(tables, schema.Options{
		FoldCase: log.Settings.LowerCaseTableNames != 0, Reading: log.Reading, AssumesCharset: true, Warn: func(schema.Name, string, string) {},
	}).View()
	for _, name := range tables.Tables() {
		if !accepts(name.Database, name.Table) {
			continue
		}
		// A table that can't be written stops the audit at its first row, and has no record otherwise.
		if described, err := view.Describe(name, a.takeover.Format.Connector == "mariadb"); err == nil {
			topic, _ := a.replay.TopicOf(a.format, described)
			show(described, topic)
		}
	}
}

func (a *Audit) topicsOf(tables *schema.Catalog, accepts func(database, table string) bool) (topics []string) {
	a.eachTable(tables, accepts, func(_ *parser.TableMap, topic string) { topics = append(topics, topic) })
	return topics
}
