package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

const utc = "+00:00"

// A table turns the rows of a section into images. It never changes, so any goroutine may use it.
type table struct {
	*parser.TableMap
	section *checkpoint.Section
	quoting *quoting
	// places has the column of each of a row's values.
	places  []int
	writers []cellWriter
	// missing has the columns that the dump leaves out, and narrowed those that its character set can't hold.
	missing, narrowed []string

	charset *charset.Charset // of the dump's text
	zone    *time.Location   // of its TIMESTAMP values
}

func (d *Dump) newTable(definitions *schema.Tracker, s *checkpoint.Section) (*table, error) {
	name := schema.Name{Database: s.Database, Table: s.Table}
	described, err := definitions.Describe(name, false)
	if err != nil {
		return nil, errUnreadable.With("it has rows of %q, and no definition of that table that can be read", name)
	}
	t := &table{TableMap: described, section: s, quoting: quotingOf(s.Charset), charset: charset.ByName(cmp.Or(s.Charset, "utf8mb4"))}
	if t.charset == nil {
		return nil, errUnreadable.With("its character set %q is unknown", s.Charset)
	}
	if err := cmp.Or(t.place(s.Columns), t.findZone(cmp.Or(s.Zone, d.Settings.SnapshotTimeZone))); err != nil {
		return nil, err
	}
	for i := range t.Columns {
		t.writers = append(t.writers, t.shape(&t.Columns[i]))
	}
	return t, nil
}

var errGeneratedKey = &parser.Fault{
	Problem: "the dump leaves out a column of a table's key, as it does a generated one",
	Remedy:  "Leave the table out with --exclude, and let a connector take its snapshot",
}

// place hides the columns that the rows lack, so that no value stands for them.
func (t *table) place(names []string) error {
	for _, name := range names {
		at := slices.IndexFunc(t.Columns, func(c parser.Column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 || slices.Contains(t.places, at) {
			return errUnreadable.With("the rows of %q have a column %q, which its definition lacks", t.Table, name)
		}
		t.places = append(t.places, at)
	}
	for i := range t.Columns {
		switch col := &t.Columns[i]; {
		case names == nil:
			t.places = append(t.places, i)
		case slices.Contains(t.places, i):
		case slices.ContainsFunc(slices.Concat(t.PrimaryKey, t.Identity), func(part parser.KeyPart) bool { return part.Column == i }):
			return errGeneratedKey.With("%q of %q", col.Name, t.Database+"."+t.Table)
		default:
			col.Internal, t.missing = true, append(t.missing, col.Name)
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
	}
	if err != nil {
		return config.Errorf("the dump's time zone is %q: want a name such as Europe/Berlin, or +01:00, in source.snapshot_time_zone", name)
	}
	return nil
}

// shapeString leaves text in the dump's character set, so that it is converted once.
func (t *table) shapeString(col *parser.Column) cellWriter {
	const widest = 4
	own := col.Charset
	isText := own != charset.Binary && t.charset != charset.Binary
	if isText && own != t.charset && t.charset != charset.UTF8MB4 && (t.charset != charset.UTF8MB3 || own == nil || own.MaxLength() == widest) {
		t.narrowed = append(t.narrowed, col.Name)
	}
	if isText {
		col.Charset = t.charset
	}
	switch {
	case col.Type == parser.TypeChar && own == charset.Binary:
		col.Length = col.Precision
		return prefixed(1)
	case col.Type != parser.TypeBlob && col.Precision*widest <= math.MaxUint16:
		col.Length = math.MaxUint16
		return t.textIn(own, isText, prefixed(2))
	}
	col.Type, col.Length = parser.TypeBlob, 4
	return t.textIn(own, isText, prefixed(4))
}

var errNotText = errors.New("it is not text in the dump's character set; if the dump doesn't name that, set source.snapshot_charset")

// textIn checks text, since damage or a wrong character set would show nowhere else.
func (t *table) textIn(own *charset.Charset, isConverted bool, write cellWriter) cellWriter {
	if !isConverted {
		return write
	}
	isAssumed := t.section.Charset == ""
	return func(dst []byte, l literal) ([]byte, error) {
		if l.kind == raw && own != t.charset && len(l.text) > 0 || isAssumed && !utf8.Valid(l.text) {
			return dst, errNotText
		}
		return write(dst, l)
	}
}

// header returns what stands before the rows of an event: the number of columns, and that each is there.
func (t *table) header() []byte {
	const twoBytes = 252
	count := binary.LittleEndian.AppendUint16([]byte{twoBytes}, uint16(len(t.Columns)))
	return append(count, bytes.Repeat([]byte{0xff}, (len(t.Columns)+7)/8)...)
}

// appendImage overwrites the row's text. values is for its own use, and has room for each column.
func (t *table) appendImage(dst, row []byte, values []literal) ([]byte, error) {
	if err := t.split(row, values); err != nil {
		return dst, err
	}
	nulls := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	for i, l := range values {
		if l.kind == null {
			dst[nulls+i/8] |= 1 << (i % 8)
			continue
		}
		var err error
		dst, err = t.writers[i](dst, l)
		if err != nil {
			return dst, t.errorIn(i, err)
		}
	}
	return dst, nil
}

// errorIn quotes only our own errors, since a library's has the value.
func (t *table) errorIn(column int, err error) error {
	why := fmt.Sprintf("it is no %s", t.Columns[column].Type)
	if errors.Is(err, errNotText) || errors.Is(err, errLiteral) || errors.Is(err, errLabel) {
		why = err.Error()
	}
	return errUnreadable.With("the value of %q in a row of %q: %s", t.Columns[column].Name, t.Database+"."+t.Table, why)
}

func (t *table) split(row []byte, values []literal) error {
	count, err := eachValue(row, t.section, t.quoting, func(n int, l literal) {
		if n < len(t.places) {
			values[t.places[n]] = l
		}
	})
	if err != nil && count < len(t.places) {
		return t.errorIn(t.places[count], errLiteral)
	} else if err != nil {
		count++
	}
	return t.checkWidth(count)
}

func (t *table) checkWidth(values int) error {
	if values == len(t.places) {
		return nil
	}
	hint := ""
	if values < len(t.places) && t.section.Columns == nil {
		hint = " (some tools leave out invisible ones, and those of system versioning)"
	}
	return errUnreadable.With("a row of %q has %d values for %d columns%s", t.Database+"."+t.Table, values, len(t.places), hint)
}
