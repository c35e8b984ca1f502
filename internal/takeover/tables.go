package takeover

import (
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Tables returns the definitions of source.schema as they were at a state. Its files may be dumps, or a connector's history.
func (k *Takeover) Tables(ctx context.Context, at checkpoint.State) (*schema.Catalog, error) {
	log := k.Log
	dumps, histories, err := k.readSchema(ctx, log.DumpOptions())
	for i := 0; i < len(histories) && err == nil; i++ {
		var dump schema.Dump
		dump, err = histories[i].asDump(log, &at)
		dumps = append(dumps, dump)
	}
	if err != nil {
		return nil, err
	}
	return log.TakeBack(ctx, dumps, at)
}

// split divides the history at a place, where the connector had the given GTIDs.
// It writes DDL there before it moves its offset, and a restarted connector adds more.
func (h *History) split(log *binlog.Log, at config.Position, executed *parser.GTIDSet) (earlier, later []HistoryRecord) {
	for _, record := range h.Records {
		p := &record.Position
		file, inSeries := log.Files.Resolve(p.File)
		place := config.Position{File: file, Offset: p.Pos}
		isLater := inSeries && log.Reaches(place, at) && (place != at || p.Event > 0)
		if log.Files.ByGTID() && !executed.IsEmpty() {
			isLater = !bool(p.Snapshot)
		}
		// GTIDs outlast a failover. The set that goes with DDL leaves that out, so equal sets decide nothing.
		if had, _ := parser.ParseGTIDSet(p.GTIDs); !had.IsEmpty() && !executed.IsEmpty() {
			isLater = !executed.ReachesAll(&had) || isLater && had.ReachesAll(executed)
		}
		if isLater {
			later = append(later, record)
		} else {
			earlier = append(earlier, record)
		}
	}
	return earlier, later
}

// asDump is as of the replay's start if the history reaches that, and else as near as it comes.
func (h *History) asDump(log *binlog.Log, from *checkpoint.State) (dump schema.Dump, err error) {
	records, at := h.Records, from.Position()
	if len(log.Files.Files) > 0 {
		if given := log.Settings.Start.Position; !from.HasBegun() && given != "" {
			at, err = log.Resolve("the start position", given)
		} else if !from.HasBegun() {
			at = binlog.StartOf(log.Files.Files[0].Name)
		}
		var later []HistoryRecord
		records, later = h.split(log, at, new(parser.GTIDSet))
		if len(records) == 0 { // its first snapshot
			first := &h.Records[0].Position
			file, _ := log.Files.Resolve(first.File)
			records, _ = h.split(log, config.Position{File: file, Offset: first.Pos}, new(parser.GTIDSet))
			later = nil
		}
		if len(later) == 0 && len(records) > 0 {
			last := &records[len(records)-1].Position
			at = config.Position{File: last.File, Offset: last.Pos}
		}
	}
	if err == nil {
		dump = schema.Dump{Path: h.Name, Origin: schema.Origin{File: at.File, Offset: at.Offset}, IsOngoing: true}
		dump.Catalog, err = h.tables(records, log.DumpOptions())
	}
	return dump, err
}

// at returns the definitions that the connector had at its offset, and the later places that the history has DDL for.
func (h *History) at(log *binlog.Log, o *Offset, place config.Position) (_ *schema.Catalog, recorded []laterRecord, err error) {
	if prefix := h.Records[0].Source.Server; prefix != o.Prefix {
		return nil, nil, config.Errorf("%s is the history of the connector %q, and the offset is that of %q", h.Name, prefix, o.Prefix)
	}
	earlier, later := h.split(log, place, &o.Executed)
	if len(earlier) == 0 {
		return nil, nil, config.Errorf("%s begins after Debezium's offset, so it doesn't have the tables as they were there. "+
			"Give a dump as --schema in its place", h.Name)
	}
	for _, record := range later {
		p := &record.Position
		known := laterRecord{Position: Position{File: p.File, Pos: p.Pos, Event: p.Event, Snapshot: p.Snapshot}}
		if p.Snapshot {
			known.GTIDs = p.GTIDs
		} else if o.byGTID {
			known.GTIDs, known.Sum = p.GTIDs, sumOf(record.SQL)
		}
		recorded = append(recorded, known)
	}
	catalog, err := h.tables(earlier, log.DumpOptions())
	return catalog, slices.Compact(recorded), err
}
