package format

import (
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// The records and counts of provide.transaction.metadata.

func appendTransactionID(dst []byte, t *txn.Header) []byte {
	if !t.GTID.IsZero() {
		return appendGTID(dst, t.GTID)
	}
	return appendName(dst, debezium.TransactionID(t.Opening.File, t.Opening.Offset))
}

func (d *debeziumDialect) begin(e *Encoder, p *piece) {
	d.frame(e, p, OpBegin, p.BeginSent, p.Logged().Opening.Time)
}

func (d *debeziumDialect) end(e *Encoder, p *piece) {
	d.frame(e, p, OpEnd, p.EndSent, p.Logged().ClosingTime)
}

func (d *debeziumDialect) frame(e *Encoder, p *piece, op byte, sent bool, time uint32) {
	t := p.Logged()
	if !d.TransactionMetadata || t.Opening.Standalone || t.Opening.File == "" {
		return
	}
	made := entry{topic: debezium.TransactionTopic(d.Prefix), spread: Spread{ByKey: true}, origin: Origin{Op: op}}
	if sent {
		made.standing = Sent
	}
	text := appendTransactionID(append(append(e.chunk.text, d.frameKeyHead...), `{"id":`...), t)
	made.key = e.extend(closeSchema(append(text, '}'), d.KeySchemas))

	if text = append(e.chunk.text, d.frameValueHead...); op == OpBegin {
		text = appendTransactionID(append(text, `{"status":"BEGIN","id":`...), t)
		text = append(text, `,"event_count":null,"data_collections":null`...)
	} else {
		text = appendTransactionID(append(text, `{"status":"END","id":`...), t)
		made.hole = len(text)
	}
	text = strconv.AppendInt(append(text, `,"ts_ms":`...), moment(t, time)/1000, 10)
	made.value = e.extend(closeSchema(append(text, '}'), d.ValueSchemas))
	e.add(&made)
}

// orders counts a transaction's records, in all and by table.
type orders struct {
	total   int64
	tables  []string
	byTable map[string]int64
}

func (o *orders) reset() {
	if o.total > 0 {
		o.total, o.tables = 0, o.tables[:0]
		clear(o.byTable)
	}
}

func (*debeziumDialect) fillHole(dst []byte, made *entry, o *orders) []byte {
	if made.origin.Op == OpEnd {
		dst = append(strconv.AppendInt(append(dst, `,"event_count":`...), o.total, 10), `,"data_collections":[`...)
		for _, name := range o.tables {
			dst = append(append(append(dst, `{"data_collection":`...), javaString(name)...), `,"event_count":`...)
			dst = append(strconv.AppendInt(dst, o.byTable[name], 10), "},"...)
		}
		return closeList(dst, ']')
	}
	name := made.count.Table.Name
	if o.byTable == nil {
		o.byTable = map[string]int64{}
	}
	if o.byTable[name]++; o.byTable[name] == 1 {
		o.tables = append(o.tables, name)
	}
	o.total++
	dst = strconv.AppendInt(append(dst, `,"total_order":`...), o.total, 10)
	return append(strconv.AppendInt(append(dst, `,"data_collection_order":`...), o.byTable[name], 10), '}')
}
