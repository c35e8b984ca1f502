package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A check is one comparison of a stretch of the log with the topics.
type check struct {
	*Audit
	start      start
	writer     writer
	topics     *compare.Topics
	comparison *compare.Comparison
	tally      tally
	report     *Report

	// These follow the reading.
	last        txn.Header       // transaction
	at          *compare.Cursor  // there
	isPassed    bool             // by the writer
	isEarlier   bool             // than its birth
	mended      *takeover.Offset // nil once the reading is past the dump that ghosts were deleted by
	to          Point            // after the last that it has passed
	hasUnpassed bool             // that has records
	dumpTables  *schema.Catalog
	// next is where the next check begins, and end where this one has ended.
	next, end checkpoint.State
	// unread is what has kept a check of an archive that is followed from the end.
	unread error
}

func (a *Audit) newCheck(s start, w writer) *check {
	if w.offset != nil {
		w.offset = w.offset.In(a.replay.Log, a.isByGTID() && !w.isCheckpoint)
	}
	c := &check{Audit: a, start: s, writer: w, isEarlier: s.birth != nil}
	c.last = txn.Header{Position: txn.Position(s.state.Position()), EndOffset: s.state.After.Offset, CommitMicros: s.state.CommitMicros}
	if at := a.history.Mended; at.File != "" {
		c.mended = at.AsOffset().In(a.replay.Log, a.isByGTID())
	}
	c.tally = newTally(c)
	return c
}

func (c *check) close() {
	if c.tally.close(); c.comparison != nil {
		c.comparison.Close()
	}
}

func (c *check) run(ctx context.Context) (err error) {
	if o := c.writer.offset; o != nil && !o.IsPlaced() {
		return config.Errorf("the offset of the topics' writer, %s, is in no series of this archive, and has no GTIDs. Give that server's binlogs", o)
	}
	if c.topics, err = c.listTopics(ctx); err != nil {
		return err
	}
	c.comparison = c.topics.Compare()
	skipsRows := c.target.Connector != nil && c.target.Connector.SkipsRows
	w := &compare.Writer{HasBegun: c.start.hasBegun, IsSeenBefore: !c.start.isFirst, TakesNoSnapshot: skipsRows, Skew: c.skew, OnRead: c.Gauges.Read}
	if c.comparison.Writer = w; c.hasDump() {
		c.comparison.Dump = &compare.Dump{
			Has: c.dump.has, ExpectsAll: c.target.Connector != nil && !skipsRows,
			Read: func(ctx context.Context, show func(*format.Record) error) error {
				return c.readDump(ctx, c.dumpTables, showing(func(r *format.Record, _ *checkpoint.State) error { return show(r) }))
			},
		}
	}
	c.Gauges.Begin(c.start.state.DoneBytes, c.replay.Log.Files.Size(), c.hasDump())
	if err := c.addLog(ctx); err != nil {
		return err
	}
	if err := c.addTables(ctx); err != nil {
		return err
	}
	o, end := c.writer.offset, takeover.PositionAfter(&c.end)
	w.IsAhead = o != nil && !c.hasUnpassed && o.IsPast(&end)
	w.MayBeAhead = w.IsAhead || o == nil || c.writer.state != "stopped"
	if at := slices.IndexFunc(c.start.snapshots, func(s takeover.Snapshot) bool { return s.Reaches(&end) }); at >= 0 {
		w.Restarted = c.start.snapshots[at].Written
	}

	// What lies between the last transaction and the archive's end is in the range too.
	last := c.last
	last.File, last.EndOffset = c.end.After.File, c.end.After.Offset
	err = c.comparison.Finish(ctx, c.cursorAt(&last, &c.end), c.tally.takeStray, c.tally.take)
	return cmp.Or(err, c.tally.err())
}

// hasDump is false in a format that has no key for a row.
func (c *check) hasDump() bool {
	return c.dump != nil && c.start.isFirst && c.format.Traits().RowFields != nil
}

func (c *check) reading(to Output) reading {
	birth, isOutbox := c.start.birth, c.takeover.Format.IsFreeForm // only its rows name the topics, which may be older than the history
	return reading{
		Audit: c.Audit, to: to,
		skips: birth != nil && !isOutbox && (!c.hasDump() || new(takeover.PositionAfter(&c.dump.state)).Reaches(&birth.Position)),
	}
}

