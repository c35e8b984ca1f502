package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// A keyRule is one entry of message.key.columns.
type keyRule struct{ table, columns javatext.Patterns }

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
		rule.table, err = javatext.CompileList(item[:colon])
		if err == nil {
			rule.columns, err = javatext.CompileList(item[colon+1:])
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", item, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (f *Format) keyOf(t *format.Table) (key []int) {
	for _, rule := range f.keyRules {
		for _, pattern := range rule.columns {
			for i := range t.Columns {
				if rule.table.Matches(t.Name) && pattern.Matches(t.Columns[i].Name) && !slices.Contains(key, i) {
					key = append(key, i)
				}
			}
		}
	}
	switch {
	case key != nil && f.options.Release < 205:
		return slices.Sorted(slices.Values(key))
	case key != nil:
		return key
	case t.IsDefined():
		return t.ColumnsOf(t.Map.Identity)
	}
	return t.ColumnsOf(t.Map.PrimaryKey)
}
