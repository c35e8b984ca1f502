package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

const repair = "Write the table's definition as it was at this point to a file, under the line `-- Taken at FILE:OFFSET` " +
	"with this position, and give it as the last --schema, with a start here if another has the table; or where the pipeline has begun, to `binlog2kafka reset --schema FILE`"

// The faults of a table whose map names no columns.
var (
	errDifferent = &parser.Fault{Problem: "a table is not as its definition says", Remedy: repair}
	errInDoubt   = &parser.Fault{Problem: "a table's definition is in doubt", Remedy: repair}
	errNoNames   = &parser.Fault{
		Problem: "a table's columns have no known names, which this format or source.require_names demands", Remedy: repair,
	}
)

// errSign stops a run even where the map names its columns: if the map is misread, numbers would be wrong.
var errSign = &parser.Fault{
	Problem: "a table map and the log's own DDL disagree about a sign",
	Remedy: "Unless the table was altered with sql_log_bin=0, this server's table maps are misread: exclude the table, " +
		"and report the server's version. If it was: " + repair,
}

func (t *Tracker) bind(logged *parser.TableMap) (*parser.TableMap, error) {
	name := Name{Database: logged.Database, Table: logged.Table}
	table, doubt := t.editor.table(name)
	var fault error
	switch {
	case table != nil:
		fault = t.bindTo(table, logged, t.editor.get(keyOf(declaredEntry, name)) != "")
		if dumped, _ := decodeTable(t.editor.get(keyOf(dumpedEntry, name))); fault == nil || dumped != nil && t.bindTo(dumped, logged, false) == nil {
			return logged, nil
		}
	case doubt != "":
		fault = errInDoubt.With("%q: %s. The log has %s", name, doubt, describeLogged(logged))
	case logged.HasNames:
		return logged, nil
	default:
		logged.HasSigns = logged.HasSigns || t.options.AssumesSigned
		return logged, t.unnamed(name)
	}
	if !logged.HasNames || errors.Is(fault, errSign) {
		return nil, fault
	}
	t.warn(name, "going by the column names in the log, and not by the table's definition", fault.Error())
	return logged, nil
}

// bindTo completes a map from a definition, or leaves it alone and says why they differ.
func (t *Tracker) bindTo(table *Table, logged *parser.TableMap, isDeclared bool) error {
	name, columns := Name{Database: logged.Database, Table: logged.Table}, table.loggedColumns()
	places, err := table.locate(logged, t.options.AlibabaRowIDs)
	if err != nil {
		return errDifferent.With("%q: %v. The definition has %s, and the log has %s", name, err, describeColumns(columns), describeLogged(logged))
	}
	for i, place := range places {
		if !logged.HasSigns || !logged.Columns[place].Type.IsInteger() || logged.Columns[place].Unsigned == columns[i].Unsigned {
			continue
		}
		detail := fmt.Sprintf("%q is defined as %s, and the map from server %s has the other sign", columns[i].Name, &columns[i].Type, logged.ServerVersion)
		if isDeclared {
			return errSign.With("%q: %s", name, detail)
		}
		t.warn(name, "going by the signs in the log, and not by the table's definition", detail)
	}
	t.complete(name, table, places, logged)
	return nil
}

func (t *Tracker) unnamed(name Name) error {
	detail := "supply its definition with --schema"
	if other, found := t.editor.otherSpelling(name); found {
		detail = fmt.Sprintf("there is a definition of %q: if the server ignores case, set source.lower_case_table_names", other)
	}
	if t.options.RequireNames {
		return errNoNames.With("%q; %s", name, detail)
	}
	t.warn(name, "a table's columns have no known names, so they are @1, @2, ..., and signs, character sets and labels may be unknown too", detail)
	return nil
}

// loggedColumns returns the columns that are published, in the order of a table map. They must not be changed.
func (t *Table) loggedColumns() []Column {
	columns, isRowID := slices.Clip(t.Columns), func(c Column) bool { return c.Name == parser.AlibabaRowID }
	if slices.ContainsFunc(columns, isRowID) {
		columns = slices.DeleteFunc(slices.Clone(columns), isRowID)
	}
	if !t.Versioned {
		return columns
	}
	period := Type{Kind: "timestamp", Scale: 6}
	return append(columns, Column{Name: "row_start", Type: period, Period: "START"}, Column{Name: "row_end", Type: period, Period: "END"})
}

