package format

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// DebeziumOptions are the connector's settings, and its converter's. They must be valid.
type DebeziumOptions struct {
	Prefix  string
	MariaDB bool
	Version string

	KeySchemas, ValueSchemas bool
	ReplaceNullWithDefault   bool

	Decimals, DecimalFormat, UnsignedBigints, Binary, TimePrecision string
	AdjustsYears                                                    bool

	KeyColumns          string
	Skipped             []string
	Tombstones          bool
	TransactionMetadata bool
}

type debeziumDialect struct {
	DebeziumOptions
	keyRules []keyRule
	// The text of the source block up to its time, and of a framing record up to its payload.
	sourceHead, frameKeyHead, frameValueHead string
}

// NewDebezium returns the dialect of Debezium's MySQL and MariaDB connectors, behind Kafka Connect's JsonConverter.
func NewDebezium(options DebeziumOptions) (Dialect, error) {
	d := &debeziumDialect{DebeziumOptions: options}
	d.sourceHead = fmt.Sprintf(`,"source":{"version":"%s.1.Final","connector":%q,"name":%s,"ts_ms":`, d.Version, d.connector(), javaString(d.Prefix))
	d.frameKeyHead, d.frameValueHead = withSchema(d.KeySchemas, frameKeySchema), withSchema(d.ValueSchemas, frameValueSchema)
	var err error
	d.keyRules, err = parseKeyRules(options.KeyColumns)
	return d, err
}

func (d *debeziumDialect) connector() string {
	if d.MariaDB {
		return "mariadb"
	}
	return "mysql"
}

var debeziumOps = [...]byte{parser.Insert: 'c', parser.Update: 'u', parser.Delete: 'd'}

func (d *debeziumDialect) skips(op byte) bool {
	return slices.ContainsFunc(d.Skipped, func(skipped string) bool { return len(skipped) == 1 && skipped[0] == op })
}

func (d *debeziumDialect) Publishes(c *txn.Change) bool {
	if c.Statement != nil {
		return !d.skips('t') && Truncates(c.Statement)
	}
	return !d.skips(debeziumOps[c.Rows.Op])
}

func (d *debeziumDialect) headers() []Header {
	var run [16]byte
	rand.Read(run[:])
	const context = "__debezium.context."
	return []Header{
		{context + "connectorLogicalName", []byte(d.Prefix)}, {context + "taskId", []byte("0")},
		{context + "connectorName", []byte(d.connector())}, {debezium.RunHeader, appendUUID(nil, run, 4)},
	}
}

