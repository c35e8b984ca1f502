package debezium

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// How a schema change describes its table.

const describing = "io.debezium.connector.schema."

func optionalText(text *string) *connect.Value {
	if text == nil {
		return connect.Null(connect.Optional(connect.String))
	}
	return connect.ConstantText(*text, true)
}

// integer is null for -1, if it may be.
func integer(n int, optional bool) *connect.Value {
	s := &connect.Schema{Type: connect.Int32, Optional: optional}
	if optional && n < 0 {
		return connect.Null(s)
	}
	return connect.Constant(s, connect.Datum{Int: int64(n)})
}

func truth(holds bool) *connect.Value {
	return connect.Constant(connect.Optional(connect.Boolean), connect.Truth(holds))
}

func texts(items []string) *connect.Value {
	var list connect.Datum
	for _, item := range items {
		list = list.With(connect.Text(strings.ToValidUTF8(item, "\uFFFD")))
	}
	return connect.Constant(&connect.Schema{Type: connect.Array, Optional: true, Items: connect.Required(connect.String)}, list)
}

func (f *Format) tableChange(c *schemaChange) *connect.Value {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	return connect.NewStruct(f.named(describing+"Change", 1, false), member("type", connect.ConstantText(c.verb, false)),
		member("id", connect.ConstantText(quote(c.Name.Database)+"."+quote(c.Name.Table), false)), member("table", f.describeTable(c.Now)))
}

func (f *Format) describeTable(t *schema.Table) *connect.Value {
	isOptional := f.options.Release >= 204
	if t == nil {
		empty := f.describeTable(new(schema.Table))
		if isOptional {
			return connect.Null(empty.Schema)
		}
		return empty
	}
	var columns []*connect.Value
	for i := range t.Columns {
		columns = append(columns, f.describeColumn(&t.Columns[i], i+1))
	}
	list := &connect.Schema{Type: connect.Array, Items: f.describeColumn(new(schema.Column), 0).Schema}
	return connect.NewStruct(f.named(describing+"Table", 1, isOptional), member("defaultCharsetName", charsetName(t.Charset.Charset)),
		member("primaryKeyColumnNames", texts(t.Identity())), member("columns", connect.NewArray(list, columns)),
		member("comment", optionalText(commentText(t.Comment))))
}

func charsetName(c *charset.Charset) *connect.Value {
	if c == nil {
		return optionalText(nil)
	}
	return optionalText(new(strings.TrimSuffix(c.String(), "mb3")))
}

func (f *Format) describeColumn(c *schema.Column, position int) *connect.Value {
	d := f.declarationOf(c.Spelled(), c.Labels)
	name := charsetName(nil)
	if d.isText() {
		name = charsetName(c.Charset.Charset)
	}
	// The older grammar takes ON UPDATE after a default for part of that.
	counts := truth(c.AutoIncrement || d.onUpdate && (c.Default == "" || f.options.Release >= 306))
	members := []connect.Member{
		member("name", connect.ConstantText(c.Name, false)), member("jdbcType", integer(d.jdbc, false)), member("nativeType", integer(-1, true)),
		member("typeName", connect.ConstantText(d.name, false)), member("typeExpression", optionalText(&d.name)), member("charsetName", name),
		member("length", integer(d.length, true)), member("scale", integer(d.scale, true)), member("position", integer(position, false)),
		member("optional", truth((c.Nullable || c.SeemsNullable) && !c.WasRequired)), member("autoIncremented", counts),
		member("generated", counts), member("comment", optionalText(commentText(c.Comment))),
	}
	if f.options.Release >= 200 {
		members = append(members, member("defaultValueExpression", optionalText(f.defaultExpression(c))), member("enumValues", labelsAsSQL(c)))
	}
	return connect.NewStruct(f.named(describing+"Column", 1, false), members...)
}

func labelsAsSQL(c *schema.Column) *connect.Value {
	if len(c.Labels) == 0 {
		return connect.Null(texts(nil).Schema)
	}
	var labels []string
	for _, label := range c.Labels {
		labels = append(labels, "'"+strings.ReplaceAll(label, "'", "''")+"'")
	}
	return texts(labels)
}

// defaultExpression returns a literal as it was typed, less its quotes.
func (f *Format) defaultExpression(c *schema.Column) *string {
	l, ok := readLiteral(c.Default)
	switch {
	case !ok:
		return nil
	case l.isNow:
		return new("1970-01-01 00:00:00")
	case l.isBytes && c.Kind == "bit":
		return new(strconv.FormatUint(l.number().Num().Uint64(), 2))
	case strings.HasPrefix(c.Default, "_") && f.options.Release < 306: // with its character set
		return new(strings.Replace(c.Default, " ", "", 1))
	case l.isBytes && f.options.Release >= 308 && !utf8.ValidString(l.text):
		return nil
	case l.isBytes && f.options.Release < 308, strings.EqualFold(c.Default, "TRUE"), strings.EqualFold(c.Default, "FALSE"):
		return &c.Default
	}
	return new(l.escaped(f.options.Release))
}
