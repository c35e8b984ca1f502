package audit

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Lack is what an audit has found that can be sent: each change whose key has only older records, and what a dump shows. Close it.
type Lack struct {
	Report *Report
	End    checkpoint.State // of the archive
	// IsOvertaken is true if the topics have records from after that.
	IsOvertaken bool
	Signals     []Signal

	check *check
	// newer has the tokens of the records that have come since, and starts the places before the listing's stretches.
	newer  map[uint64]bool
	starts []start
	// doubted are the topics that have more records which differ from the log than agree with it.
	doubted map[string]bool
}

// FindLack checks all of the archive. The options must say that it mends.
func (a *Audit) FindLack(ctx context.Context) (*Lack, error) {
	c, err := a.check(ctx, nil)
	if err != nil {
		return nil, err
	}
	c.comparison.Close()
	l := &Lack{
		Report: c.report, End: c.end, IsOvertaken: c.tally.isOvertaken, Signals: c.tally.signals.all,
		check: c, newer: map[uint64]bool{}, doubted: map[string]bool{},
	}
	for _, t := range c.report.Topics {
		l.doubted[t.Topic] = t.Differs+t.Unexpected > t.Present
	}
	return l, nil
}

// Close lets go of what is on disk.
func (l *Lack) Close() { l.check.tally.close() }

// Doubts reports whether a topic's records are mostly not those that the settings make. It gets nothing.
func (l *Lack) Doubts(topic string) bool { return l.doubted[topic] }

// HasRecordsOf reports whether any of those that were read names a table.
func (l *Lack) HasRecordsOf(table *parser.TableMap) bool {
	return l.check.comparison.HasRecordsOf(table.Database, table.Table)
}

// CatchUp reads and counts what the topics have gained, and drops all that this supersedes. It may fail with [compare.ErrOutgrown].
func (l *Lack) CatchUp(ctx context.Context) (gained int64, err error) {
	gained, err = l.check.comparison.Since(ctx, l.newer)
	return gained, failure.Unreachable(l.check.cluster, err)
}

// admitting shows a gate only the listed records, and the others to a function that may be nil. It ends the reading when that is over.
func (l *Lack) admitting(changes *spill.Sorter[listed], isOver func() bool, to Output, other func(*format.Record)) Output {
	gate := to.Gate
	to.Gate = func(r *format.Record, before *checkpoint.State) (bool, error) {
		if isOver() {
			return false, source.ErrStop
		} else if found, isListed := l.check.tally.listed.take(changes, r); isListed && !l.newer[found.token] && !l.doubted[r.Topic] {
			return gate(r, before)
		} else if other != nil {
			other(r)
		}
		return false, nil
	}
	return to
}

var errNotMet = errors.New("the archive has changed since it was audited")

// SendChanges gives an output the missing ones, in the log's order. other, if set, is shown some of the records between them.
func (l *Lack) SendChanges(ctx context.Context, to Output, other func(*format.Record)) error {
	c, list := l.check, l.check.tally.listed
	list.changes.Rewind()
	for i := range list.stretches {
		from, err := l.startOf(ctx, i)
		if err != nil {
			return err
		}
		isOver := func() bool {
			next := list.changes.Peek()
			return next == nil || i+1 < len(list.stretches) && list.stretches[i+1] == txn.Position{File: list.names[next.name], Offset: next.first}
		}
		_, err = reading{Audit: c.Audit, to: l.admitting(&list.changes, isOver, to, other)}.read(ctx, from)
		if err = cmp.Or(ended(err, isOver), list.err()); err != nil {
			return err
		}
	}
	return nil
}

// startOf skims the log up to a stretch only once, so that a writer that is stopped doesn't wait for that.
func (l *Lack) startOf(ctx context.Context, stretch int) (start, error) {
	if c := l.check; stretch == len(l.starts) {
		from := c.start
		if stretch > 0 {
			from = l.starts[stretch-1].clone()
		}
		found, err := reading{Audit: c.Audit, until: config.Position(c.tally.listed.stretches[stretch])}.read(ctx, from)
		if err != nil {
			return found, err
		}
		l.starts = append(l.starts, found)
	}
	return l.starts[stretch].clone(), nil
}