// storedOn returns the type as the log's server has it, since a dump doesn't say which server it is from.
func (t *Type) storedOn(logged *parser.TableMap) *Type {
	switch {
	case logged.MariaDB && t.Kind == "json":
		return &mariaDBJSON
	case logged.MariaDB && t.Kind == "vector":
		return &Type{Kind: "varchar", Length: 4 * t.Length, Charset: binary}
	}
	return t
}

var modernTypes = map[parser.ColumnType]parser.ColumnType{
	parser.TypeOldTime: parser.TypeTime, parser.TypeOldDateTime: parser.TypeDateTime, parser.TypeOldTimestamp: parser.TypeTimestamp,
}

func (t *Type) fits(logged *parser.Column) bool {
	kind := kinds[t.Kind]
	if logged.Type != kind.logged && modernTypes[logged.Type] != kind.logged {
		return false
	}
	unsure := t.Charset.Charset == nil || t.Charset.Assumed
	switch logged.Type {
	case parser.TypeDecimal:
		return logged.Precision == t.Length && logged.Scale == t.Scale
	case parser.TypeBit:
		return logged.Precision == t.Length
	case parser.TypeEnum:
		return (logged.Length == 1) == (len(t.Labels) < 256)
	case parser.TypeSet:
		size := (len(t.Labels) + 7) / 8
		return logged.Length == size || size > 4 && logged.Length == 8
	case parser.TypeBlob: // its size can follow from its character set
		return logged.Length == t.Length || unsure || logged.Charset != nil && logged.Charset != t.Charset.Charset
	case parser.TypeChar, parser.TypeVarchar:
		width := t.widthIn(logged)
		return width == t.Charset.width() || logged.Charset != nil && width == logged.Charset.MaxLength() || unsure && kind.plugin == 0 && width > 0
	}
	return kind.shape != takesFraction || logged.Scale == t.Scale || logged.Scale == parser.UnknownScale
}

// widthIn returns the bytes to a character that a logged length implies, or zero if none does.
func (t *Type) widthIn(logged *parser.Column) int {
	bytes := logged.Length
	if logged.Compressed {
		bytes-- // the header's
	}
	for _, width := range []int{t.Charset.width(), 1, 2, 3, 4} {
		if bytes == t.Length*width {
			return width
		}
	}
	return 0
}

// complete fills in a map, given the place in it of each of the table's logged columns. All others are the server's own.
func (t *Tracker) complete(name Name, table *Table, places []int, logged *parser.TableMap) {
	columns := make([]Column, len(logged.Columns))
	for i, c := range table.loggedColumns() {
		columns[places[i]] = c
	}
	width := 0 // of a character in the columns whose set is assumed, if their lengths contradict that
	for i := range columns {
		if c := &columns[i]; c.Charset.Assumed && c.isString() && c.Kind != "text" && c.widthIn(&logged.Columns[i]) != c.Charset.width() {
			width = max(c.widthIn(&logged.Columns[i]), 1)
		}
	}
	for i := range logged.Columns {
		have := &logged.Columns[i]
		have.Internal = columns[i].Name == ""
		if have.Internal {
			have.Scale, have.Declared = max(have.Scale, 0), have.Type.String()
			continue
		}
		if columns[i].Charset.Assumed && have.Charset == nil && columns[i].isString() {
			t.assumeCharset(name, have, columns[i].Charset, width)
		}
		if !logged.HasNames {
			have.Name = columns[i].Name
		}
		have.Declared, have.Default, have.SeemsNullable = columns[i].String(), columns[i].Default, columns[i].SeemsNullable
		have.Spelling, have.WasRequired, have.Comment = columns[i].Spelled(), columns[i].WasRequired, columns[i].Comment
		have.Uses, have.LabelsGuessed = columns[i].Uses, columns[i].LabelsNarrowed && have.Labels == nil && !t.options.AllowsQuestionMarks
		columns[i].storedOn(logged).fill(have, logged.HasSigns, width > 0)
	}
	if logged.HasSigns = true; !logged.HasNames {
		logged.HasNames, logged.PrimaryKey = true, table.loggedKey(columns)
	}
	logged.Identity = partsIn(columns, table.identity())
	logged.PromotedKey = len(logged.PrimaryKey) > 0 && table.key(primaryKey) < 0
}

