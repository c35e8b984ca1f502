package schema

import (
	"cmp"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A columnChange is a column that CREATE, ADD, CHANGE or MODIFY declares.
type columnChange struct {
	// Column is as the words and our own comment have it. What follows from the rest, or from the table, is for resolve.
	Column
	replaces string // for CHANGE and MODIFY
	isChange bool
	optional bool // IF EXISTS or IF NOT EXISTS
	first    bool
	after    string

	charset           charsetChoice
	characters        int // of TEXT(n)
	labels            []sqltext.Token
	notNull, saysNull bool
	saysNotNull       bool
	keptSpelling      string // from our own comment
	comment           comment
	onUpdate          bool
	visibility        string // VISIBLE, INVISIBLE, or empty if it doesn't say
	versioned         bool
	primary, unique   bool
}

// usualColumns spares most tables the growing of their list.
const usualColumns = 16

func (r *reader) column(a *alteration, c columnChange) {
	c.Name = r.columnName()
	r.columnType(&c)
	for !r.atItemEnd() && !r.seesAny("PARTITION", "REMOVE") {
		if !r.typeAttribute(&c) && !r.valueAttribute(&c) && !r.keyAttribute(&c) && !r.otherAttribute(&c) {
			r.fail()
		}
	}
	if c.Kind == "timestamp" && r.implicitTimestamps && !c.saysNull && !c.Generated || c.Period != "" {
		c.notNull = true
	}
	// Only MySQL 8 makes both keys of a column that asks for two.
	for _, key := range []Key{{Name: primaryKey, Unique: true}, {Unique: true}} {
		if key.Parts = []KeyPart{{Column: c.Name}}; c.primary && key.Name != "" || c.unique && key.Name == "" && (!c.primary || r.mySQL8) {
			a.addKeys = append(a.addKeys, keyChange{Key: key, optional: c.optional, ofColumn: true})
		}
	}
	a.addVersioning = a.addVersioning || c.versioned && a.creates
	if a.creates && a.columns == nil {
		a.columns = make([]columnChange, 0, usualColumns)
	}
	a.columns = append(a.columns, c)
}

var charsetWords = map[string]string{"ASCII": "latin1", "UNICODE": "ucs2", "BYTE": "binary"}

func (r *reader) typeAttribute(c *columnChange) bool {
	if name := charsetWords[r.Peek().Keyword()]; name != "" {
		r.Next()
		c.charset = charsetChoice{Charset: Charset{Charset: charset.ByName(name)}, given: true}
		return true
	}
	word := strings.ToLower(r.Peek().Keyword())
	if !r.AcceptAny("UNSIGNED", "ZEROFILL", "SIGNED", "BINARY") {
		return r.charsetOption(&c.charset)
	}
	c.Unsigned = c.Unsigned || (word == "unsigned" || word == "zerofill") && c.Kind != "year"
	c.spelling += " " + word
	return true
}

func (r *reader) valueAttribute(c *columnChange) bool {
	switch {
	case r.Accept("NOT", "NULL"):
		c.notNull, c.saysNotNull = true, true
	case r.Accept("AUTO_INCREMENT"):
		c.notNull, c.AutoIncrement = true, true
	case r.Accept("NULL"):
		c.notNull, c.saysNotNull, c.saysNull = false, false, true
	case r.Accept("SERIAL", "DEFAULT", "VALUE"):
		c.notNull, c.saysNotNull, c.unique, c.AutoIncrement = true, true, true, true
	case r.Accept("DEFAULT"):
		c.Default = r.value()
		c.Uses = namesIn(c.Default)
	case r.Accept("ON", "UPDATE"):
		c.onUpdate = r.value() != ""
	case r.Accept("GENERATED", "ALWAYS", "AS"), r.Accept("AS"):
		if c.Generated = true; r.Accept("ROW") {
			c.Period = strings.ToUpper(r.name())
		} else {
			c.Uses = namesIn(r.group())
		}
	default:
		return false
	}
	return true
}

// namesIn returns the words of an expression that can be columns.
func namesIn(expression string) (names []string) {
	for sql := sqltext.NewLexer(expression, sqltext.Dialect{}); sql.Peek().Kind != sqltext.End; {
		if token := sql.Next(); token.IsName() && !sql.Peek().Is("(") {
			names = append(names, token.Text)
		}
	}
	return names
}

// value takes a default: a literal, a call, or an expression in brackets. NULL is none.
func (r *reader) value() string {
	if r.Accept("NULL") {
		return ""
	}
	var text strings.Builder
	for r.seesAny("-", "+", ".") {
		text.WriteString(r.Next().Text)
	}
	first := r.Peek()
	if first.Kind == sqltext.String {
		var joined strings.Builder
		for r.Peek().Kind == sqltext.String {
			joined.WriteString(r.Next().Text)
		}
		return text.String() + sqltext.QuoteString(joined.String())
	}
	if first.Kind == sqltext.Symbol && !first.Is("(") {
		r.fail()
	}
	text.WriteString(r.item())
	switch next := r.Peek(); {
	case !first.IsName():
	case next.Kind == sqltext.String || next.Kind == sqltext.Bytes: // _latin1'a', DATE '2024-01-01'
		text.WriteString(" " + r.item())
	case next.Is("("):
		text.WriteString(r.item())
	case r.Accept("VALUE", "FOR"):
		text.WriteString(" VALUE FOR " + quoteTable(r.tableName()))
	}
	return text.String()
}

func quoteTable(name Name) string {
	if name.Database == "" {
		return sqltext.QuoteName(name.Table)
	}
	return sqltext.QuoteName(name.Database) + "." + sqltext.QuoteName(name.Table)
}

func (r *reader) keyAttribute(c *columnChange) bool {
	switch {
	case r.Accept("PRIMARY", "KEY"), r.Accept("KEY"):
		c.notNull, c.primary = true, true
	case r.Accept("UNIQUE"):
		r.Accept("KEY")
		c.unique = true
	case r.Accept("CONSTRAINT"):
		if !r.seesAny("CHECK", "REFERENCES") {
			r.name()
		}
	case r.Accept("CHECK"):
		r.group()
	case r.Accept("REFERENCES"):
		r.references()
	default:
		return r.Accept("ENFORCED") || r.Accept("NOT", "ENFORCED")
	}
	return true
}

func (r *reader) references() {
	if r.tableName(); r.sees("(") {
		r.group()
	}
	if r.Accept("MATCH") {
		r.name()
	}
	for r.Accept("ON", "DELETE") || r.Accept("ON", "UPDATE") {
		r.AcceptAny("SET", "NO")
		r.name()
	}
}

func (r *reader) otherAttribute(c *columnChange) bool {
	switch {
	case r.Accept("FIRST"):
		c.first = true
	case r.Accept("AFTER"):
		c.after = r.name()
	case r.Accept("COMMENT"):
		var comment string
		comment, c.comment = r.comment()
		c.charset.Assumed, c.SeemsNullable = strings.Contains(comment, assumedComment), strings.Contains(comment, seemsNullableComment)
		c.WasRequired, c.LabelsNarrowed = strings.Contains(comment, wasRequiredComment), strings.Contains(comment, narrowedComment)
		_, c.keptSpelling, _ = strings.Cut(comment, spellingComment)
	case r.Accept("WITH", "SYSTEM", "VERSIONING"):
		c.versioned = true
	case r.seesAny("VISIBLE", "INVISIBLE"):
		c.visibility = r.Next().Keyword()
	case r.Accept("COMPRESSED"):
		if r.sees("=") {
			r.skipValue()
		}
	case r.AcceptAny("COLUMN_FORMAT", "STORAGE", "SRID", "REF_SYSTEM_ID", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"),
		r.Accept("WITH", "COMPRESSION_DICTIONARY"): // Percona
		r.skipValue()
	default:
		return r.AcceptAny("VIRTUAL", "STORED", "PERSISTENT") || r.Accept("NOT", "SECONDARY") ||
			r.Accept("WITHOUT", "SYSTEM", "VERSIONING") || r.skipEngineOption()
	}
	return true
}

// resolve returns the column as the server stores it.
func (d *draft) resolve(c *columnChange) Column {
	within := c.charset.or(d.new.Charset)
	if d.convertTo != nil && within != binary {
		within = *d.convertTo
	}
	column := c.Column
	column.Type, column.Comment, column.Invisible = c.typeIn(within), d.reading.commentOf(c.comment), c.visibility == "INVISIBLE"
	column.Nullable, column.SeemsNullable = !c.notNull, c.SeemsNullable || !c.saysNotNull && c.Period == ""
	spelling := cmp.Or(c.keptSpelling, c.spelling)
	if c.onUpdate {
		spelling += OnUpdate
	}
	if column.spelling = ""; spelling != column.Spelled() {
		column.spelling = spelling
	}
	return column
}
