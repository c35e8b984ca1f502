package schema

import (
	"fmt"
	"regexp"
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

// FromRecords returns the definitions that a connector has after some records of its history.
func FromRecords(path string, records []Record, options DumpOptions) (*Catalog, error) {
	l := newLoader(options)
	l.file = &dumpFile{path: path, dialect: sqltext.Dialect{AnyServer: true}}
	for _, record := range records {
		if match := serverCharsetSetting.FindStringSubmatch(record.SQL); match != nil {
			l.editor.serverCharset = charset.ByName(match[1])
		}
		l.file.database = record.Database
		if err := l.statement([]byte(strings.TrimRight(record.SQL, "; \n")), record.Line); err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, record.Line, err)
		}
	}
	return l.editor.snapshot(), nil
}
