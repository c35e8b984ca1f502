package shape

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A comparison holds one of this run's records against a topic's newest of the same table. What it finds quotes no row.
type comparison struct {
	settings *debezium.Options
	theirs   *sample
	ours     *record
	fields   map[string]*value.Column
	// ddl is what has changed the table between the two.
	ddl   schema.Change
	found []string
}

func (c *comparison) note(format string, args ...any) {
	c.found = append(c.found, fmt.Sprintf(format, args...))
}

// compareEnvelopes finds what differs for every table of a connector alike.
func (c *comparison) compareEnvelopes() {
	theirs, ours := c.theirs, c.ours
	if theirs.keyForm != noKey && theirs.keyForm != jsonKey {
		c.note("its keys are %s, and this run writes only JsonConverter's: publish under another --topic", theirs.keyForm)
	}
	for _, name := range [][2]string{{"name", "kafka.topic"}, {"connector", "output.debezium.connector"}} {
		if had := theirs.source.get(name[0]); !bytes.Equal(had, ours.source.get(name[0])) {
			c.note("its source.%s is %s: set %s to that", name[0], had, name[1])
		}
	}
	if differ := append(onlyInOne(theirs.envelope, ours.envelope), onlyInOne(theirs.source, ours.source)...); len(differ) > 0 {
		c.note("its envelopes are those of Debezium %s, and differ in the fields %q from those of output.debezium.version",
			theirs.source.get("version"), slices.Compact(slices.Sorted(slices.Values(differ))))
	}
	if theirs.hasTombstones && !c.settings.Tombstones || theirs.lacksTombstones && c.settings.Tombstones {
		c.note("its deletes differ in their tombstones: set output.debezium.tombstones_on_delete to %t", theirs.hasTombstones)
	}
	if theirs.streamed == nil {
		return
	}
	if has := theirs.streamed.envelope.get("transaction") != nil; has != c.settings.TransactionMetadata {
		c.note("its field transaction differs: set output.debezium.provide_transaction_metadata to %t", has)
	}
	if has := theirs.streamed.source.get("snapshot") != nil; has != c.settings.ReplaceNullWithDefault {
		c.note("its field source.snapshot differs: set output.debezium.replace_null_with_default to %t", has)
	}
}

func onlyInOne(a, b object) (differ []string) {
	return append(lacking(a, b), lacking(b, a)...)
}

// lacking returns the names that one object has, and another lacks.
func lacking(has, lacks object) []string {
	others := lacks.names()
	return slices.DeleteFunc(has.names(), func(name string) bool { return slices.Contains(others, name) })
}

const giveHistory = "give the connector's history topic as --schema"

func (c *comparison) compareTables() {
	// A table that is made anew may have gained the column; but then the connector may also never have sent it.
	for _, name := range lacking(c.ours.row(), c.theirs.row()) {
		const lacks = "it has no field %q: if the connector's column.exclude.list or column.include.list leaves that out, " +
			"add it to filter.columns.drop; "
		switch {
		case names(c.ddl.Added, name):
		case c.ddl.Replaced:
			c.note(lacks+"the table was made anew in between, so the column may also be new", name)
		default:
			c.note(lacks+"if DDL has added it, %s", name, giveHistory)
		}
	}
	for _, name := range lacking(c.theirs.row(), c.ours.row()) {
		switch {
		case c.fields[name] != nil && c.fields[name].Hidden:
			c.note("it has the field %q, which filter.columns.drop leaves out", name)
		case !names(c.ddl.Removed, name) && !c.ddl.Replaced:
			c.note("it has the field %q, which the table doesn't: a transform may add it; if DDL has dropped it, %s", name, giveHistory)
		}
	}
	before := len(c.found)
	for _, name := range c.theirs.row().names() {
		if field, known := c.fields[name]; known && !field.Hidden && field.Redact == nil {
			c.compareField(field)
		}
	}
	if c.theirs.rowSchema.Name != c.ours.rowSchema.Name {
		c.note("its schema is named %q: binlog2kafka follows neither schema.name.adjustment.mode nor a router's names",
			c.theirs.rowSchema.Name)
	}
	c.compareKeys(len(c.found) > before)
}

func (c *comparison) compareField(field *value.Column) {
	theirs, ours := c.theirs.rowSchema.field(field.Name), c.ours.rowSchema.field(field.Name)
	switch {
	case theirs.Parameters["masked"] != "":
		c.found = append(c.found, masked(field.Name))
	case theirs.Parameters["truncateLength"] != "":
		c.note("its field %q is cut short by column.truncate.to, which binlog2kafka can't do: add it to filter.columns.mask", field.Name)
	case c.ddl.Replaced || names(c.ddl.Redefined, field.Name):
	case !isSameType(theirs, ours):
		c.note("its field %q has the type %s, and this run's has %s: %s", field.Name, describe(theirs), describe(ours),
			explain(field, theirs))
	case !allFit(c.theirs.values[field.Name], field, c.settings), !allFit(c.theirs.keyValues[field.Name], field, c.settings):
		c.note("its field %q has values of another form than this run's: %s", field.Name, explain(field, theirs))
	}
}

func masked(column string) string {
	return fmt.Sprintf("its field %q is masked or hashed, and this run would send it in clear: "+
		"add it to filter.columns.mask or filter.columns.hash", column)
}

const connectJSON = "io.debezium.data.Json"

// isSameType allows for MariaDB's JSON, which its log calls text, and for an ENUM's labels, which Debezium misreads.
func isSameType(theirs, ours connectSchema) bool {
	parameters := func(s connectSchema) map[string]string {
		kept := maps.Clone(s.Parameters)
		delete(kept, "allowed")
		return kept
	}
	isText := theirs.Name == connectJSON && ours.Name == ""
	return theirs.Type == ours.Type && (theirs.Name == ours.Name || isText) && maps.Equal(parameters(theirs), parameters(ours)) &&
		slices.EqualFunc(theirs.Fields, ours.Fields, isSameType)
}

func describe(s connectSchema) string {
	details := slices.Sorted(maps.Keys(s.Parameters))
	if s.Name != "" {
		details = slices.Insert(details, 0, s.Name)
	}
	if len(details) == 0 {
		return s.Type
	}
	return fmt.Sprintf("%s %q", s.Type, details)
}

// compareKeys is strict, since a key's bytes decide its partition.
func (c *comparison) compareKeys(isExplained bool) {
	theirs, ours := c.theirs.key.names(), c.ours.key.names()
	isChanged := c.ddl.Keys || c.ddl.Replaced || slices.ContainsFunc(slices.Concat(theirs, ours), func(name string) bool {
		return names(slices.Concat(c.ddl.Added, c.ddl.Removed, c.ddl.Redefined, c.ddl.NewDefaults), name)
	})
	switch {
	case isChanged, c.theirs.keyForm != noKey && c.theirs.keyForm != jsonKey:
	case !slices.Equal(theirs, ours):
		c.note("its keys are of (%s), and this run's of (%s): set output.debezium.message_key_columns as the connector has it, or %s",
			cmp.Or(strings.Join(theirs, ", "), "nothing"), cmp.Or(strings.Join(ours, ", "), "nothing"), giveHistory)
	case !bytes.Equal(c.theirs.keySchema, c.ours.keySchema) && !isExplained:
		c.note("its keys have another schema than this run's, so rows would land on other partitions: %s", giveHistory)
	}
}

func columnsOf(t *format.Table) map[string]*value.Column {
	byName := map[string]*value.Column{}
	for i := range t.Columns {
		byName[t.Columns[i].Name] = &t.Columns[i]
	}
	return byName
}
