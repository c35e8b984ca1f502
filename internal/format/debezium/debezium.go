// Package debezium is the format of Debezium's MySQL and MariaDB connectors, behind Kafka Connect's JsonConverter.
package debezium

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Options are the connector's settings, and its converter's. They must be valid.
type Options struct {
	Topics    format.Topics // whose base is topic.prefix
	Connector string
	Version   string

	KeySchemas, ValueSchemas bool
	ReplaceNullWithDefault   bool

	Decimals, DecimalFormat, UnsignedBigints, Binary, TimePrecision string
	AdjustsYears                                                    bool

	KeyColumns          string
	Skipped             []string
	Tombstones          bool
	TransactionMetadata bool
}

// template names topics as the connector does.
const template = "{topic}.{database}.{table}"

// Format is a [format.Format].
type Format struct {
	options  Options
	keyRules []keyRule
	headers  []format.Header
	// The text of the source block up to its time, and of a framing record up to its payload.
	sourceHead, frameKeyHead, frameValueHead string
}

// New returns the format for one run of a connector.
func New(o Options) (*Format, error) {
	const context = "__debezium.context."
	o.Topics.Template = cmp.Or(o.Topics.Template, template)
	rules, err := parseKeyRules(o.KeyColumns)
	return &Format{
		options: o, keyRules: rules,
		headers: []format.Header{
			{Name: context + "connectorLogicalName", Value: []byte(o.Topics.Base)}, {Name: context + "taskId", Value: []byte("0")},
			{Name: context + "connectorName", Value: []byte(o.Connector)}, {Name: RunHeader, Value: []byte(uuid.NewString())},
		},
		sourceHead: fmt.Sprintf(`,"source":{"version":"%s.1.Final","connector":%q,"name":%s,"ts_ms":`,
			o.Version, o.Connector, javatext.Quote(o.Topics.Base)),
		frameKeyHead: withSchema(o.KeySchemas, frameKeySchema), frameValueHead: withSchema(o.ValueSchemas, frameValueSchema),
	}, err
}

// Options returns those that the format was made with.
func (f *Format) Options() *Options { return &f.options }

// Traits says that rows must be whole.
func (f *Format) Traits() format.Traits {
	return format.Traits{
		Topics: f.options.Topics, NeedsRows: true, DescribesStatements: f.options.ValueSchemas, FirstLeftOut: filter.ServerSchemas,
	}
}

var ops = [...]byte{parser.Insert: 'c', parser.Update: 'u', parser.Delete: 'd'}

func (f *Format) skips(op byte) bool {
	return slices.ContainsFunc(f.options.Skipped, func(skipped string) bool { return len(skipped) == 1 && skipped[0] == op })
}

// Publishes goes by skipped.operations.
func (f *Format) Publishes(c *txn.Change) bool {
	if c.Statement != nil {
		return !f.skips('t') && format.Truncates(c.Statement)
	}
	return !f.skips(ops[c.Rows.Op])
}