// assumeCharset takes the bytes to a character if the lengths contradict the assumption, and else zero.
// Unless told to trust it, it leaves only the text readable that every likely character set agrees on.
func (t *Tracker) assumeCharset(name Name, logged *parser.Column, assumed Charset, width int) {
	detail := fmt.Sprintf("taking the server's, %s", assumed)
	isUTF8 := assumed.Charset == charset.UTF8MB3 || assumed.Charset == charset.UTF8MB4
	switch {
	case t.options.AssumesCharset && width > 0:
		detail = "text is published if it is UTF-8, and as base64 if not"
	case t.options.AssumesCharset:
	case width >= 3 || width == 0 && isUTF8:
		logged.Charset, logged.CharsetGuessed, detail = charset.UTF8MB4, true, "the run stops at text that is not UTF-8"
	default:
		logged.Charset, logged.CharsetGuessed, detail = charset.ByName("ascii"), true, "the run stops at text that is not ASCII"
	}
	t.warn(name, "the default character set of a table's database is unknown; supply its CREATE DATABASE with --schema", detail)
}

func (t *Type) fill(logged *parser.Column, hasSigns, assumptionFails bool) {
	if !hasSigns {
		logged.Unsigned = t.Unsigned
	}
	if logged.Scale == parser.UnknownScale {
		logged.Scale = t.Scale
	}
	if logged.Labels == nil {
		logged.Labels = t.Labels
	}
	if logged.Plugin = kinds[t.Kind].plugin; logged.Plugin != 0 {
		logged.Charset = charset.Binary
	}
	if logged.Charset == nil && (!t.Charset.Assumed || !assumptionFails) {
		logged.Charset = t.Charset.Charset
	}
}

// loggedKey returns the primary key as a table map would have it: MariaDB adds the end of a row's life.
func (t *Table) loggedKey(columns []Column) (parts []parser.KeyPart) {
	at := t.key(primaryKey)
	if at < 0 {
		return nil
	}
	parts = partsIn(columns, t.Keys[at].Parts)
	end := slices.IndexFunc(columns, func(c Column) bool { return c.Period == "END" })
	if end >= 0 && !slices.Contains(parts, parser.KeyPart{Column: end}) {
		place := len(parts)
		if t.Keys[at].withoutOverlaps {
			place -= 2
		}
		parts = slices.Insert(parts, place, parser.KeyPart{Column: end})
	}
	return parts
}

func partsIn(columns []Column, named []KeyPart) (parts []parser.KeyPart) {
	for _, part := range named {
		if column := columnNamed(columns, part.Column); column >= 0 && part.Column != "" {
			parts = append(parts, parser.KeyPart{Column: column, Prefix: part.Prefix})
		}
	}
	return parts
}

// Describe returns the map that a server would log for a table, for a statement that comes with none.
func (t *View) Describe(name Name, mariaDB bool) (*parser.TableMap, error) {
	described := &parser.TableMap{Database: name.Database, Table: name.Table, MariaDB: mariaDB}
	table, _ := t.editor.table(name)
	if table == nil {
		return described, errNoNames.With("%q", name)
	}
	var places []int
	for i, c := range table.loggedColumns() {
		stored := c.storedOn(described)
		places = append(places, i)
		described.Columns = append(described.Columns, parser.Column{Type: kinds[stored.Kind].logged, Nullable: c.Nullable, Precision: c.Length, Scale: c.Scale})
	}
	(*Tracker)(t).complete(name, table, places, described)
	return described, nil
}

// describeColumns leaves out labels, which come close to being data.
func describeColumns(columns []Column) string {
	var items []string
	for _, c := range columns {
		text := c.String()
		if c.hasLabels() {
			text = c.Kind
		} else if c.isString() && c.Charset.Charset != nil && !c.isBinary() {
			text += " " + c.Charset.String()
		}
		items = append(items, fmt.Sprintf("%q %s", c.Name, text))
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func describeLogged(logged *parser.TableMap) string {
	var items []string
	for _, c := range logged.Columns {
		text := c.Type.String()
		switch {
		case c.Type == parser.TypeChar || c.Type == parser.TypeVarchar:
			text += fmt.Sprintf("(%d bytes)", c.Length)
		case c.Type == parser.TypeBlob:
			text = textSizes[c.Length] + "text or blob"
		case c.Precision > 0:
			text += fmt.Sprintf("(%d,%d)", c.Precision, c.Scale)
		case c.Scale > 0:
			text += fmt.Sprintf("(%d)", c.Scale)
		}
		if c.Name != "" {
			text = fmt.Sprintf("%q %s", c.Name, text)
		}
		items = append(items, text)
	}
	return "(" + strings.Join(items, ", ") + ")"
}
