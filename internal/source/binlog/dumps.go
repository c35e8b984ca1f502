package binlog

import (
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A datedDump is a dump and its place in the archive.
type datedDump struct {
	schema.Dump
	point
	atEnd bool
}

func (d *datedDump) isDated() bool { return d.atEnd || d.point != (point{}) }

// holds reports whether the dump has a transaction's effect. GTIDs decide where there are any, since the dump may be a replica's.
func (d *datedDump) holds(l *Log, t *txn.Header) bool {
	if d.gtids != nil && !t.GTID.IsZero() {
		return d.gtids.Reaches(t.GTID)
	}
	return d.atEnd || d.position.File != "" && !l.Reaches(config.Position(t.Position), d.position)
}

func (d *datedDump) isReached(l *Log, s *checkpoint.State) bool {
	if d.gtids != nil && (!s.All.IsEmpty() || d.position.File == "") {
		return ReachesAll(&s.All, d.gtids)
	}
	return !d.atEnd && (d.position.File == "" || l.Reaches(s.Position(), d.position))
}

// isOlder reports whether the server logged more between the dump and the archive's beginning.
func (d *datedDump) isOlder(l *Log, s *checkpoint.State) bool {
	if d.gtids != nil && s.Before != nil && !s.All.IsEmpty() {
		return !ReachesAll(d.gtids, s.Before)
	}
	return d.position.File != "" && l.Files.Compare(d.position.File, l.Files.Files[0].Name) < 0
}

// DumpOptions returns those of the settings.
func (l *Log) DumpOptions() schema.DumpOptions {
	return schema.DumpOptions{Database: l.Settings.SchemaDatabase, FoldCase: l.foldCase(), Reading: l.Reading,
		Warn: l.Notices.WarnOfTable, Store: l.Store}
}

// TakeBack returns the definitions of dumps as they were at a state.
func (l *Log) TakeBack(ctx context.Context, read []schema.Dump, at checkpoint.State) (_ *schema.Catalog, err error) {
	dumps := make([]datedDump, len(read))
	for i, dump := range read {
		dumps[i], err = l.date(dump)
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(dumps, func(d datedDump) bool { return d.isDated() }) {
		if err := l.rewind(ctx, at, dumps); err != nil {
			return nil, err
		}
	}
	catalog := new(schema.Catalog)
	for _, dump := range dumps {
		catalog = catalog.With(dump.Catalog)
	}
	return catalog, nil
}

func (l *Log) date(dump schema.Dump) (d datedDump, err error) {
	d.Dump = dump
	logger := l.Logger.With("schema", dump.Path, "tables", len(dump.Catalog.Tables()))
	given, origin := l.Settings.SchemaAt, dump.Origin
	gtids, notGTIDs := parser.ParseGTIDSet(given)
	switch {
	case given == "start", len(l.Files.Files) == 0:
		return d, nil
	case given == "end":
		d.atEnd = true
	case notGTIDs != nil:
		d.position, err = l.Resolve("--schema-at", given)
	case given == "":
		gtids, _ = parser.ParseGTIDSet(origin.GTIDs) // one that can't be read says nothing
		if name, ok := l.Files.Resolve(origin.File); ok && origin.File != "" {
			d.position = config.Position{File: name, Offset: origin.Offset}
		}
	}
	if !gtids.IsEmpty() {
		d.gtids = &gtids
	}
	switch {
	case err != nil:
	case d.isDated() && l.Files.IsStdin():
		err = config.Errorf("the log must be read twice to take the schema %s back to its start, and standard input can't be: "+
			"save it to a file, or pass --schema-at start", dump.Path)
	case d.isDated():
		logger.Info("looking for DDL between here and the moment that the schema was taken", d.describe()...)
	default:
		logger.Warn("the schema records no place in this log, so it is taken as of the log's start; " +
			"if it is newer, say when it was taken with --schema-at FILE:OFFSET or end")
	}
	return d, err
}

// rewind takes dumps back through the DDL between a state and the moment that each was taken.
func (l *Log) rewind(ctx context.Context, from checkpoint.State, dumps []datedDump) error {
	history := schema.NewHistory(l.foldCase())
	var unread error
	o := ReadOptions{Catalog: OnDDL(history.Add), Survives: func(fault error) bool { unread = fault; return true }}
	end, err := l.Skim(ctx, from, o, func(s *checkpoint.State) bool {
		return s.WorthKeeping && !slices.ContainsFunc(dumps, func(d datedDump) bool { return !d.isReached(l, s) })
	})
	if err != nil {
		return err
	}
	const risk = ": DDL in between can't be seen, and a renamed or moved column would go unnoticed"
	for i := range dumps {
		d := &dumps[i]
		switch logger := l.Logger.With("schema", d.Path); {
		case !d.isDated():
			continue
		case unread != nil:
			logger.Warn("part of the log before the schema's moment can't be read"+risk, "at", source.PositionOf(unread).String())
		case !d.atEnd && !d.isReached(l, &end):
			logger.Warn("the schema was taken after the archive's end" + risk)
		case !from.HasBegun() && d.isOlder(l, &end):
			logger.Warn("the schema was taken before the archive's beginning" + risk)
		}
		d.Catalog = history.Rewind(d.Catalog, func(t *txn.Header) bool { return d.holds(l, t) })
	}
	return nil
}