func ended(err error, isOver func() bool) error {
	switch {
	case err != nil && !errors.Is(err, source.ErrStop):
		return err
	case !isOver():
		return errNotMet
	}
	return nil
}

// Dump returns the state where that was taken.
func (l *Lack) Dump() *checkpoint.State { return &l.check.dump.state }

// DumpHeader returns the one that a record gets which is made from the dump.
func (l *Lack) DumpHeader() format.Header {
	return format.Header{Name: compare.DumpHeader, Value: []byte(path.Base(l.Report.Dump.String()))}
}

// SendRows gives an output those of the dump that are stale or absent.
func (l *Lack) SendRows(ctx context.Context, to Output) error {
	rows, gate := &l.check.tally.listed.rows, to.Gate
	if rows.Rewind(); rows.Peek() == nil {
		return rows.Err()
	}
	mark := l.DumpHeader()
	to.Gate = func(r *format.Record, before *checkpoint.State) (bool, error) {
		r.Headers = append(slices.Clip(r.Headers), mark)
		return gate(r, before)
	}
	isOver := func() bool { return rows.Peek() == nil }
	err := l.check.readDump(ctx, l.check.dumpTables, l.admitting(rows, isOver, to, nil))
	return cmp.Or(ended(err, isOver), rows.Err())
}

// A GhostRecord is the last of a key whose row is gone. It lasts for the call that receives it.
type GhostRecord struct {
	*kafka.Fetched
	In  kafka.Partition
	Row int // among the record's
	// Table is nil if nothing says which it is.
	Table *parser.TableMap
}

// EachGhost shows them by partition.
func (l *Lack) EachGhost(ctx context.Context, show func(*GhostRecord) error) error {
	c := l.check
	if l.Report.Ghost == 0 {
		return nil
	}
	byName, byTopic := map[schema.Name]*parser.TableMap{}, map[string]*parser.TableMap{}
	c.eachTable(c.dump.state.Redefined(c.dumpTables).Catalog, c.dump.has, func(table *parser.TableMap, topic string) {
		byName[schema.Name{Database: table.Database, Table: table.Table}], byTopic[topic] = table, cmp.Or(byTopic[topic], table)
	})
	return c.tally.listed.eachFetched(ctx, c.topics, func(found *listed, in kafka.Partition, r *kafka.Fetched) error {
		database, table, err := c.comparison.TableOf(in.Topic, r)
		if err != nil || l.newer[found.token] || l.doubted[in.Topic] {
			return err
		}
		return show(&GhostRecord{r, in, found.part, cmp.Or(byName[schema.Name{Database: database, Table: table}], byTopic[in.Topic])})
	})
}

// Encode shows the records that a format makes of a change at the dump's place.
func (l *Lack) Encode(ctx context.Context, f format.Format, change txn.Change, show func(*format.Record)) error {
	at := l.check.dump.state
	change.Position, change.Time = txn.Position(at.Snapshot.Origin), uint32(at.Snapshot.Seconds)
	header := txn.Header{Position: change.Position, Outcome: txn.Committed, CommitMicros: at.Snapshot.Seconds * 1e6, Snapshot: &change.Position}
	to := showing(func(r *format.Record, _ *checkpoint.State) error {
		if r.IsMessage() && r.Origin.Table != nil {
			show(r)
		}
		return nil
	})
	to.Format = f
	_, err := l.check.pump(ctx, only{txn.NewTransaction(header, []txn.Change{change})}, checkpoint.State{}, to)
	return err
}

// only is a source of one transaction.
type only struct{ *txn.Transaction }

func (o only) Read(_ context.Context, to source.Handler) error {
	return to.Publish(o.Transaction, new(checkpoint.Mark))
}
