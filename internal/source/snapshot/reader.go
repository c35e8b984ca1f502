package snapshot

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Log is the source that goes on after a dump.
type Log interface {
	source.Source
	// Mark returns where it is, for the dump to note its own progress in.
	Mark() *checkpoint.Mark
}

// A Reader gives a dump's rows, and then a log. It is a [source.Source].
type Reader struct {
	Log
	dump        *Dump
	definitions *schema.Tracker

	walker *walker
	// row is the next one, which has been read to find that it is of another batch.
	row      []byte
	section  *checkpoint.Section
	table    *table // of that section, or nil if that is left out
	previous *checkpoint.Section
	spare    []*batch
}

// NewReader takes a log that is open at a checkpoint with a snapshot.
func (d *Dump) NewReader(ctx context.Context, log Log) (*Reader, error) {
	mark := log.Mark()
	if mark.Snapshot.Sum != d.sum {
		return nil, &parser.Error{File: d.path, Err: errOtherDump.With("its sizes or its beginning differ")}
	}
	if !d.isSealed {
		if err := d.sealAll(ctx); err != nil {
			return nil, err
		}
	}
	if mark.Snapshot.Content != 0 && mark.Snapshot.Content != d.content() {
		return nil, &parser.Error{File: d.path, Err: errChanged}
	}
	return &Reader{Log: log, dump: d, definitions: d.definitions(mark.Catalog)}, nil
}

// Read hands over the rest of the dump, and then the log.
func (r *Reader) Read(ctx context.Context, to source.Handler) error {
	if err := r.readDump(ctx, to); err != nil {
		return err
	}
	mark := r.Mark()
	mark.Snapshot, r.spare = mark.Snapshot.After(nil), nil
	r.dump.Logger.Info("the dump is read")
	if err := to.Skip(&txn.Header{Outcome: txn.Committed, CommitMicros: mark.Snapshot.Seconds * 1e6, Snapshot: new(txn.Position)}, mark); err != nil {
		return err
	}
	return r.Log.Read(ctx, to)
}

// readDump converts batches on every core, and hands them over in order.
func (r *Reader) readDump(ctx context.Context, to source.Handler) error {
	r.walker = r.dump.walk()
	defer r.walker.close()
	if after := r.Mark().Snapshot.Place; after != nil {
		r.previous = after.Section
		if err := r.walker.skipTo(ctx, after); err != nil {
			return err
		}
	}
	var waiting []*batch
	for isRead := false; !isRead || len(waiting) > 0; {
		// A batch is known to be its table's last only once the next is there.
		if isRead || len(waiting) > 2*runtime.GOMAXPROCS(0) || len(waiting) > 1 && slices.ContainsFunc(waiting, (*batch).isOversize) {
			if err := r.publish(to, waiting[0], waiting[1:]); err != nil {
				return err
			}
			if !waiting[0].isOversize() {
				r.spare = append(r.spare, waiting[0])
			}
			waiting = slices.Delete(waiting, 0, 1)
			continue
		}
		b, err := r.nextBatch(ctx)
		if err != nil {
			return err
		}
		isRead = b == nil
		if !isRead {
			waiting = append(waiting, b)
			go func() { b.done <- b.convert() }()
		}
	}
	return nil
}

// advance moves to the next row that is wanted, and leaves none at the end.
func (r *Reader) advance(ctx context.Context) (err error) {
	for skipped := 1; ; skipped++ {
		r.row, err = r.walker.next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && r.walker.input.section != r.section {
			err = r.begin(r.walker.input.section)
		}
		if err == nil && skipped%checkEvery == 0 {
			err = context.Cause(ctx)
		}
		if err != nil || r.table != nil {
			return err
		}
	}
}

func (r *Reader) begin(s *checkpoint.Section) (err error) {
	isSame, f := r.section != nil && r.section.Equal(s), r.dump.Filter
	r.section = s
	switch why := source.NoticeOf(f.Ignores(s.Database, s.Table)); {
	case isSame:
	case f.Selects(s.Database, s.Table):
		r.table, err = r.dump.newTable(r.definitions, s, shapeOf(r.row, s))
	case why != nil:
		r.table = nil
		r.dump.Notices.WarnOfTable(schema.Name{Database: s.Database, Table: "*"}, why.Message, "their rows in the dump are left out")
	default:
		r.table = nil
	}
	if err != nil {
		return r.walker.input.fault(err)
	}
	return nil
}

// nextBatch returns nil at the end.
func (r *Reader) nextBatch(ctx context.Context) (*batch, error) {
	if r.section == nil {
		if err := r.advance(ctx); err != nil {
			return nil, err
		}
	}
	if r.row == nil {
		return nil, nil
	}
	b := &batch{done: make(chan error, 1)}
	if n := len(r.spare); n > 0 {
		b, r.spare = r.spare[n-1], r.spare[:n-1]
	}
	in := r.walker.input
	b.table, b.start, b.text, b.ends, b.offsets = r.table, r.walker.startOf(r.row), b.text[:0], b.ends[:0], b.offsets[:0]
	for r.row != nil && r.table == b.table && r.walker.input == in && len(b.text) < batchSize && len(b.ends) < batchSize/16 {
		b.text = append(b.text, r.row...)
		b.ends, b.offsets = append(b.ends, len(b.text)), append(b.offsets, r.walker.startOf(r.row))
		b.place = checkpoint.DumpPlace{
			Position: config.Position{File: in.name, Offset: in.offset}, Section: b.table.section,
			DoneBytes: r.dump.files[r.walker.index].before + in.stored.count,
		}
		if err := r.advance(ctx); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (r *Reader) publish(to source.Handler, b *batch, later []*batch) error {
	if err := <-b.done; err != nil {
		return err
	}
	mark, own := r.Mark(), b.table.section
	isOther := func(s *checkpoint.Section) bool { return s.Database != own.Database || s.Table != own.Table }
	first, last := &b.changes[0].Read, &b.changes[len(b.changes)-1].Read
	if r.previous == nil {
		*first |= txn.FirstOfAll | txn.FirstOfTable
	} else if isOther(r.previous) {
		*first |= txn.FirstOfTable
	}
	if len(later) == 0 {
		*last |= txn.LastOfAll | txn.LastOfTable
	} else if isOther(later[0].table.section) {
		*last |= txn.LastOfTable
	}
	mark.Snapshot, r.previous = mark.Snapshot.After(new(b.place)), own
	for i := range b.changes {
		b.changes[i].Time = uint32(mark.Snapshot.Seconds)
	}
	return to.Publish(txn.NewTransaction(txn.Header{
		Position: txn.Position{File: b.place.File, Offset: b.start}, EndOffset: b.place.Offset, Outcome: txn.Committed,
		CommitMicros: mark.Snapshot.Seconds * 1e6, Snapshot: new(txn.Position(mark.Snapshot.Origin)),
	}, b.changes), mark)
}
