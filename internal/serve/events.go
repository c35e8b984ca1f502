package serve

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A dump picks from a reading of the log what one client is sent. It is a [binlog.EventHandler].
type dump struct {
	*sender
	request *wire.Request
	start   start
	logger  *slog.Logger
	// declares is true if the client has said that it knows checksums.
	declares, isMariaDB, mayGrow bool

	// These follow the reading.
	read      config.Position // after the last event
	after     config.Position // the same, as a client has it
	lastGTID  parser.GTID
	runMicros int64 // of the last commit that is admitted
	isStarted bool
	isLeftOut bool // the open transaction
	// leftOutTo is the end of those that have been left out since the last event that was sent, or zero.
	leftOutTo config.Position
	isTold    bool // the log, that the client has all
}

func (d *dump) Event(file string, e *parser.Event) (err error) {
	if file != d.read.File {
		return d.beginFile(file, e)
	}
	d.read.Offset = e.End()
	d.after = d.read
	switch e.Type {
	case parser.EventGTID, parser.EventTaggedGTID, parser.EventMariaDBGTID:
		err = d.beginTransaction(e)
	case parser.EventRotate:
		if next, _ := e.Rotate(); next.File != "" { // the reading has refused any other
			d.after = config.Position{File: next.File, Offset: int64(next.Position)}
		}
	}
	if !d.isStarted && err == nil {
		err = d.seek(e)
	}
	if err != nil || !d.isStarted || d.isLeftOut || e.Type == parser.EventAnnotateRows && !d.request.WantsAnnotations {
		return err
	}
	d.tellOfLeftOut()
	return d.add(e)
}

// Admits takes those that the client gets as they are.
func (d *dump) Admits(t *txn.Header) bool {
	if has := d.start.has; !d.isStarted || has != nil && (t.GTID.IsZero() || has.Reaches(t.GTID)) {
		return false
	}
	d.lastGTID, d.runMicros = t.GTID, t.CommitMicros
	return true
}

func (d *dump) Run(events parser.Span) error {
	d.tellOfLeftOut()
	d.read.Offset = events.Offset + int64(len(events.Data))
	d.after, d.whole.micros = d.read, d.runMicros
	d.packets, d.next = wire.AppendEvents(d.packets, events.Data, d.next, d.request.WantsAnnotations)
	return d.commit(d.after)
}

func (d *dump) seek(e *parser.Event) error {
	at := d.start.at
	if d.isStarted = d.read.File == at.File && e.Offset >= at.Offset; d.read.File == at.File && e.Offset < at.Offset && at.Offset < e.End() {
		return fmt.Errorf("the position %s is inside the event from %d to %d. The client has read another file of that name: give that server's binlogs", at, e.Offset, e.End())
	}
	return nil
}

// checkReached is for the end of a file.
func (d *dump) checkReached() error {
	if at := d.start.at; d.read.File == at.File && d.read.Offset < at.Offset {
		return fmt.Errorf("the position %s is past the end of the archive's file, at %d. Add a whole copy, or point the client back at its server if that has it", at, d.read.Offset)
	}
	return nil
}

// beginFile takes its first event.
func (d *dump) beginFile(file string, description *parser.Event) error {
	if err := d.checkReached(); err != nil {
		return err
	} else if description.Format.Checksums && !d.declares {
		return errors.New("the log has checksums, and the client hasn't said that it knows them. Set binlog_checksum in serve.variables to CRC32")
	}
	from, isFirst := binlog.StartOf(file), d.read.File == ""
	d.drop() // what a crash has cut off
	d.read, d.isLeftOut, d.leftOutTo = config.Position{File: file, Offset: description.End()}, false, config.Position{}
	if isFirst {
		if from = d.start.at; file != from.File { // the start is in the file that is yet to come
			return nil
		} else if err := d.seek(description); err != nil {
			return err
		}
	}
	d.isStarted = from.Offset <= description.End()
	d.addRotation(from)
	if err := d.addDescription(description, from, isFirst && d.start.isSeen); err != nil {
		return err
	}
	d.after = config.Position{File: file, Offset: max(from.Offset, description.End())}
	return cmp.Or(d.commit(d.after), d.flushIf(isFirst))
}

func (d *dump) beginTransaction(e *parser.Event) error {
	has := d.start.has
	if has == nil {
		return nil
	}
	group, _ := e.GroupStart() // the reading refuses one that is malformed
	d.lastGTID, d.isLeftOut = group.GTID, has.Reaches(group.GTID)
	if d.isLeftOut && group.GTID.MariaDB && !has.Contains(group.GTID) && !has.Reaches(successor(group.GTID)) {
		return fmt.Errorf("the client is at %s, where the archive has %s at %s:%d, so it has read another history. Give that server's binlogs", has, group.GTID, d.read.File, e.Offset)
	}
	return nil
}

func successor(g parser.GTID) parser.GTID {
	g.Number++
	return g
}

func (d *dump) End(t *txn.Header) error {
	switch {
	case !d.isStarted:
		return nil
	case d.isLeftOut || t.Outcome == txn.Repeated:
		d.drop()
		d.isLeftOut, d.leftOutTo = false, d.after
		return nil
	case d.start.has != nil && t.GTID.IsZero() && (t.Outcome == txn.Committed || t.Outcome == txn.Prepared):
		return fmt.Errorf("the transaction at %s has no GTID, so nothing says whether the client has it. Start by file and position", config.Position(t.Position))
	case t.Outcome != 0:
		d.whole.micros = t.CommitMicros
	}
	return d.commit(d.after)
}

// tellOfLeftOut moves the client's position on, as MySQL does with a heartbeat. MariaDB's clients go by the next event.
func (d *dump) tellOfLeftOut() {
	if d.leftOutTo.File == "" {
		return
	}
	if d.whole.Position, d.leftOutTo = d.leftOutTo, (config.Position{}); !d.isMariaDB {
		d.addHeartbeat()
	}
}

func (d *dump) Idle(isAtEnd bool) error {
	if d.tellOfLeftOut(); !isAtEnd {
		return d.flushIf(true)
	}
	if !d.mayGrow {
		if err := d.checkReached(); err != nil {
			return err
		} else if has := d.start.has; has != nil && !d.lastGTID.IsZero() && has.Reaches(successor(d.lastGTID)) {
			return fmt.Errorf("the client is past the archive's last transaction, %s. Point it back at its server, or add the later files", d.lastGTID)
		}
	}
	if err := d.catchUp(); err != nil {
		return err
	} else if !d.isTold {
		d.logger.Info("the client has been sent all of the archive: it may go back to its server once it has stored a position that the server still has", "position", d.whole.String())
	}
	d.isTold = true
	return nil
}
