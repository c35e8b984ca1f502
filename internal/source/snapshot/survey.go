package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Survey is what reading a dump through has found, before any of it goes out.
type Survey struct {
	Start   checkpoint.Snapshot
	Catalog *schema.Catalog
	// DDL has the dump's own definitions, for a connector's history.
	DDL []checkpoint.DDL
	// Tables are those whose rows are wanted, once they are planned.
	Tables []*parser.TableMap

	text []byte // of a single file, less its rows
	runs []rowRun
	// hasRows says for the tables that mysqldump's comments name whether it has dumped their rows, be they none.
	hasRows   map[schema.Name]bool
	escapes   escapeEvidence
	commented schema.Name // the table whose rows the last comment has announced
	isPlanned bool
}

// checkEvery is how many rows go by between two looks at the context.
const checkEvery = 1 << 12

// Survey finds a dump that is cut short, or that is not whole in another way.
func (d *Dump) Survey(ctx context.Context) (_ *Survey, err error) {
	d.Logger.Info("reading the dump through, before any of it is published", "files", len(d.files), "bytes", d.size)
	var counts map[schema.Name]int64 // the rows that the tool has noted for each table
	if d.shell != nil {
		counts, err = d.checkShell(ctx)
	} else if d.isFolder {
		counts, err = d.checkMydumper(ctx)
	}
	if err != nil {
		return nil, err
	}
	found, err := d.skim(ctx)
	if err != nil {
		return nil, err
	}
	if !d.isFolder {
		err = cmp.Or(d.checkEnding(found.text), d.checkMoments(found.text))
	}
	if err := cmp.Or(err, d.checkCounts(counts, found.runs), found.escapes.check(d.Settings.AssumeBackslashEscapes)); err != nil {
		return nil, err
	} else if len(found.runs) == 0 {
		return nil, config.Errorf("the snapshot %s has no rows as INSERT statements. Give a dump with its data as --snapshot, "+
			"one of definitions alone as --schema, and binlogs as arguments", d.path)
	}
	return d.readDefinitions(ctx, found)
}

// Plan returns the definitions to begin with, which are the dump's and else the given ones. It finds any table that can't be published.
func (d *Dump) Plan(s *Survey, given *schema.Catalog) (*schema.Catalog, error) {
	all := given.With(s.Catalog)
	definitions, isDefined := d.definitions(all), map[schema.Name]bool{}
	s.Tables = nil
	for _, run := range s.runs {
		name := d.folded(schema.Name{Database: run.section.Database, Table: run.section.Table})
		if s.hasRows[name] = true; name.Database == "" {
			return nil, fmt.Errorf("%s: %w", d.path, schema.ErrNoDatabase)
		} else if !d.Filter.Selects(run.section.Database, run.section.Table) || !d.Filter.KeepsTable(run.section.Database, run.section.Table) {
			continue
		}
		t, err := d.newTable(definitions, run.section, run.shape)
		if err != nil {
			return nil, &parser.Error{File: run.File, Offset: run.Offset, Err: err}
		}
		defined, _ := all.Table(name)
		if err := d.checkRun(&run, t, defined); err != nil {
			return nil, err
		}
		if !s.Catalog.Has(name) && !isDefined[name] && !s.isPlanned {
			s.keepDDL(name, all.CreateTable(name))
		}
		s.Tables, isDefined[name] = append(s.Tables, t.TableMap), true
	}
	s.isPlanned = true
	return all.WithRowsOf(func(name schema.Name) bool {
		hasRows, isNoted := s.hasRows[name]
		return hasRows || !isNoted && s.Catalog.Has(name)
	}), nil
}

func (d *Dump) folded(name schema.Name) schema.Name {
	if d.Schema.FoldCase {
		return name.Lower()
	}
	return name
}

func (d *Dump) definitions(of *schema.Catalog) *schema.Tracker {
	return schema.NewTracker(of, schema.Options{
		FoldCase: d.Schema.FoldCase, Reading: d.Schema.Reading, Warn: d.Schema.Warn,
		AssumesCharset: true, AllowsQuestionMarks: d.Settings.AllowQuestionMarks,
	})
}

