package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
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

// isDated is false if nobody has said when it was taken, so that the log's DDL must tell.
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
		return s.All.ReachesAll(d.gtids)
	}
	const mostHeadBytes = 200 // fewer than a file has with any DDL in it
	isNext := d.position.File == s.After.NextFile && d.position.Offset < mostHeadBytes
	return !d.atEnd && d.isDated() && (isNext || l.Reaches(s.Position(), d.position))
}

// isOlder reports whether the server logged more between the dump and the archive's beginning.
func (d *datedDump) isOlder(l *Log, s *checkpoint.State) bool {
	if d.gtids != nil && s.Before != nil && !s.All.IsEmpty() {
		return !d.gtids.ReachesAll(s.Before)
	}
	return !d.IsOngoing && d.position.File != "" && l.Files.Compare(d.position.File, l.Files.Files[0].Name) < 0
}

// DumpOptions returns those of the settings.
func (l *Log) DumpOptions() schema.DumpOptions {
	return schema.DumpOptions{Database: l.Settings.SchemaDatabase, FoldCase: l.foldCase(), Reading: l.Reading,
		Warn: l.Notices.WarnOfTable, Store: l.Store}
}

// TakeBack returns the definitions of dumps as they were at a state.
func (l *Log) TakeBack(ctx context.Context, read []schema.Dump, at checkpoint.State) (*schema.Catalog, error) {
	dumps := make([]datedDump, len(read))
	for i, dump := range read {
		dumps[i].Dump = dump
	}
	if l.Settings.SchemaAt != "start" && len(l.Files.Files) > 0 && len(dumps) > 0 {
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

func (l *Log) date(d *datedDump) (err error) {
	logger := l.Logger.With("schema", d.Path, "tables", len(d.Catalog.Tables()))
	given, origin := l.Settings.SchemaAt, d.Origin
	gtids, notGTIDs := parser.ParseGTIDSet(given)
	switch {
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
	case l.Files.IsStdin():
		err = config.Errorf("the log must be read twice to take the schema %s back to its start, and standard input can't be: "+
			"save it to a file, or pass --schema-at start", d.Path)
	case d.isDated():
		logger.Info("looking for DDL between here and the moment that the schema was taken", d.describe()...)
	default:
		logger.Info("the schema records no place in this log, so the log's DDL must tell when it was taken; --schema-at spares that reading")
	}
	return err
}

// rewind takes dumps back through the DDL between a state and the moment that each was taken.
func (l *Log) rewind(ctx context.Context, from checkpoint.State, dumps []datedDump) error {
	for i := range dumps {
		if err := l.date(&dumps[i]); err != nil {
			return err
		}
	}
	history := schema.NewHistory(l.foldCase())
	history.ShowsDefaults = l.Reading.ShowsDefaults
	var unread error // the first stretch that may hide DDL
	o := ReadOptions{Catalog: history, Survives: func(fault error) bool {
		isTail := source.PositionOf(fault).File == l.Files.Files[len(l.Files.Files)-1].Name &&
			(archive.IsCut(fault) || errors.Is(fault, txn.ErrUnfinished))
		if !isTail && !l.Settings.AllowGaps {
			unread = cmp.Or(unread, fault)
		}
		return true
	}}
	end, err := l.Skim(ctx, from, o, func(s *checkpoint.State) bool {
		return s.WorthKeeping && !slices.ContainsFunc(dumps, func(d datedDump) bool { return !d.isReached(l, s) })
	})
	for i := 0; i < len(dumps) && err == nil; i++ {
		d := &dumps[i]
		inDump := func(t *txn.Header) bool { return d.holds(l, t) }
		switch {
		case !d.isDated():
			inDump, err = l.dateByDDL(history, d)
		case unread != nil:
			err = fmt.Errorf("%w. The schema %s was taken after this place, and DDL here could have changed its tables: "+
				"give one from before it", unread, d.Path)
		case !d.atEnd && !d.isReached(l, &end):
			err = config.Errorf("the schema %s was taken after the archive's end, at %s"+unseenDDL+
				"Add the later files; or if no table was altered since, pass --schema-at end", d.Path, d.point)
		case !from.HasBegun() && d.isOlder(l, &end):
			err = config.Errorf("the schema %s was taken before the archive's beginning, at %s"+unseenDDL+
				"Add the earlier files; or if no table was altered meanwhile, pass --schema-at start", d.Path, d.point)
		}
		if err == nil {
			d.Catalog = history.Rewind(d.Catalog, inDump)
		}
	}
	return err
}

const unseenDDL = ", so a column that was renamed or moved in between would get another's name. "

// dateByDDL refuses a dump that leaves two readings of a table that goes out.
func (l *Log) dateByDDL(history *schema.History, d *datedDump) (inDump func(*txn.Header) bool, _ error) {
	inDump, open := history.Date(d.Catalog)
	for _, ddl := range open {
		if l.Filter.Selects(ddl.Table.Database, ddl.Table.Table) {
			return nil, config.Errorf("the schema %s records no position, and may be from before or after the DDL at %s, "+
				"so rows of %q have two readings. Say when it was taken with --schema-at start, end or FILE:OFFSET; "+
				"or give a dump that was taken with --source-data=2", d.Path, config.Position(ddl.At), ddl.Table)
		}
	}
	return inDump, nil
}
