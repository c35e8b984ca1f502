package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A shape is what the brackets after a type's name mean.
type shape uint8

const (
	takesNothing shape = iota // or a display width
	takesLength
	takesDigits
	takesFraction
	takesLabels
)

type kind struct {
	logged        parser.ColumnType
	shape         shape
	defaultLength int
	plugin        parser.PluginType
}

var kinds = map[string]kind{
	"tinyint": {logged: parser.TypeTinyInt}, "smallint": {logged: parser.TypeSmallInt}, "mediumint": {logged: parser.TypeMediumInt},
	"int": {logged: parser.TypeInt}, "bigint": {logged: parser.TypeBigInt},
	"decimal":   {logged: parser.TypeDecimal, shape: takesDigits, defaultLength: 10},
	"float":     {logged: parser.TypeFloat, shape: takesDigits},
	"double":    {logged: parser.TypeDouble, shape: takesDigits},
	"bit":       {logged: parser.TypeBit, shape: takesLength, defaultLength: 1},
	"year":      {logged: parser.TypeYear},
	"date":      {logged: parser.TypeDate},
	"time":      {logged: parser.TypeTime, shape: takesFraction},
	"datetime":  {logged: parser.TypeDateTime, shape: takesFraction},
	"timestamp": {logged: parser.TypeTimestamp, shape: takesFraction},
	"char":      {logged: parser.TypeChar, shape: takesLength, defaultLength: 1},
	"varchar":   {logged: parser.TypeVarchar, shape: takesLength},
	"text":      {logged: parser.TypeBlob, defaultLength: 2},
	"enum":      {logged: parser.TypeEnum, shape: takesLabels},
	"set":       {logged: parser.TypeSet, shape: takesLabels},
	"json":      {logged: parser.TypeJSON},
	"vector":    {logged: parser.TypeVector, shape: takesLength, defaultLength: 2048},
	"uuid":      {logged: parser.TypeChar, defaultLength: 16, plugin: parser.PluginUUID},
	"inet4":     {logged: parser.TypeChar, defaultLength: 4, plugin: parser.PluginInet4},
	"inet6":     {logged: parser.TypeChar, defaultLength: 16, plugin: parser.PluginInet6},

	"geometry": {logged: parser.TypeGeometry}, "geometrycollection": {logged: parser.TypeGeometry},
	"point": {logged: parser.TypeGeometry}, "multipoint": {logged: parser.TypeGeometry},
	"linestring": {logged: parser.TypeGeometry}, "multilinestring": {logged: parser.TypeGeometry},
	"polygon": {logged: parser.TypeGeometry}, "multipolygon": {logged: parser.TypeGeometry},
}

var (
	binary = Charset{Charset: charset.Binary}

	synonyms = map[string]Type{
		"int1": {Kind: "tinyint"}, "int2": {Kind: "smallint"}, "int3": {Kind: "mediumint"}, "middleint": {Kind: "mediumint"},
		"int4": {Kind: "int"}, "integer": {Kind: "int"}, "int8": {Kind: "bigint"}, "serial": {Kind: "bigint", Unsigned: true},
		"bool": {Kind: "tinyint", Alias: "boolean"}, "boolean": {Kind: "tinyint", Alias: "boolean"},
		"dec": {Kind: "decimal"}, "fixed": {Kind: "decimal"}, "numeric": {Kind: "decimal"}, "number": {Kind: "decimal"},
		"float4": {Kind: "float"}, "float8": {Kind: "double"}, "real": {Kind: "double", Alias: "real"}, "sql_tsi_year": {Kind: "year"},
		"character": {Kind: "char"}, "varcharacter": {Kind: "varchar"}, "varchar2": {Kind: "varchar"},
		"nchar": {Kind: "char", Charset: Charset{Charset: charset.UTF8MB3}}, "nvarchar": {Kind: "varchar", Charset: Charset{Charset: charset.UTF8MB3}},
		"binary": {Kind: "char", Charset: binary}, "varbinary": {Kind: "varchar", Charset: binary}, "raw": {Kind: "varchar", Charset: binary},
		"tinytext": {Kind: "text", Length: 1}, "mediumtext": {Kind: "text", Length: 3}, "long": {Kind: "text", Length: 3},
		"longtext": {Kind: "text", Length: 4}, "clob": {Kind: "text", Length: 4},
		"tinyblob": {Kind: "text", Length: 1, Charset: binary}, "blob": {Kind: "text", Charset: binary},
		"mediumblob": {Kind: "text", Length: 3, Charset: binary}, "longblob": {Kind: "text", Length: 4, Charset: binary},
		"geomcollection": {Kind: "geometrycollection"},
	}

	// oracleTypes are what these names mean with no brackets under MariaDB's sql_mode=ORACLE.
	oracleTypes = map[string]string{"date": "datetime", "blob": "longblob", "number": "double"}
)

func (r *reader) typeName() (name string, national bool) {
	oracle := r.Dialect.Oracle && !r.Accept("mariadb_schema", ".") || r.Accept("oracle_schema", ".")
	r.Accept("mariadb_schema", ".")
	national, name = r.Accept("NATIONAL"), strings.ToLower(r.Peek().Text)
	if _, isKind := kinds[name]; !r.Peek().IsName() || !isKind && synonyms[name].Kind == "" {
		r.fail()
	}
	r.Next()
	switch {
	case oracle && oracleTypes[name] != "" && !r.sees("("):
		name = oracleTypes[name]
	case name == "double":
		r.Accept("PRECISION")
	case name == "real" && r.Dialect.RealAsFloat:
		name = "float"
	case name == "long" && r.Accept("VARBINARY"):
		name = "mediumblob"
	case name == "long":
		_ = r.AcceptAny("VARCHAR", "VARCHARACTER") || r.Accept("CHAR", "VARYING") || r.Accept("CHARACTER", "VARYING")
	case name == "char" || name == "character" || name == "nchar":
		if r.AcceptAny("VARYING", "VARCHAR") {
			return "varchar", national || name == "nchar"
		}
	}
	return name, national
}

