package takeover

import (
	"context"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Place finds the archive's name for the offset's file. It comes before any other use of that.
func (k *Takeover) Place() (err error) {
	switch o, log := k.Offset, k.Log; {
	case o == nil:
	case log.Files.IsStdin():
		err = config.Errorf("the log must be read twice to find Debezium's offset in it, and standard input can't be: save it to a file")
	case log.Files.ByGTID() && !o.Executed.IsEmpty():
		o.byGTID = true
	default:
		o.at, err = log.Resolve("Debezium's offset", config.Position{File: o.File, Offset: o.Pos}.String())
	}
	return err
}

// Start returns the state before the first transaction that the connector has not finished; or with no offset, before the first file.
func (k *Takeover) Start(ctx context.Context) (s checkpoint.State, err error) {
	o, log := k.Offset, k.Log
	if o == nil {
		catalog, err := k.Tables(ctx, s)
		return checkpoint.State{Catalog: catalog}, err
	}
	dumps, histories, err := k.readSchema(ctx, log.DumpOptions())
	if err != nil {
		return s, err
	}
	catalog, err := log.TakeBack(ctx, dumps, s)
	if err != nil {
		return s, err
	}
	seeker := seeker{log: log, offset: o}
	s, err = log.Skim(ctx, checkpoint.State{Catalog: catalog}, binlog.ReadOptions{StopsBefore: seeker.stopsBefore}, seeker.note)
	if err == nil {
		err = seeker.check(&s)
	}
	known, recorded := checkpoint.Takeover{Executed: o.Executed}, []laterRecord{}
	for i := 0; i < len(histories) && err == nil; i++ {
		catalog, later, err := histories[i].at(log, o, s.Position())
		if err != nil {
			return s, err
		}
		log.Logger.Info("taking the tables as Debezium had them at its offset", "schema", histories[i].Name, "tables",
			len(catalog.Tables()))
		s, recorded = s.Redefined(catalog), append(recorded, later...)
		known.Recorded = jsontext.Write(recorded)
	}
	if len(k.History.Records) > 0 {
		s = s.WithSchema(k.History.Name)
	}
	return s.WithTakeover(known), err
}

// A seeker reads up to the offset, and checks that it belongs to this log.
type seeker struct {
	log    *binlog.Log
	offset *Offset
	landed bool // an event ends there
	last   parser.GTID
	next   *txn.Header
}

func (k *seeker) stopsBefore(t *txn.Header) bool {
	if o := k.offset; o.byGTID && o.hasFinished(t.GTID) || !o.byGTID && k.log.Reaches(o.at, config.Position{File: t.File, Offset: t.EndOffset}) {
		k.last = t.GTID
		return false
	}
	k.next = new(*t)
	return true
}

// hasFinished allows for MariaDB's connector, whose set may have the transaction that it is inside.
func (o *Offset) hasFinished(g parser.GTID) bool {
	if g.MariaDB && o.Event > 0 {
		g.Number++
	}
	return o.Executed.Reaches(g)
}

func (k *seeker) note(s *checkpoint.State) bool {
	k.landed = k.landed || s.Position() == k.offset.at
	return false
}

const otherLog = "Is it from another server? Give that server's files, or start with --after-gtids and the offset's \"gtids\""

var errOffsetOutside = &parser.Fault{
	Problem: "the archive doesn't have the place where Debezium stopped",
	Remedy:  "Add the missing files. To fill only what the archive has, leave out --debezium-offset",
}

// ErrOffsetAhead says that a connector has got further than the archive.
var ErrOffsetAhead = new(*errOffsetOutside)

func (k *seeker) check(end *checkpoint.State) error {
	o, at, files := k.offset, k.offset.at, k.log.Files
	if o.byGTID {
		return k.checkByGTID(end)
	}
	opens := k.next != nil && config.Position(k.next.Opening.Position) == at
	atFileStart := at == binlog.StartOf(at.File) && (files.Index(at.File) >= 0 || end.After.NextFile == at.File)
	switch first := files.Files[0].Name; {
	case files.Compare(at.File, first) < 0:
		if o.Event > 0 || o.Executed.IsEmpty() || end.Before == nil || !o.Executed.ReachesAll(end.Before) {
			return binlog.FaultAt(binlog.StartOf(first),
				errOffsetOutside.With("Debezium stopped in %s, and the archive begins here", at.File))
		}
	case k.next == nil && !atFileStart && !k.log.Reaches(end.Position(), at), k.next == nil && o.Event > 0 && at == end.Position():
		return binlog.FaultAt(end.Position(), ErrOffsetAhead.With("the archive ends here, before Debezium's offset at %s", at))
	case o.Event > 0 && !opens, !opens && !k.landed && !atFileStart:
		return config.Errorf("Debezium's offset, %s, is not where a transaction of this file opens or ends. %s", o, otherLog)
	case o.Event > 0 && k.next.GTID.MariaDB:
		k.log.Logger.Warn("MariaDB's events can't be counted as Debezium does, so the offset's whole transaction is replayed, " +
			"less what run finds in the topics")
	case o.Event > 0 && o.Event > k.next.Opening.LastEvent:
		return config.Errorf("Debezium's offset, %s, counts more events than its transaction has. %s", o, otherLog)
	}
	return k.checkGTIDs(end)
}

func (k *seeker) checkByGTID(end *checkpoint.State) error {
	switch o := k.offset; {
	case end.Before != nil && !o.Executed.ReachesAll(end.Before):
		return binlog.FaultAt(binlog.StartOf(k.log.Files.Files[0].Name),
			errOffsetOutside.With("%s came after Debezium's offset, and before the archive begins", new(o.Executed.Unreached(end.Before))))
	case k.next == nil && (o.Event > 0 || !end.All.ReachesAll(&o.Executed)):
		return binlog.FaultAt(end.Position(), ErrOffsetAhead.With("the archive ends here, before Debezium's offset at %s", o))
	case k.next != nil && (k.next.GTID.IsZero() || end.All.IsEmpty() && !o.Executed.Reaches(k.next.GTID)):
		return config.Errorf("the \"gtids\" of Debezium's offset are not of this log. Give the files of the connector's server")
	case k.next != nil && o.Event > 0 && !o.opens(k.next):
		k.log.Logger.Warn("Debezium's offset is inside a transaction of a file that this archive has otherwise, " +
			"so all of that transaction is replayed, less what run finds in the topics")
	}
	return nil
}

// opens reports whether the offset is where a transaction opens.
func (o *Offset) opens(t *txn.Header) bool {
	opening := config.Position(t.Opening.Position)
	return opening == o.at || o.byGTID && opening.Offset == o.Pos && debezium.FileName(opening.File) == o.File
}

// checkGTIDs allows for DDL at the offset, which its set leaves out.
func (k *seeker) checkGTIDs(end *checkpoint.State) error {
	executed := &k.offset.Executed
	if executed.IsEmpty() {
		return nil
	}
	known := executed.Clone()
	known.Add(k.last)
	if end.Before != nil {
		known.AddSet(*end.Before)
	}
	if !known.ReachesAll(&end.All) || k.next != nil && !k.next.GTID.MariaDB && executed.Contains(k.next.GTID) {
		return config.Errorf("the \"gtids\" of Debezium's offset are not those that this log has up to %s. %s. "+
			"If the connector filters GTIDs, take them out of the file", k.offset.at, otherLog)
	}
	return nil
}

// An offsetStatus is what a connector's offset makes of a record.
type offsetStatus uint8

const (
	due       offsetStatus = iota
	sent                   // by the connector, or by an earlier run
	inLastRow              // that the connector has sent, perhaps in part
)

func (k *Takeover) statusOf(log *binlog.Log, r *format.Record) offsetStatus {
	if r.Resumed {
		return sent
	}
	return k.Offset.statusOf(log, r.Transaction, &r.Origin)
}

// statusOf allows for an XA transaction, which a connector sends when it is prepared.
func (o *Offset) statusOf(log *binlog.Log, t *txn.Header, of *format.Origin) offsetStatus {
	isXA, logged := t.Prepared != nil, t.Logged()
	switch opening := config.Position(logged.Opening.Position); {
	case o == nil || opening.File == "":
	case o.byGTID && o.hasFinished(logged.GTID), !o.byGTID && isXA && !log.Reaches(opening, o.at):
		return sent
	case !o.opens(logged) || o.Event == 0 || logged.GTID.MariaDB:
	case of.Change == nil:
		if of.Op == debezium.OpBegin || o.Event >= logged.Opening.LastEvent {
			return sent
		}
	case of.Change.Event < o.Event, of.Change.Event == o.Event && of.Row < o.Row-1:
		return sent
	case of.Change.Event == o.Event && of.Row == o.Row-1:
		return inLastRow
	}
	return due
}
