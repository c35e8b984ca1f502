package shape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A comparison holds one of this run's records against a topic's newest of the same table. What it finds quotes no row.
type comparison struct {
	options *Options
	theirs  *sample
	ours    *record
	fields  map[string]*value.Column
	// ddl is what has changed the table between the two.
	ddl   schema.Change
	found []string
}

func (c *comparison) note(format string, args ...any) {
	c.found = append(c.found, fmt.Sprintf(format, args...))
}

// isComparable reports whether the two have their fields in the same place.
func (c *comparison) isComparable() bool {
	return c.theirs.valueForm == c.ours.valueForm && (c.theirs.envelope == nil) == (c.ours.envelope == nil)
}

// compareForms finds other converters, and other transforms.
func (c *comparison) compareForms() {
	theirs, ours := c.theirs, c.ours
	remedy := func(part string) string {
		had, setting := theirs.valueForm, "schemas"
		if part == "key" {
			had, setting = theirs.key.form, "key_schemas"
		}
		if isFlattened := theirs.envelope == nil; !c.options.OfConnector && (had == jsonForm || had == schemaForm) && !isFlattened {
			return fmt.Sprintf("set output.debezium.%s to %t", setting, had == schemaForm)
		}
		if c.options.OfConnector {
			return "compare " + part + ".converter and the transforms with those that the connector had"
		}
		return "pass the connector's own settings as --connector"
	}
	if theirs.key.form != ours.key.form && theirs.key.form != noForm && ours.key.form != noForm {
		c.note("its keys are %s, and this run's are %s: %s", theirs.key.form, ours.key.form, remedy("key"))
	}
	// An outbox's payload may be an object or anything else.
	isBare := func(f form) bool {
		return c.options.Settings.IsFreeForm && f != schemaForm && f != avroForm && f != registryForm
	}
	switch {
	case theirs.valueForm != ours.valueForm && (!isBare(theirs.valueForm) || !isBare(ours.valueForm)):
		c.note("its values are %s, and this run's are %s: %s", theirs.valueForm, ours.valueForm, remedy("value"))
	case theirs.envelope == nil && ours.envelope != nil:
		c.note("its values are flattened, and this run's are envelopes: %s", remedy("value"))
	case theirs.envelope != nil && ours.envelope == nil:
		c.note("its values are envelopes, and this run's are flattened: %s", remedy("value"))
	}
}

// compareEnvelopes finds what differs for every table of a connector alike.
func (c *comparison) compareEnvelopes() {
	theirs, ours, settings := c.theirs, c.ours, c.options.Settings
	c.compareForms()
	if theirs.envelope == nil || ours.envelope == nil {
		return
	}
	for _, name := range [][2]string{{"name", "kafka.topic"}, {"connector", "output.debezium.connector"}} {
		if had := theirs.source.Get(name[0]); !bytes.Equal(had, ours.source.Get(name[0])) {
			c.note("its source.%s is %s: set %s to that", name[0], had, name[1])
		}
	}
	if differ := append(onlyInOne(theirs.envelope, ours.envelope), onlyInOne(theirs.source, ours.source)...); len(differ) > 0 {
		c.note("its envelopes are those of Debezium %s, and differ in the fields %q from those of output.debezium.version",
			theirs.source.Get("version"), slices.Compact(slices.Sorted(slices.Values(differ))))
	}
	if theirs.hasTombstones && !settings.Tombstones || theirs.lacksTombstones && settings.Tombstones && len(settings.Transforms) == 0 {
		c.note("its deletes differ in their tombstones: set output.debezium.tombstones_on_delete to %t", theirs.hasTombstones)
	}
	if theirs.streamed == nil {
		return
	}
	if has := theirs.streamed.envelope.Get("transaction") != nil; has != settings.TransactionMetadata {
		c.note("its field transaction differs: set output.debezium.provide_transaction_metadata to %t", has)
	}
	if has := theirs.streamed.source.Get("snapshot") != nil; has != (ours.source.Get("snapshot") != nil) {
		c.note("its field source.snapshot differs: set output.debezium.replace_null_with_default to %t", has)
	}
}

func onlyInOne(a, b jsontext.Object) (differ []string) {
	return append(lacking(a, b), lacking(b, a)...)
}