func appendUUID(dst []byte, id [16]byte, version byte) []byte {
	id[6], id[8] = id[6]&0x0f|version<<4, id[8]&0x3f|0x80
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// moment returns the time that Debezium gives what happens in a transaction, when that is all it knows.
func moment(t *txn.Header, otherwise uint32) (micros int64) {
	if t.OriginalMicros != 0 && !t.GTID.IsZero() {
		return t.OriginalMicros
	}
	return int64(otherwise) * 1e6
}

func (d *debeziumDialect) change(e *Encoder, p *piece, c *change) error {
	d.prepare(e, p.Logged(), c)
	if c.Statement != nil {
		made := entry{topic: c.table.Topic, origin: Origin{Change: &c.Change, Table: c.table, Op: 't'}, standing: c.standing(0), count: Count{N: 1}}
		d.addEnvelope(e, c, &made, nil, nil)
		return nil
	}
	return e.eachRow(c, func(row int) { d.row(e, c, row) })
}

func (c *change) standing(row int) Standing {
	switch {
	case row >= c.sent.N:
		return Due
	case row == c.sent.N-1 && c.sent.Stopped:
		return Doubtful
	}
	return Sent
}

// prepare writes what a change's envelopes have before their row's number, and after it.
func (d *debeziumDialect) prepare(e *Encoder, t *txn.Header, c *change) {
	micros := moment(t, c.Time)
	if c.Position == t.Opening.Position { // its own time is hidden in a payload, or not looked at
		micros = moment(t, t.Opening.Time)
	}
	if c.Statement != nil {
		micros -= micros % 1000
	}
	lead := append(jsontext.AppendInt(append(e.lead[:0], d.sourceHead...), micros/1000), c.table.valueNames...)
	lead = jsontext.AppendInt(append(jsontext.AppendInt(lead, micros), `,"ts_ns":`...), micros*1000)
	lead = jsontext.AppendUint(append(lead, c.table.trailer...), uint64(t.ServerID))
	lead = appendGTID(append(lead, `,"gtid":`...), t.GTID)
	lead = appendName(append(lead, `,"file":`...), debezium.FileName(c.File))
	e.lead = append(jsontext.AppendInt(append(lead, `,"pos":`...), c.Offset), `,"row":`...)

	e.tail = append(e.tail[:0], `,"thread":`...)
	if c.Statement != nil || t.Opening.Thread == 0 {
		e.tail = append(e.tail, "null"...)
	} else {
		e.tail = jsontext.AppendUint(e.tail, uint64(t.Opening.Thread))
	}
	if e.tail = append(e.tail, `,"query":null},"transaction":`...); d.TransactionMetadata && c.Statement == nil {
		e.tail = appendTransactionID(append(e.tail, `{"id":`...), t)
	} else {
		e.tail = append(e.tail, "null"...)
	}
	if len(e.clock) == 0 {
		e.clock = jsontext.AppendInt(append(e.clock, `","ts_ms":`...), e.nowMillis)
		e.clock = jsontext.AppendInt(append(e.clock, `,"ts_us":`...), e.nowNanos/1000)
		e.clock = append(jsontext.AppendInt(append(e.clock, `,"ts_ns":`...), e.nowNanos), '}')
	}
}

func (d *debeziumDialect) row(e *Encoder, c *change, row int) {
	t, op := c.table, c.Rows.Op
	made := entry{
		topic: t.Topic, spread: t.spread, standing: c.standing(row),
		origin: Origin{Change: &c.Change, Table: t, Row: row, Op: debeziumOps[op]}, count: Count{Table: t, Op: op, N: 1},
	}
	made.key = d.addKey(e, t, e.current(op))
	switch {
	case op == parser.Insert:
		d.addEnvelope(e, c, &made, nil, e.row.After)
	case op == parser.Delete:
		d.addDelete(e, c, made)
	case !slices.ContainsFunc(t.key, e.changes):
		d.addEnvelope(e, c, &made, e.row.Before, e.row.After)
	default:
		d.addKeyChange(e, c, made)
	}
}

func (d *debeziumDialect) addKeyChange(e *Encoder, c *change, created entry) {
	deleted := created
	deleted.key = d.addKey(e, c.table, e.row.Before)
	if text := e.chunk.text; bytes.Equal(deleted.key.in(text), created.key.in(text)) { // the change is too fine for the key to show
		d.addEnvelope(e, c, &created, e.row.Before, e.row.After)
		return
	}
	deleted.origin.Op, deleted.headerName = 'd', "__debezium.newkey"
	deleted.header = e.extend(d.appendKeyHeader(e.chunk.text, e, c.table, e.row.After))
	d.addDelete(e, c, deleted)

	created.origin.Op, created.headerName, created.count.N = 'c', "__debezium.oldkey", 0
	created.header = e.extend(d.appendKeyHeader(e.chunk.text, e, c.table, e.row.Before))
	d.addEnvelope(e, c, &created, nil, e.row.After)
}

func (d *debeziumDialect) addDelete(e *Encoder, c *change, made entry) {
	if d.addEnvelope(e, c, &made, e.row.Before, nil); d.Tombstones {
		made.value, made.hole, made.count, made.origin.Op = extent{}, 0, Count{}, OpTombstone
		e.add(&made)
	}
}

func (d *debeziumDialect) addKey(e *Encoder, t *Table, image []parser.Cell) extent {
	if len(t.key) == 0 {
		return extent{}
	}
	text := append(append(e.chunk.text, t.keyHead...), '{')
	for _, i := range t.key {
		text = append(e.appendCell(append(text, t.columns[i].key[1:]...), t, image, i), ',')
	}
	return e.extend(closeSchema(closeList(text, '}'), d.KeySchemas))
}

func (d *debeziumDialect) addEnvelope(e *Encoder, c *change, made *entry, before, after []parser.Cell) {
	text := append(e.chunk.text, c.table.valueHead...)
	text = e.appendImageOrNull(text, c.table, before)
	text = e.appendImageOrNull(append(text, `,"after":`...), c.table, after)
	text = append(jsontext.AppendInt(append(text, e.lead...), int64(made.origin.Row)), e.tail...)
	if d.TransactionMetadata && c.Statement == nil {
		made.hole = len(text)
	}
	text = append(append(append(text, `,"op":"`...), made.origin.Op), e.clock...)
	made.value = e.extend(closeSchema(text, d.ValueSchemas))
	e.add(made)
}

func (e *Encoder) appendImageOrNull(dst []byte, t *Table, image []parser.Cell) []byte {
	if image == nil {
		return append(dst, "null"...)
	}
	return e.scratch.appendImage(dst, t, image, e.row.Before)
}