var (
	errMissingColumn = &parser.Fault{
		Problem: "the dump leaves out a column that the table's records need",
		Remedy: "mysqldump leaves out generated columns, and older mydumpers invisible ones and those with a computed default too. " +
			"Use another dump, or leave the column out with filter.columns.drop. To publish the dump's rows without it, set source.allow_missing_columns",
	}
	errQuestionMark = &parser.Fault{
		Problem: "a value has a ?, which the dump's character set may have put in the place of another character",
		Remedy: "Take the dump with --default-character-set=utf8mb4; if it was, and doesn't say so, set source.snapshot_charset. " +
			"To publish the ? as it is, set source.allow_question_marks",
	}
)

// checkRun refuses rows that may not be the table's.
func (d *Dump) checkRun(run *rowRun, t *table, defined *schema.Table) error {
	name := schema.Name{Database: t.Database, Table: t.Table}
	rules, err := d.Filter.Columns(t.TableMap)
	if err == nil && run.shape.values > 0 {
		err = t.checkWidth(run.shape.values)
	}
	isShown := func(i int) bool {
		return rules.Action(i) != filter.Drop && d.Shows(name.String()+"."+t.Columns[i].Name)
	}
	for _, i := range t.missing {
		isComputed := i >= len(defined.Columns) || defined.Columns[i].Generated
		switch column := t.Columns[i].Name; {
		case err != nil || !isShown(i):
		case (d.NeedsWholeRows || !isComputed) && !d.Settings.AllowMissingColumns:
			err = errMissingColumn.With("%q of %q", column, name)
		default:
			d.Notices.WarnOfTable(name, "the dump leaves out columns, as it does generated ones, so the records of its rows lack them", column)
		}
	}
	if err != nil {
		return &parser.Error{File: run.File, Offset: run.Offset, Err: err}
	}
	for n, i := range t.places {
		if at, hasMark := run.marks[n]; hasMark && slices.Contains(t.narrowed, i) && isShown(i) && rules.Action(i) != filter.Mask {
			return &parser.Error{File: at.File, Offset: at.Offset, Err: errQuestionMark.With("%q of %q", t.Columns[i].Name, name)}
		}
	}
	return nil
}

func (s *Survey) keepDDL(name schema.Name, sql string) {
	at := config.Position{File: checkpoint.InDump, Offset: int64(len(s.DDL) + 1)}
	s.DDL = append(s.DDL, checkpoint.DDL{Position: at, Database: name.Database, SQL: sql})
}

var commentLines = regexp.MustCompile(`(?m)^--( .*)?\r?\n`)

func (d *Dump) readDefinitions(ctx context.Context, s *Survey) (*Survey, error) {
	options, from := d.Schema, d.path
	if !d.isFolder {
		from, options.Content = d.files[0].name, bytes.NewReader(s.text)
	}
	options.Defined = func(name schema.Name, sql []byte) {
		if d.Filter.Ignores(name.Database, name.Table) == filter.NotIgnored {
			s.keepDDL(name, string(commentLines.ReplaceAll(sql, nil)))
		}
	}
	options.MayBeEmpty = true
	dumps, err := schema.ReadDumps(ctx, []string{from}, options)
	switch {
	case err != nil:
		return nil, err
	case len(dumps) == 0:
		return nil, config.Errorf("the snapshot %s has no definitions: take it with them", d.path)
	case len(dumps) > 1:
		return nil, &parser.Error{File: d.path, Err: errNoMoment.With("its files record %d", len(dumps))}
	}
	origin := dumps[0].Origin
	s.Catalog, s.text = dumps[0].Catalog, nil
	s.Start = checkpoint.Snapshot{
		Sum: d.sum, Content: d.content(), Bytes: d.size, Seconds: d.modified.Unix(), Origin: config.Position{File: origin.File, Offset: origin.Offset},
	}
	s.Start.GTIDs, _ = parser.ParseGTIDSet(origin.GTIDs) // one that can't be read says nothing
	return s, nil
}
