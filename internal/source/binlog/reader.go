package binlog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// ReadOptions say how a reader goes through its archive.
type ReadOptions struct {
	Bounds Bounds
	Follow bool
	// FirstFile is the place of the one to begin with, where the state is not in the log.
	FirstFile int
	// MayStartLate says that only the transactions are wanted, and not the table definitions.
	MayStartLate bool
	// Quiet is for a reading whose notices another one gives, or nobody needs.
	Quiet bool
	// Catalog, if set, takes the place of the table definitions.
	Catalog txn.Catalog
	// Survives, if set, is told of each gap and each damage, and says whether to go on.
	Survives func(fault error) bool
	// StopsBefore, if set, is asked before each transaction. Where the handler takes runs, it may be asked twice.
	StopsBefore func(*txn.Header) bool
	// Annotate, if set, may add to the mark of each transaction from the start on, but for those in runs.
	Annotate Annotator
	// OnEvent, if set, is shown each before it is grouped, but for those in runs.
	OnEvent func(file string, e *parser.Event) error

	stateOnly bool // no transaction is wanted
	skipsRows bool // it is left to their checksums to vouch for them
}

// An Annotator adds to a transaction's mark.
type Annotator func(*txn.Transaction, *checkpoint.Mark) error

// A Reader is one pass over a log, and a [source.Source].
type Reader struct {
	log         *Log
	options     ReadOptions
	start, stop point
	stream      *archive.Stream
	assembler   *txn.Assembler
	scanner     *txn.Scanner
	lastScanned parser.Event
	tracker     *schema.Tracker
	packer      schema.Packer
	handler     source.Handler
	notices     *source.Notices // nil if it is quiet

	history archive.History
	mark    checkpoint.Mark     // after the last event that is done with
	partial *checkpoint.Partial // that the next transaction must be
	// lastTime is the latest that an event has had, in Unix seconds.
	lastTime uint32
	// xaNumbers has those of the mark's list.
	xaNumbers map[txn.Position]int
	undone    error // about a statement that the open transaction has rolled back

	// unread is the state before the first file, if the reading has begun with a later one.
	unread          *checkpoint.State
	lacksDefinition bool
}

// NewReader starts after a state. Close it.
func (l *Log) NewReader(ctx context.Context, from *checkpoint.State, o ReadOptions) (*Reader, error) {
	r := &Reader{log: l, options: o, start: o.Bounds.start, stop: o.Bounds.stop, stream: l.Files.Stream(), xaNumbers: map[txn.Position]int{}}
	r.history, r.partial, r.lastTime = from.Clone(), from.Partial, uint32(from.CommitMicros/1e6)
	if !o.Quiet {
		r.notices = l.Notices
	}
	r.tracker = schema.NewTracker(from.Catalog, schema.Options{
		FoldCase: l.foldCase(), RequireNames: l.Settings.RequireNames || l.RequireNames, AlibabaRowIDs: l.Settings.AlibabaRowIDs,
		AssumesSigned: l.Settings.AssumeSigned, AssumesCharset: l.Settings.AssumeServerCharset,
		AllowsQuestionMarks: l.Settings.AllowQuestionMarks, Warn: r.warnOfTable, Reading: l.Reading,
	})
	if o.Catalog == nil {
		o.Catalog = binder{r}
	}
	r.assembler = txn.NewAssembler(txn.Options{
		Memory: l.Memory, SpillDir: l.Spill.Dir, MaxSpill: int64(l.Spill.MaxSize), Catalog: o.Catalog, KeepsQueries: l.KeepsQueries,
		Repeats: func(g parser.GTID) bool { return r.history.Joined && r.history.All.Contains(g) },
		Notify:  r.notice, MapMemory: l.MapMemory, Forget: r.forget,
	})
	r.scanner = r.assembler.Scanner()
	r.scanner.SkipsRows = o.skipsRows
	r.mark = checkpoint.Mark{
		After: from.After, Undecided: from.Undecided, Catalog: r.tracker.Catalog(),
		Started: from.Started, Joined: from.Joined, Unmatched: from.Unmatched, Snapshot: from.Snapshot,
	}
	if from.IsInLog() {
		if err := r.resume(ctx, from); err != nil {
			r.Close()
			return nil, err
		}
	} else {
		if o.MayStartLate {
			if o.FirstFile = l.fileOfStart(ctx, &o.Bounds); o.FirstFile > 0 {
				r.unread = new(*from)
			}
		}
		r.stream.PassOver(o.FirstFile)
	}
	r.mark.DoneBytes = r.stream.DoneBytes()
	return r, nil
}

// Close lets go of the open file and the spill.
func (r *Reader) Close() {
	r.stream.Close()
	r.assembler.Close()
}

// Mark returns where the reader is.
func (r *Reader) Mark() *checkpoint.Mark { return &r.mark }

func (r *Reader) position() config.Position { return checkpoint.PositionAfter(&r.mark.After) }

// tell goes by where the stream is, which may be past the mark.
func (r *Reader) tell(what source.Notice, at config.Position, details ...slog.Attr) {
	here := checkpoint.Mark{File: r.stream.Index(), After: r.stream.Bookmark(), Added: r.mark.Added}
	r.notices.Tell(what, &here, at, details...)
	r.mark.Added = here.Added
}

func (r *Reader) forget(table *parser.TableMap) {
	if to, ok := r.handler.(source.Forgetter); ok {
		to.Forget(table)
	}
}

func (r *Reader) warnOfTable(table schema.Name, message, detail string) {
	r.notices.WarnOfTable(table, message, detail)
}

// Read can be called once.
func (r *Reader) Read(ctx context.Context, to source.Handler) (err error) {
	r.handler = to
	runs, takesRuns := to.(source.RunHandler)
	if r.partial == nil && r.mark.After.File != "" && r.isAtStop() {
		err = source.ErrStop
	}
	for err == nil {
		var event *parser.Event
		event, err = r.next(ctx)
		if err == nil && r.options.OnEvent != nil {
			err = r.options.OnEvent(r.stream.Name(), event)
		}
		if err == nil && !r.skips(event) {
			err = r.take(ctx, event)
		}
		if err == nil && takesRuns && !r.assembler.InTransaction() {
			err = r.takeRuns(runs)
		}
	}
	switch {
	case errors.Is(err, source.ErrStop):
		return r.passEnd(checkpoint.EndedAtStop)
	case errors.Is(err, io.EOF):
		return r.end()
	case errors.Is(err, errNeedsEarlier):
		return r.readAgain(ctx)
	}
	return err
}

// passAll counts every byte as done, which a compressed or encrypted file's last event doesn't.
func (r *Reader) passAll() error {
	r.mark.DoneBytes = r.log.Files.Size()
	return r.passEnd(checkpoint.EndedWithArchive)
}

// passEnd says that all that was asked for has been handed over.
func (r *Reader) passEnd(how checkpoint.Ending) error {
	end := r.mark
	end.Previous, end.Ended, r.mark.Added = nil, how, nil
	return r.handler.Skip(new(txn.Header), &end)
}

func (r *Reader) end() error {
	if r.start.gtids != nil && r.history.All.IsEmpty() {
		return config.Errorf("the archive has no GTIDs, so --after-gtids can't be found in it: start by position or by time")
	}
	gap := r.endsEarly()
	if !r.options.Quiet {
		gap = cmp.Or(r.startsLater(), gap)
	}
	if err := r.passGap(gap); err != nil {
		return err
	}
	return r.passAll()
}