func (c *check) addLog(ctx context.Context) error {
	pass := c.reading(showing(func(r *format.Record, before *checkpoint.State) error { return c.add(ctx, r, before) }))
	pass.onSnapshot = func(s *takeover.Snapshot) {
		c.isEarlier = false
		c.comparison.AddSnapshot(cmp.Or(s.Written, c.last.CommitTime()), false)
	}
	if c.OnDDL != nil {
		pass.annotate = c.showDDL
	}
	end, err := pass.read(ctx, c.start)
	if c.end = end.state.WithoutPartial(); !c.hasUnpassed {
		c.next = c.end
	}
	switch {
	case err == nil && !c.Config.Source.Follow:
		return c.replay.Log.CheckIncluded(&c.end)
	case !c.Config.Source.Follow || !source.IsBadInput(err):
		return err
	case !c.replay.Log.IsCutEnd(err):
		c.unread = err
	}
	return nil
}

func (c *check) showDDL(t *txn.Transaction, _ *checkpoint.Mark) error {
	if !t.HasDDL {
		return nil
	}
	return t.Each(func(change *txn.Change) error {
		if ddl := change.Statement; ddl != nil && !ddl.DML {
			c.OnDDL(config.Position(t.Position), ddl)
		}
		return nil
	})
}

func (c *check) add(ctx context.Context, r *format.Record, before *checkpoint.State) error {
	t := r.Transaction
	if t.Outcome == 0 {
		return nil
	} else if t.Position != c.last.Position || c.last.Outcome == 0 {
		c.enter(t, before)
	}
	if !r.IsMessage() {
		return nil
	}
	isClaimed := c.isPassed || c.hasSent(r)
	if isClaimed && !c.hasUnpassed {
		c.to = pointAfter(t)
	} else if !c.hasUnpassed {
		c.next, c.hasUnpassed = before.WithoutPartial(), true
		c.next.History, c.next.DDL = before.Clone(), slices.Clip(before.DDL)
		c.tally.firstUnclaimed = placeOf(r)
	}
	if table := r.Origin.Table; table != nil && c.takeover.Format.Captured.IsSignal(table.Name) {
		c.comparison.AddSnapshot(t.CommitTime(), true)
		c.tally.signals.add(r)
	}
	c.Gauges.Added(before.DoneBytes)
	c.at.Transaction = t
	return c.comparison.Add(ctx, compare.Change{
		Record: r, At: c.at, IsClaimed: isClaimed, IsEarlier: c.isEarlier || c.takeover.IsBeforeStart(r), IsBeforeMending: c.mended != nil,
		IsEvent: r.Origin.IsEvent || r.Origin.Table == nil && r.Origin.Op != debezium.OpSchemaChange, // old DDL after newer would undo it
	})
}

// enter takes each transaction, with the state before it.
func (c *check) enter(t *txn.Header, before *checkpoint.State) {
	c.last, c.at, c.isPassed = *t, c.cursorAt(t, before), c.hasPassed(t) && (!c.hasUnpassed || !c.Config.Source.Follow)
	if c.isPassed && !c.hasUnpassed {
		c.to = pointAfter(t)
	}
	if c.mended != nil && (!c.mended.IsPlaced() || !c.mended.HasPassed(c.replay.Log, t)) {
		c.mended = nil
	}
	if c.hasDump() && c.dumpTables == nil && c.dump.lacks(c.replay.Log, t) {
		c.dumpTables = before.Catalog
		c.comparison.Reach(c.at)
	}
}

// addTables has the topics read that no change has gone to.
func (c *check) addTables(ctx context.Context) (err error) {
	if !c.start.isFirst || !c.Config.Output.HasRowRecords() {
		return nil
	}
	if c.hasDump() {
		c.dumpTables = cmp.Or(c.dumpTables, c.end.Catalog)
		c.comparison.Dump.Topics = c.topicsOf(c.dump.state.Redefined(c.dumpTables).Catalog, c.dump.has)
	}
	for _, topic := range c.topicsOf(c.end.Catalog, c.replay.Log.Filter.Selects) {
		err = cmp.Or(err, c.comparison.Include(ctx, topic))
	}
	return err
}

func (c *check) cursorAt(t *txn.Header, before *checkpoint.State) *compare.Cursor {
	at := takeover.CursorAt(c.replay.Log, t, before)
	at.ByGTID = at.ByGTID || c.byGTID
	return at
}

func placeOf(r *format.Record) compare.Place {
	t := r.Transaction
	at := compare.Place{File: t.File, Offset: t.Offset, Time: t.CommitTime()}
	if change := r.Origin.Change; change != nil && !t.XA {
		at.Offset = change.Offset
	}
	return at
}

func pointAfter(t *txn.Header) Point {
	return Point{config.Position{File: t.File, Offset: t.EndOffset}, t.CommitTime()}
}
