package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A table turns the rows of a section into images. It never changes, so any goroutine may use it.
type table struct {
	*parser.TableMap
	section *checkpoint.Section
	quoting *quoting
	// places has the column of each of a row's values.
	places  []int
	writers []cellWriter
	// missing has the columns that the dump leaves out, and narrowed those that its character set can't hold.
	missing, narrowed []int
	// isComputed says for each column that its values are DEFAULT; isString that they are strings or labels, and isText that those are characters.
	isComputed, isString, isText []bool
	// marksText is true if _binary stands before text too, as mydumper has it for a binary collation.
	marksText bool

	charset *charset.Charset // of the dump's text
	zone    *time.Location   // of its TIMESTAMP values
	// zoneShifts is true unless that is a fixed offset.
	zoneShifts bool
}

func (d *Dump) newTable(definitions *schema.Tracker, s *checkpoint.Section, shape rowShape) (*table, error) {
	name := schema.Name{Database: s.Database, Table: s.Table}
	described, err := definitions.View().Describe(name, false)
	if err != nil {
		return nil, errUnreadable.With("it has rows of %q, and no definition of that table that can be read; "+
			"if it was taken with --no-create-info, give the definitions as --schema", name)
	}
	t := &table{TableMap: described, section: s, quoting: quotingOf(s), marksText: d.isFolder && d.shell == nil, charset: charset.ByName(cmp.Or(s.Charset, "utf8mb4"))}
	if t.charset == nil {
		return nil, errUnreadable.With("its character set %q is unknown", s.Charset)
	}
	if err := cmp.Or(t.place(s.Columns, shape.computed), t.findZone(cmp.Or(s.Zone, d.Settings.SnapshotTimeZone))); err != nil {
		return nil, err
	}
	for i := range t.Columns {
		col := &t.Columns[i]
		t.isString = append(t.isString, col.Type.IsString() || col.Labels != nil)
		t.isText = append(t.isText, t.isString[i] && col.Charset != charset.Binary)
		if col.Type.IsString() && t.isNarrowerThan(col.Charset) {
			t.narrowed = append(t.narrowed, i)
		}
		t.writers = append(t.writers, t.shape(col))
	}
	return t, nil
}

var errGeneratedKey = &parser.Fault{
	Problem: "the dump leaves out a column of a table's key, as it does a generated one",
	Remedy:  "Leave the table out with --exclude, and let a connector take its snapshot",
}

// place hides the columns that the rows lack, so that no value stands for them.
func (t *table) place(names []string, computed []int) error {
	for _, name := range names {
		at := slices.IndexFunc(t.Columns, func(c parser.Column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 || slices.Contains(t.places, at) {
			return errUnreadable.With("the rows of %q have a column %q, which its definition lacks", t.Table, name)
		}
		t.places = append(t.places, at)
	}
	for i := 0; names == nil && i < len(t.Columns); i++ {
		t.places = append(t.places, i)
	}
	t.isComputed = make([]bool, len(t.Columns))
	for i := range t.Columns {
		place := slices.Index(t.places, i)
		t.isComputed[i] = slices.Contains(computed, place)
		switch col := &t.Columns[i]; {
		case place >= 0 && !t.isComputed[i]:
		case slices.ContainsFunc(slices.Concat(t.PrimaryKey, t.Identity), func(part parser.KeyPart) bool { return part.Column == i }):
			return errGeneratedKey.With("%q of %q", col.Name, t.Database+"."+t.Table)
		default:
			col.Internal, t.missing = true, append(t.missing, i)
		}
	}
	return nil
}

func (t *table) findZone(name string) error {
	offset, notOffset := time.Parse("-07:00", name)
	var err error
	switch {
	case !slices.ContainsFunc(t.Columns, func(c parser.Column) bool { return c.Type == parser.TypeTimestamp }):
	case name == "":
		return config.Errorf("the dump doesn't say which time zone its TIMESTAMP values are in, and %q has some. "+
			"Set source.snapshot_time_zone: to the server's zone after --skip-tz-utc, or after --compact by a recent mysqldump such as 9.6; "+
			"to UTC after --compact by an older one such as 8.4.2, or by mariadb-dump",
			t.Database+"."+t.Table)
	case notOffset == nil:
		_, seconds := offset.Zone()
		t.zone = time.FixedZone(name, seconds)
	default:
		t.zone, err = time.LoadLocation(name)
		t.zoneShifts = t.zone != time.UTC
	}
	if err != nil {
		return config.Errorf("the dump's time zone is %q: want a name such as Europe/Berlin, or +01:00, in source.snapshot_time_zone", name)
	}
	return nil
}
