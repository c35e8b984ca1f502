package format

import (
	"cmp"
	"fmt"
	"strings"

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
	write      valueWriter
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
	return text + `,"field":` + javaString(col.Name) + "}"
}

func (d *debeziumDialect) plan(t *Table) error {
	fields := make([]string, len(t.columns))
	var valueFields, keyFields []string
	for i := range t.columns {
		if fields[i] = d.planColumn(&t.columns[i]); !t.columns[i].hidden {
			valueFields = append(valueFields, fields[i])
		}
	}
	if len(t.columns) > 0 && !t.IsDefined() {
		t.warn("a table is known only from the log, which leaves out defaults and BOOLEAN, so its keys and values may differ from Debezium's",
			"give the connector's history topic as --schema")
	}
	t.key = d.keyOf(t)
	for _, i := range t.key {
		keyFields = append(keyFields, fields[i])
	}
	name := Topics{d.Prefix, DebeziumTemplate}.For(t.Map.Database, t.Map.Table)
	t.keyHead = []byte(withSchema(d.KeySchemas, fmt.Sprintf(keySchema, strings.Join(keyFields, ","), name)))
	t.valueHead = []byte(withSchema(d.ValueSchemas, fmt.Sprintf(envelopeSchema, strings.Join(valueFields, ","), name, d.connector())) + `{"before":`)
	snapshot := "null" // the connector leaves it to the schema's default
	if d.ReplaceNullWithDefault {
		snapshot = `"false"`
	}
	t.valueNames = []byte(`,"snapshot":` + snapshot + `,"db":` + javaString(t.Map.Database) + `,"sequence":null,"ts_us":`)
	t.trailer = []byte(`,"table":` + javaString(t.Map.Table) + `,"server_id":`)
	t.spread.ByKey = len(t.key) > 0
	return t.checkShown(t.key)
}

// DebeziumTemplate names topics as the connector does.
const DebeziumTemplate = "{topic}.{database}.{table}"

// planColumn returns the column's field in a schema.
func (d *debeziumDialect) planColumn(col *column) string {
	col.useJavaText()
	typed := d.typeOf(col)
	if col.write = typed.write; col.Type == parser.TypeEnum && d.Version == "3.6" {
		for i, label := range col.Labels {
			col.labels[i] = []byte(javaString(escapeCommas(label)))
		}
	}
	defaultValue := d.defaultOf(col)
	if col.disguise != nil {
		typed, defaultValue = connectType{kind: "string"}, nil
	}
	col.kind = typed.kind
	if defaultValue != nil && d.ReplaceNullWithDefault {
		col.null = defaultValue
	}
	switch {
	case isOptional(col.Column):
		col.zero = col.null
	case defaultValue != nil:
		col.zero = defaultValue
	default:
		col.zero = epochOf(col.Column)
	}
	return typed.field(col.Column, defaultValue)
}

// A Field is a column of a table in Debezium's format.
type Field struct {
	*parser.Column
	Kind     string // its type in Kafka Connect, such as int32
	Binary   bool   // a string of bytes
	Dropped  bool   // by a column rule
	Redacted bool   // masked or hashed by one
}

// Fields returns those of a table in Debezium's format, by name.
func (t *Table) Fields() map[string]Field {
	fields := map[string]Field{}
	for i := range t.columns {
		col := &t.columns[i]
		fields[col.Name] = Field{
			Column: col.Column, Kind: col.kind, Binary: col.Type.IsString() && col.isBinary(), Dropped: col.hidden, Redacted: col.disguise != nil,
		}
	}
	return fields
}