func (r *reader) columnType(c *columnChange) {
	start := r.Lexer
	name, national := r.typeName()
	c.Type = synonyms[name]
	c.Kind = cmp.Or(c.Kind, name)
	c.Length = cmp.Or(c.Length, kinds[c.Kind].defaultLength)
	switch {
	case national:
		c.Charset.Charset = charset.UTF8MB3
	case c.Kind == "json" && r.Dialect.MariaDB:
		c.Type = mariaDBJSON
	}
	c.charset = charsetChoice{Charset: c.Charset, given: c.Charset.Charset != nil}
	if r.Accept("(") {
		r.typeArguments(c)
		r.expect(")")
	} else if c.hasLabels() {
		r.fail()
	}
	if name == "serial" {
		c.notNull, c.saysNotNull, c.unique, c.AutoIncrement = true, true, true, true
	} else {
		c.spelling = spellingOf(start, &r.Lexer)
	}
}

// spellingOf joins the words and numbers of a type, and ends before any labels.
func spellingOf(from sqltext.Lexer, to *sqltext.Lexer) string {
	var text strings.Builder
	for from != *to && from.Peek().Kind != sqltext.End {
		token := from.Next()
		if token.Kind == sqltext.String || token.Kind == sqltext.Bytes {
			return strings.TrimSuffix(text.String(), "(")
		}
		if token.IsName() && text.Len() > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(strings.ToLower(token.Text))
	}
	return text.String()
}

var mariaDBJSON = Type{Kind: "text", Length: 4, Charset: Charset{Charset: charset.UTF8MB4}}

func (r *reader) typeArguments(c *columnChange) {
	if c.hasLabels() {
		for more := true; more; more = r.Accept(",") {
			if kind := r.Peek().Kind; kind != sqltext.String && kind != sqltext.Bytes {
				r.fail()
			}
			c.labels = append(c.labels, r.Next())
		}
		return
	}
	switch n, shape := r.number(), kinds[c.Kind].shape; {
	case c.Kind == "text":
		c.characters = n
	case shape == takesLength:
		c.Length = n
	case shape == takesFraction:
		c.Scale = n
	case shape == takesDigits && r.Accept(","):
		c.Length, c.Scale = cmp.Or(n, c.Length), r.number()
	case c.Kind == "decimal":
		c.Length = cmp.Or(n, c.Length)
	case c.Kind == "float" && n > 24: // bits of precision
		c.Kind = "double"
	}
}

// typeIn settles what depends on the character set.
func (c *columnChange) typeIn(within Charset) Type {
	t := c.Type
	if t.Charset = (Charset{}); !t.hasCharset() {
		return t
	}
	t.Charset = within
	for _, token := range c.labels {
		label := token.Text
		if token.Kind == sqltext.Bytes && within.Charset != nil {
			if converted, whole := within.AppendUTF8(nil, []byte(label)); whole {
				label = string(converted)
			}
		}
		if !t.isBinary() {
			label = strings.TrimRight(label, " ")
		}
		t.Labels = append(t.Labels, label)
	}
	if c.characters > 0 {
		t.Length = textSizeFor(c.characters * within.width())
	}
	t.outgrowVarchar()
	return t
}

// textCapacities are the bytes that TINYTEXT, TEXT, MEDIUMTEXT and LONGTEXT hold.
var textCapacities = []int{1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1}

func textSizeFor(bytes int) int {
	i, _ := slices.BinarySearch(textCapacities, bytes)
	return min(i+1, len(textCapacities))
}

// outgrowVarchar does what a server does outside strict mode.
func (t *Type) outgrowVarchar() {
	if bytes := t.Length * t.Charset.width(); t.Kind == "varchar" && bytes > textCapacities[1] {
		t.Kind, t.Length = "text", textSizeFor(bytes)
	}
}

// characters returns how many a server reckons that the type holds.
func (t *Type) characters() int {
	switch {
	case t.Kind == "text":
		return textCapacities[t.Length-1] / t.Charset.width()
	case t.isString():
		return t.Length / t.Charset.width() // sic
	case t.isStoredApart():
		return textCapacities[3]
	}
	return 1
}

// labelsSurvive reports whether CONVERT TO leaves the labels as they are. MySQL
// keeps their bytes, and reads them in the new character set.
func (t *Type) labelsSurvive(to Charset) bool {
	from := t.Charset.Charset
	isUTF8 := func(c *charset.Charset) bool { return c == charset.UTF8MB3 || c == charset.UTF8MB4 }
	keepsASCII := func(c *charset.Charset) bool { return c == nil || c.KeepsASCII() }
	isASCII := sqltext.IsASCII(strings.Join(t.Labels, ""))
	return !t.hasLabels() || t.isBinary() || from == to.Charset || isUTF8(from) && isUTF8(to.Charset) || isASCII && keepsASCII(from) && keepsASCII(to.Charset)
}

// convertTo follows CONVERT TO CHARACTER SET, which keeps room for as many characters.
func (t *Type) convertTo(to Charset) {
	if !t.hasCharset() || t.isBinary() {
		return
	}
	if t.Kind == "text" {
		t.Length = textSizeFor(t.characters() * to.width())
	}
	t.Charset = to
	t.outgrowVarchar()
}
