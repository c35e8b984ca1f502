package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

var (
	errBeforeDump = &parser.Fault{
		Problem: "the archive ends before the moment of the dump",
		Remedy:  "Add the later files; or give no PATH, to publish the dump alone",
	}
	errAfterDump = &parser.Fault{
		Problem: "the archive has a gap after the dump",
		Remedy:  "Add the files from the dump's position on, or use a later dump. To go on without those changes, give a start such as --start-position",
	}
	errOtherServer = &parser.Fault{
		Problem: "the dump and the archive are not of one server",
		Remedy:  "Give that server's binlogs; or if you know the place in these, give it with --start-position or --after-gtids",
	}
)

// AfterDump returns bounds that leave out what a dump has. A replica's dump may have transactions that this log has later.
func (b Bounds) AfterDump(s *checkpoint.State) Bounds {
	if s.Snapshot != nil && b.start == (point{}) && !s.Snapshot.GTIDs.IsEmpty() && !s.All.IsEmpty() {
		b.start.gtids = &s.Snapshot.GTIDs
	}
	return b
}

// SeekDump returns the state before the first transaction that a dump lacks. A start among the bounds takes the place of its own moment.
func (l *Log) SeekDump(ctx context.Context, dump *checkpoint.Snapshot, b Bounds) (_ checkpoint.State, err error) {
	start, isGiven := b.start, b.start != (point{})
	if !isGiven {
		start, err = l.momentOf(ctx, dump)
	}
	if err != nil {
		return checkpoint.State{}, err
	}
	var r *Reader
	var fault error
	isFound := false
	r, err = l.NewReader(ctx, new(checkpoint.State), ReadOptions{
		Bounds: Bounds{start: start}, Quiet: true,
		StopsBefore: func(t *txn.Header) bool {
			isFound = t.Outcome != txn.Repeated && r.starts(t)
			return isFound
		},
		Survives: func(gap error) bool {
			if !isGiven && source.PositionOf(gap) == StartOf(l.Files.Files[0].Name) && errors.Is(gap, archive.ErrGap) {
				why := strings.TrimPrefix(errors.Unwrap(gap).Error(), archive.ErrGap.Problem+": ")
				fault = FaultAt(source.PositionOf(gap), errAfterDump.With("%s", strings.Replace(why, "the start", "the dump's moment", 1)))
			}
			return false
		},
	})
	if err != nil {
		return checkpoint.State{}, err
	}
	defer r.Close()
	k := skimmer{tracker: checkpoint.NewTracker(checkpoint.State{})}
	err = r.Read(ctx, k)
	end := *k.tracker.State()
	switch {
	case fault != nil || err != nil:
		return end, cmp.Or(fault, err)
	case start.gtids != nil && !isGiven && isFound && new(end.All.Unreached(start.gtids)).String() == start.gtids.String():
		err = errOtherServer.With("the log has none of the dump's GTIDs, %s", start.gtids)
	case !isFound && start.gtids != nil && !end.All.ReachesAll(start.gtids):
		err = errBeforeDump.With("it lacks %s", new(end.All.Unreached(start.gtids)))
	case !isFound && start.position.File != "" && !l.Reaches(end.Position(), start.position):
		err = errBeforeDump.With("that is at %s", start.position)
	case !isFound && isGiven && r.startsLater() != nil:
		return end, r.startsLater()
	case l.isPast(&end, &b.stop, start.position):
		return end, config.Errorf("the dump was taken at %s, which is after the stop: use an earlier dump", end.Position())
	default:
		return end, nil
	}
	return end, FaultAt(end.Position(), err)
}

// isPast reports whether a dump has transactions from after a stop. The state may be a few events past the dump's own position.
func (l *Log) isPast(s *checkpoint.State, stop *point, own config.Position) bool {
	return stop.position.File != "" && !l.Reaches(stop.position, cmp.Or(own, s.Position())) ||
		!stop.time.IsZero() && !s.EventTime().Before(stop.time) ||
		stop.gtids != nil && s.All.ReachesAll(stop.gtids) && !stop.gtids.ReachesAll(&s.All)
}

// momentOf goes by GTIDs where both have them, since the dump may be a replica's.
func (l *Log) momentOf(ctx context.Context, dump *checkpoint.Snapshot) (p point, err error) {
	hasGTIDs := false
	for file := range l.Files.Heads(ctx, 0) {
		hasGTIDs = file.Err == nil && file.HasGTIDs()
		break
	}
	switch {
	case !dump.GTIDs.IsEmpty() && dump.Origin.File == "":
		err = config.Errorf("the dump has GTIDs and no position, so it was taken without --source-data, and its rows may be older or newer than "+
			"the set says. Take dumps with --source-data=2. The set is exact if nothing was written meanwhile, or with --lock-all-tables, or with "+
			"--single-transaction by mysqldump 8.0.32 or later: then pass --after-gtids '%s'", dump.GTIDs.String())
	case !dump.GTIDs.IsEmpty() && hasGTIDs:
		p.gtids = &dump.GTIDs
	case dump.Origin.File == "":
		err = config.Errorf("the dump records no position, so nothing says where the log goes on after it. Take dumps with --source-data=2 " +
			"(--master-data=2 on older servers); or if you know the place, give it with --start-position or --after-gtids")
	default:
		p.position, err = l.Resolve("the dump", fmt.Sprint(dump.Origin))
	}
	return p, err
}
