package schema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// What SQL has no words for travels in comments, so that it reads back.
const (
	ownComment           = "binlog2kafka: "
	userComment          = "binlog2kafka: commented "
	assumedComment       = "binlog2kafka: character set assumed"
	seemsNullableComment = "binlog2kafka: not declared NOT NULL"
	spellingComment      = "binlog2kafka: declared as "
	wasRequiredComment   = "binlog2kafka: NOT NULL to the connector"
	narrowedComment      = "binlog2kafka: labels from a dump"
	doubtComment         = "binlog2kafka: in doubt: "
)

// sql returns the definition from its opening bracket on. The catalogue keeps
// tables in this form, which takes a fifth of the memory and is stored as it is.
func (t *Table) sql() string {
	var items []string
	for i := range t.Columns {
		items = append(items, t.Columns[i].sql())
	}
	for i := range t.Keys {
		items = append(items, t.Keys[i].sql(t.period.name))
	}
	if p := t.period; p.name != "" {
		items = append(items, fmt.Sprintf("PERIOD FOR %s (%s)", sqltext.QuoteName(p.name), quoteNames([]string{p.start, p.end})))
	}
	if t.keptIdentity != nil {
		items = append(items, t.keptIdentity.sql(""))
	}
	text := "(\n  " + strings.Join(items, ",\n  ") + "\n)"
	if t.Engine != "" {
		text += " ENGINE=" + sqltext.QuoteName(t.Engine)
	}
	if t.Comment != "" {
		text += " COMMENT " + sqltext.QuoteString(userComment+url.QueryEscape(t.Comment))
	}
	if t.Charset.Charset != nil {
		text += " DEFAULT CHARSET=" + t.Charset.String()
		if t.Charset.Assumed {
			text += " COMMENT " + sqltext.QuoteString(assumedComment)
		}
	}
	if t.Versioned {
		text += " WITH SYSTEM VERSIONING"
	}
	return text
}

func (c *Column) sql() string {
	text := sqltext.QuoteName(c.Name) + " " + c.String()
	switch {
	case !c.hasCharset():
	case c.Charset.Charset == nil:
		text += " CHARACTER SET " + unknownCharset
	case !c.isBinary() || c.hasLabels():
		text += " CHARACTER SET " + c.Charset.String()
	}
	if c.Period != "" {
		text += " GENERATED ALWAYS AS ROW " + c.Period
	} else if c.Generated {
		text += " GENERATED ALWAYS AS (expression(" + quoteNames(c.Uses) + "))"
	}
	if c.Invisible {
		text += " INVISIBLE"
	} else if sameName(c.Name, generatedKey) {
		text += " VISIBLE"
	}
	if c.AutoIncrement {
		text += " AUTO_INCREMENT"
	}
	if !c.Nullable {
		text += " NOT NULL"
	} else if c.Kind == "timestamp" || c.AutoIncrement {
		text += " NULL"
	}
	if c.Default != "" {
		text += " DEFAULT " + c.Default
	}
	var comments []string
	if c.Charset.Assumed {
		comments = append(comments, assumedComment)
	}
	if c.SeemsNullable {
		comments = append(comments, seemsNullableComment)
	}
	if c.WasRequired {
		comments = append(comments, wasRequiredComment)
	}
	if c.LabelsNarrowed {
		comments = append(comments, narrowedComment)
	}
	if c.Comment != "" {
		comments = append(comments, userComment+url.QueryEscape(c.Comment))
	}
	if c.spelling != "" {
		comments = append(comments, spellingComment+c.spelling)
	}
	if comments == nil {
		return text
	}
	return text + " COMMENT " + sqltext.QuoteString(strings.Join(comments, "; "))
}

var textSizes = []string{1: "tiny", 2: "", 3: "medium", 4: "long"}

// String returns the type as information_schema has it, less display widths.
func (t *Type) String() string {
	text := t.Kind
	switch {
	case t.Alias != "":
		text = t.Alias
	case t.Kind == "text" && t.isBinary():
		return textSizes[t.Length] + "blob"
	case t.Kind == "text":
		return textSizes[t.Length] + "text"
	case t.isString() && t.isBinary():
		text = strings.Replace(text, "char", "binary", 1)
	}
	switch shape := kinds[t.Kind].shape; {
	case t.hasLabels():
		var labels []string
		for _, label := range t.Labels {
			token := sqltext.Token{Kind: sqltext.String, Text: label}
			if !utf8.ValidString(label) {
				token.Kind = sqltext.Bytes
			}
			labels = append(labels, token.SQL())
		}
		text += "(" + strings.Join(labels, ",") + ")"
	case shape == takesLength:
		text += "(" + strconv.Itoa(t.Length) + ")"
	case shape == takesDigits && t.Length > 0:
		text += "(" + strconv.Itoa(t.Length) + "," + strconv.Itoa(t.Scale) + ")"
	case shape == takesFraction && t.Scale > 0:
		text += "(" + strconv.Itoa(t.Scale) + ")"
	}
	if t.Unsigned {
		text += " unsigned"
	}
	return text
}

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqltext.QuoteName(name)
	}
	return strings.Join(quoted, ",")
}

func (k *Key) sql(period string) string {
	var parts []string
	for _, part := range k.Parts {
		switch {
		case part.place > 0:
			parts = append(parts, fmt.Sprintf("(expression at %d)", part.place))
		case part.Column == "":
			parts = append(parts, "(expression)")
		case part.Prefix > 0:
			parts = append(parts, fmt.Sprintf("%s(%d)", sqltext.QuoteName(part.Column), part.Prefix))
		default:
			parts = append(parts, sqltext.QuoteName(part.Column))
		}
	}
	if k.withoutOverlaps {
		parts = append(parts[:len(parts)-2], sqltext.QuoteName(period)+" WITHOUT OVERLAPS")
	}
	text := "KEY " + sqltext.QuoteName(k.Name)
	if k.Name == primaryKey {
		text = "PRIMARY KEY"
	} else if k.Unique {
		text = "UNIQUE " + text
	}
	if text += " (" + strings.Join(parts, ",") + ")"; k.Hash {
		text += " USING HASH"
	}
	return text
}
