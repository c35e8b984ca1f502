package compare

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A hasher says how one topic's records are hashed. It learns that from the log's, so those must come first.
type hasher struct {
	rules []rule
	*trees
	// learned has the kinds of record that it has seen of the latest tables.
	learned       []kind
	knowsPosition bool
	columns       *columns // nil unless a dump has rows for the topic
}

// trees are shared by the topics that have the same rules.
type trees struct{ value, headers *field }

const inHeaders = "header"

// A kind of record has its fields in the same places.
type kind struct {
	table *format.Table
	op    byte
}

func (all *Topics) treesFor(rules []rule) *trees {
	text := fmt.Sprintf("%q", rules)
	if all.trees[text] != nil {
		return all.trees[text]
	}
	t := &trees{new(field), new(field)}
	reach := func(path []string) *field {
		if path[0] == inHeaders && len(path) > 1 {
			return t.headers.reach(path[1:])
		}
		return t.value.reach(path)
	}
	for i, path := range all.options.ReadBack.SourceFields {
		reach(strings.Split(path, ".")).slot = i + 1
	}
	for _, r := range rules {
		reach(strings.Split(r.path, "\x00")).use = r.use
	}
	if leap := all.options.ReadBack.Leap; leap != nil {
		t.value.leap = leap
		for _, r := range rules {
			if outer, _, _ := strings.Cut(r.path, "\x00"); slices.Contains(leap.Over, outer) {
				if t.value.hasFloats = true; r.use == leftOut {
					t.value.leap = nil
				}
			}
		}
	}
	all.trees[text] = t
	return t
}

// learn notes where the first record of each kind has the time of writing, or whatever else another writer fills otherwise.
func (c *Comparison) learn(h *hasher, r *format.Record, fetched *kafka.Fetched) error {
	const mostKinds = 64
	own, o := kind{r.Origin.Table, r.Origin.Op}, &c.all.options
	if slices.Contains(h.learned, own) {
		return nil
	}
	h.learned = append(h.learned[max(len(h.learned)-mostKinds, 0):], own)
	l := lesson{hasher: h, table: r.Origin.Table, clock: strconv.FormatInt(o.Clock.UnixMilli(), 10), isUnsteady: o.ReadBack.IsUnsteady}
	if change := r.Origin.Change; o.ByGTID && !h.knowsPosition && change != nil && r.Value != nil {
		h.knowsPosition, l.position = true, []string{path.Base(change.File), strconv.FormatInt(change.Offset, 10)}
	}
	parts, err := c.digester.split(fetched)
	for _, p := range parts {
		for name, member := range gjson.ParseBytes(p.value).ForEach {
			l.take([]string{name.Str}, member)
		}
	}
	for _, header := range fetched.Headers {
		content := gjson.ParseBytes(header.Value)
		content.Raw = string(header.Value)
		l.take([]string{inHeaders, header.Key}, content)
	}
	h.trees = c.all.treesFor(h.rules)
	return err
}

// A lesson is what one of the log's records shows.
type lesson struct {
	*hasher
	table      *format.Table
	clock      string
	position   []string // a transform can put it under any name
	isUnsteady func(path, value string) bool
}

func (l *lesson) take(path []string, member gjson.Result) {
	text, col := strings.Trim(member.Raw, `"`), l.columnAt(path)
	var as use
	switch {
	case strings.HasPrefix(text, l.clock):
		as = leftOut
	case col != nil && col.Type == parser.TypeFloat && col.Kind != "double":
		as = asFloat
	case col != nil && (col.Type == parser.TypeFloat || col.Type == parser.TypeDouble):
		as = asDouble
	case col != nil:
	case slices.Contains(l.position, text), l.isUnsteady != nil && l.isUnsteady(strings.Join(path, "."), text):
		as = leftOut
	case member.IsObject():
		for name, inner := range member.ForEach {
			l.take(append(path, name.Str), inner)
		}
	}
	if as != 0 {
		l.rules = withRule(l.rules, rule{strings.Clone(strings.Join(path, "\x00")), as}) // a lone name would keep its whole record
	}
}

// columnAt returns the column that a field has, or nil.
func (l *lesson) columnAt(path []string) *value.Column {
	if l.table == nil || len(path) > 1 && (path[0] == "source" || path[0] == "transaction") || len(path) == 1 && path[0] == "source" {
		return nil
	}
	return columnOf(l.table, path[len(path)-1])
}

func columnOf(t *format.Table, name string) *value.Column {
	if at := slices.IndexFunc(t.Columns, func(col value.Column) bool { return col.Name == name }); at >= 0 {
		return &t.Columns[at]
	}
	return nil
}