// lacking returns the names that one object has, and another lacks.
func lacking(has, lacks jsontext.Object) []string {
	others := lacks.Names()
	return slices.DeleteFunc(has.Names(), func(name string) bool { return slices.Contains(others, name) })
}

const giveHistory = "give the connector's history topic as --schema"

func (c *comparison) compareTables() {
	if c.options.Settings.IsFreeForm {
		c.compareKeys(false)
		return
	}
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
	for _, name := range c.theirs.row().Names() {
		if field := c.fields[name]; slices.Contains(c.ours.row().Names(), name) && (field == nil || field.Redact == nil) {
			c.compareField(name, field)
		}
	}
	// A router gives the records of several tables one topic, and may leave them their own schemas.
	if c.theirs.rowSchema.Name != c.ours.rowSchema.Name && (c.theirs.envelope != nil || !c.options.Settings.Routes) {
		c.note("its schema is named %q: compare schema.name.adjustment.mode and the routers with the connector's", c.theirs.rowSchema.Name)
	}
	c.compareKeys(len(c.found) > before)
}

// compareField takes nil for a field that is named after no column.
func (c *comparison) compareField(name string, field *value.Column) {
	theirs, ours := c.theirs.rowSchema.field(name), c.ours.rowSchema.field(name)
	switch {
	case theirs.Parameters["masked"] != "" && ours.Parameters["masked"] == "":
		c.found = append(c.found, masked(name))
	case theirs.Parameters["truncateLength"] != "" && ours.Parameters["truncateLength"] == "":
		c.note("its field %q is cut short by column.truncate.to: pass settings that have that as --connector, "+
			"or add it to filter.columns.mask", name)
	case c.ddl.Replaced || names(c.ddl.Redefined, name):
	case !isSameType(theirs, ours):
		c.note("its field %q has the type %s, and this run's has %s: %s", name, describe(theirs), describe(ours), explain(field, theirs))
	case c.ours.valueForm != avroForm && !c.fit(c.theirs.values[name], c.ours.row().Get(name), field),
		c.ours.key.form != avroForm && !c.fit(c.theirs.keyValues[name], c.ours.key.fields.Get(name), field):
		c.note("its field %q has values of another form than this run's: %s", name, explain(field, theirs))
	}
}

// fit reports whether this run could have written some values. Where a transform may have changed its own, it goes by that.
func (c *comparison) fit(theirs []json.RawMessage, own json.RawMessage, field *value.Column) bool {
	settings := c.options.Settings
	if field != nil && (len(settings.Transforms) == 0 || own != nil && fits(own, field, settings)) {
		return allFit(theirs, field, settings)
	}
	return own == nil || len(theirs) == 0 || isNumber(own) == isNumber(theirs[0])
}

func masked(column string) string {
	return fmt.Sprintf("its field %q is masked or hashed, and this run would send it in clear: "+
		"compare the connector's column.mask settings, or add it to filter.columns.mask or filter.columns.hash", column)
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
	theirs, ours := c.theirs.key.fields.Names(), c.ours.key.fields.Names()
	isChanged := c.ddl.Keys || c.ddl.Replaced || slices.ContainsFunc(slices.Concat(theirs, ours), func(name string) bool {
		return names(slices.Concat(c.ddl.Added, c.ddl.Removed, c.ddl.Redefined, c.ddl.NewDefaults), name)
	})
	switch {
	case isChanged, c.theirs.key.form != c.ours.key.form && c.theirs.key.form != noForm && c.ours.key.form != noForm:
	case !slices.Equal(theirs, ours):
		c.note("its keys are of (%s), and this run's of (%s): set output.debezium.message_key_columns as the connector has it, or %s",
			cmp.Or(strings.Join(theirs, ", "), "nothing"), cmp.Or(strings.Join(ours, ", "), "nothing"), giveHistory)
	case !isExplained && c.theirs.key.text != c.ours.key.text && (c.theirs.envelope != nil || c.isOfOneTable()):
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

// isOfOneTable reports whether a record that names no table must be of the same one as ours.
func (c *comparison) isOfOneTable() bool {
	return !c.options.Settings.Routes || c.theirs.rowSchema.Name == c.ours.rowSchema.Name
}
