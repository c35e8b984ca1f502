package exporter

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// splitHistory divides Debezium's history at a place, where it had the given GTIDs.
// It writes DDL there before it moves its offset, and a restarted connector adds more.
func (r *replay) splitHistory(records []debezium.HistoryRecord, at Position, executed *parser.GTIDSet) (earlier, later []debezium.HistoryRecord) {
	b := bounds{files: r.archive}
	for _, record := range records {
		p := &record.Position
		file, inSeries := r.archive.Resolve(p.File)
		place := Position{File: file, Offset: p.Pos}
		isLater := inSeries && b.reaches(place, at) && (place != at || p.Event > 0)
		// GTIDs outlast a failover. The set that goes with DDL leaves that out, so equal sets decide nothing.
		if had, _ := parser.ParseGTIDSet(p.GTIDs); !had.IsEmpty() && !executed.IsEmpty() {
			isLater = !reachesAll(executed, &had) || isLater && reachesAll(&had, executed)
		}
		if isLater {
			later = append(later, record)
		} else {
			earlier = append(earlier, record)
		}
	}
	return earlier, later
}

// adoptHistory gives the state at Debezium's offset the definitions that Debezium had there.
func (r *replay) adoptHistory(s *state, history *schema.Dump) error {
	if prefix := history.Recorded[0].Source.Server; prefix != r.offset.Prefix {
		return config.Errorf("%s is the history of the connector %q, and the offset is that of %q", history.Path, prefix, r.offset.Prefix)
	}
	earlier, later := r.splitHistory(history.Recorded, s.position(), &r.offset.Executed)
	if len(earlier) == 0 {
		return config.Errorf("%s begins after Debezium's offset, so it doesn't have the tables as they were there. Give a dump as --schema in its place", history.Path)
	}
	catalog, err := schema.FromRecords(history.Path, earlier, r.dumpOptions())
	if err != nil {
		return err
	}
	r.Logger.Info("taking the tables as Debezium had them at its offset", "schema", history.Path, "tables", len(catalog.Tables()))
	s.redefine(catalog)
	s.Recorded = append([]debezium.Position{}, s.Recorded...)
	for _, record := range later {
		if p := &record.Position; !p.Snapshot {
			s.Recorded = append(s.Recorded, debezium.Position{File: p.File, Pos: p.Pos, Event: p.Event})
		}
	}
	return nil
}

// dateHistory makes a dump of Debezium's history: as of the replay's start if it reaches that, and else as near as it comes.
func (r *replay) dateHistory(history *schema.Dump, from *state) (err error) {
	records, at := history.Recorded, from.position()
	if len(r.archive.Files) > 0 {
		if given := r.Config.Source.Start.Position; !from.hasBegun() && given != "" {
			at, err = r.resolve("the start position", given)
		} else if !from.hasBegun() {
			at = Position{File: r.archive.Files[0].Name, Offset: int64(len(parser.Magic))}
		}
		earlier, later := r.splitHistory(records, at, new(parser.GTIDSet))
		if len(earlier) == 0 { // its first snapshot
			first := &records[0].Position
			file, _ := r.archive.Resolve(first.File)
			earlier, _ = r.splitHistory(records, Position{File: file, Offset: first.Pos}, new(parser.GTIDSet))
			later = nil
		}
		if records = earlier; len(later) == 0 && len(records) > 0 {
			last := &records[len(records)-1].Position
			at = Position{File: last.File, Offset: last.Pos}
		}
	}
	if err == nil {
		history.Origin = schema.Origin{File: at.File, Offset: at.Offset}
		history.Catalog, err = schema.FromRecords(history.Path, records, r.dumpOptions())
	}
	return err
}
