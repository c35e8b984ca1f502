package debezium

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// Kafka Connect's schemas, as its JsonConverter writes them.
const (
	sourceFields = `{"type":"string","optional":false,"field":"version"},{"type":"string","optional":false,"field":"connector"},` +
		`{"type":"string","optional":false,"field":"name"},{"type":"int64","optional":false,"field":"ts_ms"},` +
		`{"type":"string","optional":true,"name":"io.debezium.data.Enum","version":1,"parameters":` +
		`{"allowed":"true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},"default":"false","field":"snapshot"},` +
		`{"type":"string","optional":false,"field":"db"},{"type":"string","optional":true,"field":"sequence"},` +
		`{"type":"int64","optional":true,"field":"ts_us"},{"type":"int64","optional":true,"field":"ts_ns"},` +
		`{"type":"string","optional":true,"field":"table"},{"type":"int64","optional":false,"field":"server_id"},` +
		`{"type":"string","optional":true,"field":"gtid"},{"type":"string","optional":false,"field":"file"},` +
		`{"type":"int64","optional":false,"field":"pos"},{"type":"int32","optional":false,"field":"row"},` +
		`{"type":"int64","optional":true,"field":"thread"},{"type":"string","optional":true,"field":"query"}`

	// envelopeSchema takes the row's fields, the table's name and the connector's.
	envelopeSchema = `{"type":"struct","fields":[{"type":"struct","fields":[%[1]s],"optional":true,"name":"%[2]s.Value","field":"before"},` +
		`{"type":"struct","fields":[%[1]s],"optional":true,"name":"%[2]s.Value","field":"after"},` +
		`{"type":"struct","fields":[` + sourceFields + `],"optional":false,"name":"io.debezium.connector.%[3]s.Source","version":1,"field":"source"},` +
		`{"type":"struct","fields":[{"type":"string","optional":false,"field":"id"},{"type":"int64","optional":false,"field":"total_order"},` +
		`{"type":"int64","optional":false,"field":"data_collection_order"}],"optional":true,"name":"event.block","version":1,"field":"transaction"},` +
		`{"type":"string","optional":false,"field":"op"},{"type":"int64","optional":true,"field":"ts_ms"},` +
		`{"type":"int64","optional":true,"field":"ts_us"},{"type":"int64","optional":true,"field":"ts_ns"}],` +
		`"optional":false,"name":"%[2]s.Envelope","version":2}`

	keySchema = `{"type":"struct","fields":[%s],"optional":false,"name":"%s.Key"}`

	frameKeySchema = `{"type":"struct","fields":[{"type":"string","optional":false,"field":"id"}],` +
		`"optional":false,"name":"io.debezium.connector.common.TransactionMetadataKey","version":1}`
	frameValueSchema = `{"type":"struct","fields":[{"type":"string","optional":false,"field":"status"},{"type":"string","optional":false,"field":"id"},` +
		`{"type":"int64","optional":true,"field":"event_count"},{"type":"array","items":{"type":"struct","fields":[` +
		`{"type":"string","optional":false,"field":"data_collection"},{"type":"int64","optional":false,"field":"event_count"}],` +
		`"optional":true,"name":"event.collection","version":1},"optional":true,"field":"data_collections"},` +
		`{"type":"int64","optional":false,"field":"ts_ms"}],"optional":false,"name":"io.debezium.connector.common.TransactionMetadataValue","version":1}`
)

func withSchema(enabled bool, schema string) string {
	if !enabled {
		return ""
	}
	return `{"schema":` + schema + `,"payload":`
}

func closeSchema(dst []byte, enabled bool) []byte {
	if enabled {
		return append(dst, '}')
	}
	return dst
}

// A connectType is a column's type in Kafka Connect, and the way to its values.
type connectType struct {
	kind       string
	parts      string // of a struct or an array
	name, doc  string
	version    int // where it isn't 1
	parameters string
	write      value.Writer
}

