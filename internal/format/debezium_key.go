package format

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A keyRule is one entry of message.key.columns.
type keyRule struct {
	table   *regexp.Regexp
	columns []*regexp.Regexp
}

// CheckKeyColumns returns what is wrong with a value of message.key.columns.
func CheckKeyColumns(text string) error {
	_, err := parseKeyRules(text)
	return err
}

// wholeName compiles a pattern that must match all of a name, in any case.
func wholeName(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("(?i)^(?:" + strings.TrimSpace(pattern) + ")$")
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
		var rule keyRule
		if rule.table, err = wholeName(item[:colon]); err != nil {
			return nil, err
		}
		for name := range strings.SplitSeq(item[colon+1:], ",") {
			column, err := wholeName(name)
			if err != nil {
				return nil, err
			}
			rule.columns = append(rule.columns, column)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (d *debeziumDialect) keyOf(t *Table) (key []int) {
	for _, rule := range d.keyRules {
		for _, pattern := range rule.columns {
			for i := range t.columns {
				if rule.table.MatchString(t.Name) && pattern.MatchString(t.columns[i].Name) && !slices.Contains(key, i) {
					key = append(key, i)
				}
			}
		}
	}
	switch {
	case key != nil:
		return key
	case t.IsDefined():
		return t.columnsOf(t.Map.Identity)
	}
	return t.columnsOf(t.Map.PrimaryKey)
}

// appendKeyHeader writes a key as Connect's header converter does, which only resembles JSON.
func (d *debeziumDialect) appendKeyHeader(dst []byte, e *Encoder, t *Table, image []parser.Cell) []byte {
	dst = append(dst, '{')
	for _, i := range t.key {
		col, cell := &t.columns[i], cellOf(image, i)
		e.spare = e.appendCell(e.spare[:0], t, image, i)
		dst = append(appendHeaderText(dst, col.Name), ':')
		switch name := d.typeOf(col).name; {
		case cell.Null || col.disguise != nil || string(e.spare) == "null":
			dst = appendHeaderValue(dst, e.spare)
		case name == connectDecimal && col.Type == parser.TypeDecimal:
			dst = javatext.AppendDecimal(dst, e.scratch.plainDecimal(col, cell.Data))
		case name == connectDecimal:
			dst = strconv.AppendUint(dst, col.Uint(cell.Data), 10)
		case name == connectDate || name == connectTime || name == connectTimestamp:
			n, _ := strconv.ParseInt(string(e.spare), 10, 64) // we wrote it
			dst = appendHeaderMoment(dst, n, name)
		default:
			dst = appendHeaderValue(dst, e.spare)
		}
		dst = append(dst, ',')
	}
	return closeList(dst, '}')
}

func appendHeaderValue(dst, value []byte) []byte {
	if value[0] == '"' {
		return appendHeaderText(dst, string(unquoted(value)))
	}
	return append(dst, value...)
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
