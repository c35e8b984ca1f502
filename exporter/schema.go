package exporter

import (
	"context"
	"io"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// WriteSchema writes the table definitions in force where reading stops, as SQL
// that source.schema takes. With no binlogs it writes the schema files as it has read them.
func WriteSchema(ctx context.Context, options Options, w io.Writer) error {
	r, needs := newFiniteReplay(options), config.NeedPaths
	if len(r.Config.Source.Schema) > 0 {
		needs = 0
	}
	if err := r.open(ctx, needs); err != nil {
		return err
	}
	catalog, err := r.readSchema(ctx, state{})
	if err != nil {
		return err
	}
	if len(r.archive.Files) == 0 {
		return catalog.WriteSQL(w, "")
	}
	b, err := r.readBounds()
	if err != nil {
		return err
	}
	end, err := r.skim(ctx, state{catalog: catalog}, course{bounds: b}, nil)
	if err != nil {
		return err
	}
	return end.catalog.WriteSQL(w, end.position().String())
}

// A datedDump is a dump and its place in the archive.
type datedDump struct {
	schema.Dump
	point
	atEnd bool
}

func (d *datedDump) isDated() bool { return d.atEnd || d.point != (point{}) }

// holds reports whether the dump has a transaction's effect. GTIDs decide where there are any, since the dump may be a replica's.
func (d *datedDump) holds(b *bounds, t *txn.Header) bool {
	if d.gtids != nil && !t.GTID.IsZero() {
		return d.gtids.Reaches(t.GTID)
	}
	return d.atEnd || d.position.File != "" && !b.reaches(Position(t.Position), d.position)
}

func (d *datedDump) isReached(b *bounds, s *state) bool {
	if d.gtids != nil && (!s.All.IsEmpty() || d.position.File == "") {
		return reachesAll(&s.All, d.gtids)
	}
	return !d.atEnd && (d.position.File == "" || b.reaches(s.position(), d.position))
}

// isOlder reports whether the server logged more between the dump and the archive's beginning.
func (d *datedDump) isOlder(b *bounds, s *state) bool {
	if d.gtids != nil && s.Before != nil && !s.All.IsEmpty() {
		return !reachesAll(d.gtids, s.Before)
	}
	return d.position.File != "" && b.files.Compare(d.position.File, b.files.Files[0].Name) < 0
}

// readSchema returns the definitions of source.schema as they were at a state.
func (r *replay) readSchema(ctx context.Context, at state) (*schema.Catalog, error) {
	read, err := schema.ReadDumps(ctx, r.Config.Source.Schema, r.dumpOptions())
	for i := range read {
		if err == nil && read[i].Recorded != nil {
			err = r.dateHistory(&read[i], &at)
		}
	}
	if err != nil {
		return nil, err
	}
	return r.takeBack(ctx, read, at)
}

func (r *replay) dumpOptions() schema.DumpOptions {
	return schema.DumpOptions{Database: r.Config.Source.SchemaDatabase, FoldCase: r.foldCase(), Warn: r.notices.warnOfTable}
}

// takeBack returns the definitions of dumps as they were at a state.
func (r *replay) takeBack(ctx context.Context, read []schema.Dump, at state) (_ *schema.Catalog, err error) {
	dumps := make([]datedDump, len(read))
	for i, dump := range read {
		if dumps[i], err = r.date(dump); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(dumps, func(d datedDump) bool { return d.isDated() }) {
		if err := r.rewind(ctx, at, dumps); err != nil {
			return nil, err
		}
	}
	catalog := new(schema.Catalog)
	for _, dump := range dumps {
		catalog = catalog.With(dump.Catalog)
	}
	return catalog, nil
}

func (r *replay) date(dump schema.Dump) (d datedDump, err error) {
	d.Dump = dump
	logger := r.Logger.With("schema", dump.Path, "tables", len(dump.Catalog.Tables()))
	given, origin := r.Config.Source.SchemaAt, dump.Origin
	gtids, notGTIDs := parser.ParseGTIDSet(given)
	switch {
	case given == "start", len(r.archive.Files) == 0:
		return d, nil
	case given == "end":
		d.atEnd = true
	case notGTIDs != nil:
		d.position, err = r.resolve("--schema-at", given)
	case given == "":
		gtids, _ = parser.ParseGTIDSet(origin.GTIDs) // one that can't be read says nothing
		if name, ok := r.archive.Resolve(origin.File); ok && origin.File != "" {
			d.position = Position{File: name, Offset: origin.Offset}
		}
	}
	if !gtids.IsEmpty() {
		d.gtids = &gtids
	}
	switch {
	case err != nil:
	case d.isDated() && r.archive.IsStdin():
		err = config.Errorf("the log must be read twice to take the schema %s back to its start, and standard input can't be: save it to a file, or pass --schema-at start", dump.Path)
	case d.isDated():
		logger.Info("looking for DDL between here and the moment that the schema was taken", d.describe()...)
	default:
		logger.Warn("the schema records no place in this log, so it is taken as of the log's start; if it is newer, say when it was taken with --schema-at FILE:OFFSET or end")
	}
	return d, err
}

// rewind takes dumps back through the DDL between a state and the moment that each was taken.
func (r *replay) rewind(ctx context.Context, from state, dumps []datedDump) error {
	history, b := schema.NewHistory(r.foldCase()), bounds{files: r.archive}
	var unread error
	c := course{bounds: b, catalog: ddlOnly{history}, survives: func(fault error) bool { unread = fault; return true }}
	end, err := r.skim(ctx, from, c, func(s *state) bool {
		return s.worthKeeping && !slices.ContainsFunc(dumps, func(d datedDump) bool { return !d.isReached(&b, s) })
	})
	if err != nil {
		return err
	}
	const risk = ": DDL in between can't be seen, and a renamed or moved column would go unnoticed"
	for i := range dumps {
		d := &dumps[i]
		switch logger := r.Logger.With("schema", d.Path); {
		case !d.isDated():
			continue
		case unread != nil:
			logger.Warn("part of the log before the schema's moment can't be read"+risk, "at", positionOf(unread).String())
		case !d.atEnd && !d.isReached(&b, &end):
			logger.Warn("the schema was taken after the archive's end" + risk)
		case !from.hasBegun() && d.isOlder(&b, &end):
			logger.Warn("the schema was taken before the archive's beginning" + risk)
		}
		d.Catalog = history.Rewind(d.Catalog, func(t *txn.Header) bool { return d.holds(&b, t) })
	}
	return nil
}