func isOptional(col *parser.Column) bool { return col.Nullable || col.SeemsNullable }

func (c *connectType) field(col *parser.Column, defaultValue []byte) string {
	text := fmt.Sprintf(`{"type":%q%s,"optional":%t`, c.kind, c.parts, isOptional(col))
	if c.name != "" {
		text += fmt.Sprintf(`,"name":%q,"version":%d`, c.name, cmp.Or(c.version, 1))
	}
	if c.doc != "" {
		text += fmt.Sprintf(`,"doc":%q`, c.doc)
	}
	if c.parameters != "" {
		text += `,"parameters":{` + c.parameters + "}"
	}
	if defaultValue != nil {
		text += `,"default":` + string(defaultValue)
	}
	return text + `,"field":` + javatext.Quote(col.Name) + "}"
}

// A plan has the text that all records of a table repeat.
type plan struct {
	format             *Format
	table              *format.Table
	key                []int // columns
	keyHead, valueHead string
	database, name     string // in the source block
}

// PlanTable chooses the table's key, and writes its schemas.
func (f *Format) PlanTable(t *format.Table) (format.Plan, error) {
	p, o := &plan{format: f, table: t, key: f.keyOf(t)}, &f.options
	if len(t.Columns) > 0 && !t.IsDefined() {
		t.Warn("a table is known only from the log, which leaves out defaults and BOOLEAN, "+
			"so its keys and values may differ from Debezium's",
			"give the connector's history topic as --schema")
	}
	var valueFields, keyFields []string
	for i := range t.Columns {
		if !t.Columns[i].Hidden && o.ValueSchemas {
			valueFields = append(valueFields, f.fieldOf(&t.Columns[i]))
		}
	}
	for _, i := range p.key {
		keyFields = append(keyFields, f.fieldOf(&t.Columns[i]))
	}
	name := format.Topics{Base: o.Topics.Base, Template: template}.For(t.Map.Database, t.Map.Table)
	p.keyHead = withSchema(o.KeySchemas, fmt.Sprintf(keySchema, strings.Join(keyFields, ","), name))
	p.valueHead = withSchema(o.ValueSchemas, fmt.Sprintf(envelopeSchema, strings.Join(valueFields, ","), name, o.Connector)) + `{"before":`
	snapshot := "null" // the connector leaves it to the schema's default
	if o.ReplaceNullWithDefault {
		snapshot = `"false"`
	}
	p.database = `,"snapshot":` + snapshot + `,"db":` + javatext.Quote(t.Map.Database) + `,"sequence":null,"ts_us":`
	p.name = `,"table":` + javatext.Quote(t.Map.Table) + `,"server_id":`
	const bytesPerColumn = 200
	t.Weight += len(p.valueHead) / bytesPerColumn
	return p, t.CheckShown(p.key)
}

func (f *Format) fieldOf(col *value.Column) string {
	typed := connectType{kind: "string"}
	if col.Redact == nil {
		typed = f.typeOf(col)
	}
	return typed.field(col.Column, col.JSONDefault)
}

// PlanColumn gives a column its type in Kafka Connect, and its default.
func (f *Format) PlanColumn(col *value.Column) {
	col.UseJavaText()
	typed := f.typeOf(col)
	col.Write, col.Kind = typed.write, typed.kind
	if col.Type == parser.TypeEnum && f.options.Version == "3.6" {
		for i, label := range col.Labels {
			col.JSONLabels[i] = []byte(javatext.Quote(escapeCommas(label)))
		}
	}
	if col.Redact == nil {
		col.JSONDefault = f.defaultOf(col)
	}
	if col.JSONDefault != nil && f.options.ReplaceNullWithDefault {
		col.Null = col.JSONDefault
	}
	switch {
	case isOptional(col.Column):
		col.Zero = col.Null
	case col.JSONDefault != nil:
		col.Zero = col.JSONDefault
	default:
		col.Zero = epochOf(col)
	}
}
