package debezium

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A keyRule is one entry of message.key.columns.
type keyRule struct {
	table   *regexp.Regexp
	columns []*regexp.Regexp
}

func parseKeyRules(text string) (rules []keyRule, err error) {
	for item := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		colon := strings.LastIndexByte(item, ':')
		if colon < 0 || strings.TrimSpace(item[colon+1:]) == "" {
			return nil, fmt.Errorf("%q is not DATABASE.TABLE:COLUMN,COLUMN", item)
		}
		table, err := filter.WholeName(item[:colon])
		if err != nil {
			return nil, err
		}
		rule := keyRule{table: table}
		for name := range strings.SplitSeq(item[colon+1:], ",") {
			column, err := filter.WholeName(name)
			if err != nil {
				return nil, err
			}
			rule.columns = append(rule.columns, column)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (f *Format) keyOf(t *format.Table) (key []int) {
	for _, rule := range f.keyRules {
		for _, pattern := range rule.columns {
			for i := range t.Columns {
				if rule.table.MatchString(t.Name) && pattern.MatchString(t.Columns[i].Name) && !slices.Contains(key, i) {
					key = append(key, i)
				}
			}
		}
	}
	switch {
	case key != nil:
		return key
	case t.IsDefined():
		return t.ColumnsOf(t.Map.Identity)
	}
	return t.ColumnsOf(t.Map.PrimaryKey)
}

// appendKeyHeader writes a key as Connect's header converter does, which only resembles JSON.
func (p *plan) appendKeyHeader(dst []byte, e *format.Encoder, image []parser.Cell) []byte {
	dst = append(dst, '{')
	for _, i := range p.key {
		col, cell := &p.table.Columns[i], value.CellOf(image, i)
		e.Spare = e.AppendCell(e.Spare[:0], p.table, image, i)
		dst = append(appendHeaderText(dst, col.Name), ':')
		switch name := p.format.typeOf(col).name; {
		case cell.Null || col.Redact != nil || string(e.Spare) == "null":
			dst = appendHeaderValue(dst, e.Spare)
		case name == connectDecimal && col.Type == parser.TypeDecimal:
			dst = javatext.AppendDecimal(dst, e.Scratch.PlainDecimal(col, cell.Data))
		case name == connectDecimal:
			dst = strconv.AppendUint(dst, col.Uint(cell.Data), 10)
		case name == connectDate || name == connectTime || name == connectTimestamp:
			n, _ := strconv.ParseInt(string(e.Spare), 10, 64) // we wrote it
			dst = appendHeaderMoment(dst, n, name)
		default:
			dst = appendHeaderValue(dst, e.Spare)
		}
		dst = append(dst, ',')
	}
	return jsontext.Close(dst, '}')
}

func appendHeaderValue(dst, text []byte) []byte {
	if text[0] == '"' {
		return appendHeaderText(dst, string(value.Unquoted(text)))
	}
	return append(dst, text...)
}

func appendHeaderText(dst []byte, text string) []byte {
	text = strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)
	return append(append(append(dst, '"'), text...), '"')
}

// appendHeaderMoment chooses its layout by the value, as Connect does.
func appendHeaderMoment(dst []byte, n int64, name string) []byte {
	const day = 24 * 60 * 60 * 1000
	if name == connectDate {
		n *= day
	}
	layout := "2006-01-02T15:04:05.000Z"
	switch {
	case n >= 0 && n < day:
		layout = "15:04:05.000Z"
	case n%day == 0:
		layout = time.DateOnly
	}
	return time.UnixMilli(n).UTC().AppendFormat(dst, layout)
}
