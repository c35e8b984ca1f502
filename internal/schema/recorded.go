package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

var serverCharsetSetting = regexp.MustCompile(`^SET character_set_server *= *(\w+)`)

// A Record is one statement of a connector's history.
type Record struct {
	Database, SQL string
	Line          int
}

// Tables returns those that the statement names.
func (record Record) Tables() []Name { return record.read().tables() }

func (record Record) read() statement {
	return (&reader{Lexer: sqltext.NewLexer(record.SQL, sqltext.Dialect{AnyServer: true}), database: record.Database}).statement()
}

// FromRecords returns the definitions that a connector has after some records of its history.
func FromRecords(path string, records []Record, options DumpOptions) (*Catalog, error) {
	l := newLoader(options)
	l.file = &dumpFile{path: path}
	for _, record := range records {
		if match := serverCharsetSetting.FindStringSubmatch(record.SQL); match != nil {
			l.editor.serverCharset = charset.ByName(match[1])
		}
		l.file.database = record.Database
		if options.Reading.Ignores != nil && options.Reading.ignores(record.SQL, record.read()) {
			continue
		}
		if err := l.statement([]byte(strings.TrimRight(record.SQL, "; \n")), record.Line); err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, record.Line, err)
		}
	}
	return l.editor.clone(), nil
}

// Has reports whether a table is defined, or in doubt.
func (c *Catalog) Has(name Name) bool { return c.get(tableKey(name)) != "" }

// HasColumnsOf reports whether a table has the columns that it has in another catalogue, by name and in order, if that knows them.
func (c *Catalog) HasColumnsOf(other *Catalog, name Name) bool {
	own, _ := c.Table(name)
	wanted, _ := other.Table(name)
	return wanted == nil || own != nil && slices.EqualFunc(own.columnNames(), wanted.columnNames(), sameName)
}

// Records returns statements that give a connector the definitions, in place of any that it has.
func (c *Catalog) Records() (records []Record) {
	for _, k := range c.keys(databaseEntry) {
		if known := parseDatabase(c.get(k)).charset; known.Charset != nil && !known.Assumed {
			records = append(records, Record{
				Database: k.Database, SQL: "CREATE DATABASE IF NOT EXISTS " + sqltext.QuoteName(k.Database) + " CHARACTER SET " + known.forConnector(),
			})
		}
	}
	for _, name := range c.Tables() {
		if table, _ := c.Table(name); table != nil {
			records = append(records, Record{Database: name.Database, SQL: "DROP TABLE IF EXISTS " + quoteTable(name)},
				Record{Database: name.Database, SQL: "CREATE TABLE " + quoteTable(name) + " " + table.forConnector()})
		}
	}
	return records
}

// ShowCreate returns the definition as far as it shapes records, in the words that a server would show.
func (t Table) ShowCreate(name string) string {
	t.Columns = slices.Clone(t.Columns)
	for i := range t.Columns {
		c := &t.Columns[i]
		c.spelling, c.SeemsNullable = c.Shown(), false
	}
	return "CREATE TABLE " + sqltext.QuoteName(name) + " " + t.forConnector()
}

// Shown returns the type as a server shows it, with a display width only if that was declared.
func (c *Column) Shown() string {
	own := c.Type
	own.Alias = ""
	switch spelled := strings.TrimSuffix(c.Spelled(), OnUpdate); {
	case c.Alias == "boolean":
		return "tinyint(1)"
	case strings.HasSuffix(c.Kind, "int") && strings.HasPrefix(spelled, c.Kind+"("):
		return spelled
	}
	return own.String()
}

// forConnector uses the name that every version's grammar has.
func (c Charset) forConnector() string { return strings.TrimSuffix(c.String(), "mb3") }

// forConnector has only what shapes a connector's records, in the words that it was declared with.
func (t *Table) forConnector() string {
	var items []string
	for i := range t.Columns {
		items = append(items, t.Columns[i].forConnector())
	}
	if key := t.Identity(); len(key) > 0 && t.key(primaryKey) >= 0 {
		items = append(items, "PRIMARY KEY ("+quoteNames(key)+")")
	} else if len(key) > 0 {
		items = append(items, "UNIQUE KEY ("+quoteNames(key)+")")
	}
	text := "(" + strings.Join(items, ", ") + ")"
	if t.Charset.Charset != nil {
		text += " DEFAULT CHARSET=" + t.Charset.forConnector()
	}
	if t.Versioned {
		text += " WITH SYSTEM VERSIONING"
	}
	if t.Comment != "" {
		text += " COMMENT=" + t.Comment
	}
	return text
}

func (c *Column) forConnector() string {
	declared, isSetOnUpdate := strings.CutSuffix(c.Spelled(), OnUpdate)
	if c.hasLabels() {
		declared = c.String()
	}
	text := sqltext.QuoteName(c.Name) + " " + declared
	if isNational := strings.HasPrefix(declared, "n"); c.hasCharset() && c.Charset.Charset != nil && !c.isBinary() && !isNational {
		text += " CHARACTER SET " + c.Charset.forConnector()
	}
	if c.WasRequired || !c.Nullable && !c.SeemsNullable {
		text += " NOT NULL"
	}
	if c.AutoIncrement {
		text += " AUTO_INCREMENT"
	}
	if c.Default != "" && !strings.HasPrefix(c.Default, "(") {
		text += " DEFAULT " + c.Default
	}
	if isSetOnUpdate {
		text += " ON UPDATE CURRENT_TIMESTAMP"
	}
	if c.Comment != "" {
		text += " COMMENT " + c.Comment
	}
	return text
}
