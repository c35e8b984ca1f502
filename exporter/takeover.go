package exporter

import (
	"context"
	"math"
	"os"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// An offset is where a Debezium connector stopped.
type offset struct {
	*debezium.Offset
	at Position // by the archive's name for the file
}

func (r *replay) readOffset() error {
	path := r.Config.Source.Start.DebeziumOffset
	if path == "" {
		return nil
	}
	if r.Config.Output.Format != "debezium" {
		return config.Errorf("--debezium-offset can point inside a transaction, so it needs --format debezium")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return config.Errorf("source.start.debezium_offset: %w", err)
	}
	stored, err := debezium.ParseOffset(text, r.Config.Kafka.Topic)
	if err != nil {
		return config.Errorf("the offset in %s: %w", path, err)
	}
	if r.offset = (&offset{Offset: stored}); stored.Incremental {
		r.Logger.Warn("the connector was taking an incremental snapshot, which handing back ends: signal it again afterwards")
	}
	return nil
}

func (r *replay) placeOffset() (err error) {
	switch {
	case r.offset == nil:
	case r.archive.IsStdin():
		err = config.Errorf("the log must be read twice to find Debezium's offset in it, and standard input can't be: save it to a file")
	default:
		r.offset.at, err = r.resolve("Debezium's offset", Position{File: r.offset.File, Offset: r.offset.Pos}.String())
	}
	return err
}

// takeOver returns the state before the first transaction that Debezium has not finished.
func (r *replay) takeOver(ctx context.Context, start state) (state, error) {
	read, err := schema.ReadDumps(ctx, r.Config.Source.Schema, r.dumpOptions())
	if err != nil {
		return start, err
	}
	dumps := slices.DeleteFunc(slices.Clone(read), func(d schema.Dump) bool { return d.Recorded != nil })
	if start.catalog, err = r.takeBack(ctx, dumps, state{}); err != nil {
		return start, err
	}
	k := seeker{replay: r, bounds: bounds{files: r.archive}, at: r.offset.at}
	start, err = r.skim(ctx, start, course{bounds: k.bounds, halts: k.halts}, k.notes)
	if err == nil {
		err = k.check(&start)
	}
	for _, dump := range read {
		if err == nil && dump.Recorded != nil {
			err = r.adoptHistory(&start, &dump)
		}
	}
	start.Executed, start.worthKeeping = r.offset.Executed, false
	return start, err
}

// A seeker reads up to the offset, and checks that it belongs to this log.
type seeker struct {
	*replay
	bounds
	at     Position
	landed bool // an event ends there
	last   parser.GTID
	next   *txn.Header
}

func (k *seeker) halts(t *txn.Header) bool {
	if k.reaches(k.at, Position{File: t.File, Offset: t.EndOffset}) {
		k.last = t.GTID
		return false
	}
	k.next = new(*t)
	return true
}

func (k *seeker) notes(s *state) bool {
	k.landed = k.landed || s.position() == k.at
	return false
}

const otherLog = "Is it from another server? Give that server's files, or start with --after-gtids and the offset's \"gtids\""

func (k *seeker) check(end *state) error {
	o, first := k.offset, k.archive.Files[0].Name
	opens := k.next != nil && Position(k.next.Opening.Position) == k.at
	atFileStart := k.at.Offset == int64(len(parser.Magic)) && (k.archive.Index(k.at.File) >= 0 || end.After.NextFile == k.at.File)
	switch {
	case k.archive.Compare(k.at.File, first) < 0:
		if o.Event > 0 || o.Executed.IsEmpty() || end.Before == nil || !reachesAll(&o.Executed, end.Before) {
			return k.gap(Position{File: first, Offset: int64(len(parser.Magic))}, "Debezium stopped in %s, and the archive begins here", k.at.File)
		}
	case k.next == nil && !atFileStart && !k.reaches(end.position(), k.at), k.next == nil && o.Event > 0 && k.at == end.position():
		return k.gap(end.position(), "the archive ends here, before Debezium's offset at %s", k.at)
	case o.Event > 0 && !opens, !opens && !k.landed && !atFileStart:
		return config.Errorf("Debezium's offset, %s, is not where a transaction of this file opens or ends. %s", o, otherLog)
	case o.Event > 0 && k.next.GTID.MariaDB:
		k.Logger.Warn("MariaDB's events can't be counted as Debezium does, so the offset's whole transaction is replayed, less what run finds in the topics")
	case o.Event > 0 && o.Event > k.next.Opening.LastEvent:
		return config.Errorf("Debezium's offset, %s, counts more events than its transaction has. %s", o, otherLog)
	}
	return k.checkGTIDs(end)
}

func (k *seeker) gap(at Position, why string, details ...any) error {
	return &parser.Error{File: at.File, Offset: at.Offset, Err: errOffsetOutside.With(why, details...)}
}

var errOffsetOutside = &parser.Fault{
	Problem: "the archive doesn't have the place where Debezium stopped",
	Remedy:  "Add the missing files. To fill only what the archive has, leave out --debezium-offset",
}

// checkGTIDs allows for DDL at the offset, which its set leaves out.
func (k *seeker) checkGTIDs(end *state) error {
	if k.offset.Executed.IsEmpty() {
		return nil
	}
	known := k.offset.Executed.Clone()
	if known.Add(k.last); end.Before != nil {
		known.AddSet(*end.Before)
	}
	if !reachesAll(&known, &end.All) || k.next != nil && !k.next.GTID.MariaDB && k.offset.Executed.Contains(k.next.GTID) {
		return config.Errorf("the \"gtids\" of Debezium's offset are not those that this log has up to %s. %s. If the connector filters GTIDs, take them out of the file", k.at, otherLog)
	}
	return nil
}

// stoppedIn reports whether Debezium stopped in a transaction, or had passed it. It sends an XA transaction when that is prepared.
func (s *source) stoppedIn(t *txn.Header) (inside, past bool) {
	isXA := t.Prepared != nil
	t = t.Logged()
	o, opening := s.offset, Position(t.Opening.Position)
	if o == nil || opening.File == "" {
		return false, false
	}
	return opening == o.at && o.Event > 0 && !t.GTID.MariaDB, isXA && !s.reaches(opening, o.at)
}

func (s *source) rowsSent(t *txn.Header, c *txn.Change) format.SentRows {
	switch inside, past := s.stoppedIn(t); {
	case past, inside && c.Event < s.offset.Event:
		return format.SentRows{N: math.MaxInt}
	case inside && c.Event == s.offset.Event:
		return format.SentRows{N: s.offset.Row, Stopped: true}
	}
	return format.SentRows{}
}

func (s *source) framesSent(t *txn.Header) (begin, end bool) {
	inside, past := s.stoppedIn(t)
	return inside || past, past || inside && s.offset.Event >= t.Logged().Opening.LastEvent
}
