package maxwell

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strconv"

	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (p *plan) appendLead(dst []byte, kind string, c *txn.Change) []byte {
	return jsontext.AppendUint(append(append(append(append(dst, p.valueHead...), `,"type":"`...), kind...), `","ts":`...), uint64(c.Time))
}

// encodeBootstrap frames a table's rows as Maxwell's bootstrap does.
func (p *plan) encodeBootstrap(e *format.Encoder, c *txn.Change) error {
	e.Lead, e.Tail = p.appendLead(e.Lead[:0], "bootstrap-insert", c), e.Tail[:0]
	if c.Read&txn.FirstOfTable != 0 {
		p.addFrame(e, c, "bootstrap-start", -1)
	}
	err := e.EachRow(p.table, c, func(row int) { p.addRow(e, c, row) })
	if c.Read&txn.LastOfTable != 0 {
		p.addFrame(e, c, "bootstrap-complete", -2)
	}
	return err
}

// addFrame adds a record whose key has NULL in each column.
func (p *plan) addFrame(e *format.Encoder, c *txn.Change, kind string, number int) {
	image := make([]parser.Cell, len(p.table.Columns))
	for i := range image {
		image[i] = parser.Cell{Column: int32(i), Null: true}
	}
	entry := format.Entry{Topic: p.table.Topic, Spread: p.spreadOf(e, image)}
	entry.Key = e.Extend(p.appendKey(e.Text, e, c, image, number))
	entry.Value = e.Extend(append(p.appendLead(e.Text, kind, c), `,"data":{}}`...))
	e.Add(&entry)
}

func (p *plan) Encode(e *format.Encoder, c *txn.Change) error {
	if c.Read != 0 {
		return p.encodeBootstrap(e, c)
	}
	e.Lead = p.appendLead(e.Lead[:0], c.Rows.Op.String(), c)
	if e.Piece.HasXID {
		e.Lead = jsontext.AppendUint(append(e.Lead, `,"xid":`...), e.Piece.XID)
	}
	e.Tail = p.format.appendOptional(e.Tail[:0], e.Piece.Logged(), c)
	return e.EachRow(p.table, c, func(row int) { p.addRow(e, c, row) })
}

func (f *maxwellFormat) appendOptional(dst []byte, t *txn.Header, c *txn.Change) []byte {
	if f.has("position") {
		dst = jsontext.AppendName(append(dst, `,"position":`...), path.Base(c.File)+":"+strconv.FormatInt(c.Offset, 10))
	}
	if f.has("gtid") {
		dst = value.AppendGTID(append(dst, `,"gtid":`...), t.GTID)
	}
	if f.has("server_id") {
		dst = jsontext.AppendUint(append(dst, `,"server_id":`...), uint64(t.ServerID))
	}
	if f.has("thread_id") && t.Opening.Thread != 0 {
		dst = jsontext.AppendUint(append(dst, `,"thread_id":`...), uint64(t.Opening.Thread))
	}
	return dst
}

func (p *plan) addRow(e *format.Encoder, c *txn.Change, row int) {
	t, image := p.table, e.Latest(c.Rows.Op)
	entry := format.Entry{Topic: t.Topic, Spread: p.spreadOf(e, image), Origin: format.Origin{Change: c, Table: t, Row: row}}
	entry.Key = e.Extend(p.appendKey(e.Text, e, c, image, row))
	text := append(e.Text, e.Lead...)
	if c.Read == 0 {
		entry.Hole = format.Extent{Start: len(text), End: len(text)}
	}
	text = append(text, e.Tail...)
	if p.format.has("primary_key") {
		text = append(text, `,"primary_key":[`...)
		for _, i := range p.key {
			text = append(e.AppendCell(text, t, image, i), ',')
		}
		text = jsontext.Close(text, ']')
	}
	text = e.AppendImage(append(append(text, p.keyColumns...), `,"data":`...), t, image)
	if field := `,"old":`; c.Rows.Op == parser.Update {
		if with := e.AppendChanged(append(text, field...), t); len(with) > len(text)+len(field+"{}") {
			text = with
		}
	}
	entry.Value = e.Extend(append(text, '}'))
	e.Count(format.Count{Table: t, Op: c.Rows.Op})
	e.Add(&entry)
}

func (p *plan) spreadOf(e *format.Encoder, image []parser.Cell) format.Spread {
	joined := e.Common[:0]
	for _, i := range p.spreadBy {
		e.Spare = e.AppendCell(e.Spare[:0], p.table, image, i)
		joined = append(joined, value.Unquoted(e.Spare)...)
	}
	switch byTransaction := p.format.options.PartitionBy == "transaction_id"; {
	case byTransaction && e.Piece.HasXID:
		joined = jsontext.AppendUint(joined, e.Piece.XID)
	case byTransaction:
		joined = append(joined, "null"...)
	case len(p.spreadBy) == 0:
		return p.spread
	case len(joined) == 0:
		joined = append(joined, "None"...)
	}
	e.Common = joined
	return format.Spread{Hash: p.format.hash(joined)}
}

func (p *plan) appendKey(dst []byte, e *format.Encoder, c *txn.Change, image []parser.Cell, row int) []byte {
	isArray := p.format.options.KeyFormat == "array"
	dst = append(dst, p.keyHead...)
	for n, i := range p.key {
		dst = e.AppendCell(append(dst, p.keyNames[n]...), p.table, image, i)
		if isArray {
			dst = append(dst, "},"...)
		}
	}
	switch {
	case isArray:
		return append(jsontext.Close(dst, ']'), ']')
	case len(p.key) == 0: // Maxwell's is random; this one, of version 8, is the same in every run
		e.Spare = fmt.Appendf(e.Spare[:0], "%s %d %d %d %d", c.File, c.Offset, c.Time, c.Event, row)
		id := sha256.Sum256(e.Spare)
		id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80
		dst = fmt.Appendf(dst, `,"_uuid":"%s"`, uuid.UUID(id[:16]))
	}
	return append(dst, '}')
}
