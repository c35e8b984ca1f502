package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Survey is what reading a dump through has found, before any of it goes out.
type Survey struct {
	Start   checkpoint.Snapshot
	Catalog *schema.Catalog
	// DDL has the dump's own definitions, for a connector's history.
	DDL []checkpoint.DDL
	// Tables are those whose rows are wanted.
	Tables []*parser.TableMap
}

// A sighting is a run of rows that are read alike.
type sighting struct {
	config.Position // of the first
	section         *checkpoint.Section
	values          int // in the first
	rows            int64
}

const (
	// mostDefinitions bounds what is kept of a file that isn't rows.
	mostDefinitions = 256 << 20
	// checkEvery is how many rows go by between two looks at the context.
	checkEvery = 1 << 12
)

// Survey finds a dump that is cut short, and any table that can't be published.
func (d *Dump) Survey(ctx context.Context) (*Survey, error) {
	d.Logger.Info("reading the dump through, before any of it is published", "files", len(d.files), "bytes", d.size)
	counts, err := d.checkFolder(ctx)
	if err != nil {
		return nil, err
	}
	text, sightings, err := d.skim(ctx)
	if err == nil && !d.isFolder {
		err = cmp.Or(d.checkEnding(text), d.checkMoments(text))
	}
	if err := cmp.Or(err, d.checkCounts(counts, sightings)); err != nil {
		return nil, err
	} else if len(sightings) == 0 {
		return nil, config.Errorf("the snapshot %s has no rows as INSERT statements. Give a dump with its data as --snapshot, "+
			"one of definitions alone as --schema, and binlogs as arguments", d.path)
	}
	s, err := d.readDefinitions(ctx, text)
	if err != nil {
		return nil, err
	}
	definitions := d.definitions(s.Catalog)
	for _, found := range sightings {
		if found.section.Database == "" {
			return nil, fmt.Errorf("%s: %w", d.path, schema.ErrNoDatabase)
		} else if !d.Filter.Selects(found.section.Database, found.section.Table) {
			continue
		}
		t, err := d.newTable(definitions, found.section)
		if err == nil {
			_, err = d.Filter.Columns(t.TableMap)
		}
		if err == nil && found.values > 0 {
			err = t.checkWidth(found.values)
		}
		if err != nil {
			return nil, &parser.Error{File: found.File, Offset: found.Offset, Err: err}
		}
		s.Tables = append(s.Tables, t.TableMap)
		d.warnOf(t)
	}
	return s, nil
}

func (d *Dump) definitions(of *schema.Catalog) *schema.Tracker {
	return schema.NewTracker(of, schema.Options{FoldCase: d.Schema.FoldCase, Reading: d.Schema.Reading, Warn: d.Schema.Warn})
}

func (d *Dump) warnOf(t *table) {
	name := schema.Name{Database: t.Database, Table: t.Table}
	if t.missing != nil {
		d.Notices.WarnOfTable(name, "the dump leaves out columns, as it does generated ones, so the records of its rows lack them", fmt.Sprintf("%q", t.missing))
	}
	if t.narrowed != nil {
		d.Notices.WarnOfTable(name, "the dump's character set lacks characters that columns can hold, and the server has written those as ?",
			fmt.Sprintf("%s, for %q", t.charset, t.narrowed))
	}
}

// skim returns a single file's text less its rows, and the runs of rows.
func (d *Dump) skim(ctx context.Context) (text []byte, found []sighting, err error) {
	w, _ := d.walk(ctx, nil) // at the beginning it opens nothing yet
	defer w.close()
	w.onLine = func(line []byte) error {
		if len(text)+len(line) > mostDefinitions {
			return w.input.fault(errUnreadable.With("over %d MiB of it are not rows", mostDefinitions>>20))
		} else if !d.isFolder {
			text = append(text, line...)
		}
		return nil
	}
	var last *checkpoint.Section
	for rows := 1; ; rows++ {
		row, err := w.next(ctx)
		if err == nil && rows%checkEvery == 0 {
			err = context.Cause(ctx)
		}
		if errors.Is(err, io.EOF) {
			return text, found, nil
		} else if err != nil {
			return nil, nil, err
		}
		if s := w.reader.section(); s != last && (last == nil || !last.Equal(s)) {
			found = append(found, sighting{Position: config.Position{File: w.input.name, Offset: w.startOf(row)}, section: s, values: countValues(row, s)})
		}
		last = w.reader.section()
		found[len(found)-1].rows++
	}
}

var commentLines = regexp.MustCompile(`(?m)^--( .*)?\r?\n`)

func (d *Dump) readDefinitions(ctx context.Context, text []byte) (*Survey, error) {
	s, options, from := new(Survey), d.Schema, d.path
	if !d.isFolder {
		from = d.files[0].name
		options.Store = storage.WithFiles{Store: d.Store, Files: map[string][]byte{from: text}}
	}
	options.Defined = func(name schema.Name, sql []byte) {
		if d.Filter.Ignores(name.Database, name.Table) == filter.NotIgnored {
			at := config.Position{File: "the dump", Offset: int64(len(s.DDL) + 1)}
			s.DDL = append(s.DDL, checkpoint.DDL{Position: at, Database: name.Database, SQL: string(commentLines.ReplaceAll(sql, nil))})
		}
	}
	dumps, err := schema.ReadDumps(ctx, []string{from}, options)
	switch {
	case errors.Is(err, schema.ErrNoTables):
		return nil, config.Errorf("the snapshot %s has no CREATE TABLE: take it without --no-create-info", d.path)
	case err != nil:
		return nil, err
	case len(dumps) != 1:
		return nil, &parser.Error{File: d.path, Err: errNoMoment.With("its files record %d", len(dumps))}
	}
	origin := dumps[0].Origin
	s.Catalog = dumps[0].Catalog
	s.Start = checkpoint.Snapshot{Sum: d.sum, Bytes: d.size, Seconds: d.modified.Unix(), Origin: config.Position{File: origin.File, Offset: origin.Offset}}
	s.Start.GTIDs, _ = parser.ParseGTIDSet(origin.GTIDs) // one that can't be read says nothing
	return s, nil
}
