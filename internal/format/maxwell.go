package format

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// MaxwellOptions are Maxwell's settings. They must be valid.
type MaxwellOptions struct {
	KeyFormat     string
	PartitionBy   string
	PartitionHash string
	Fields        []string // that are opt-in
	XOffset       bool
}

type maxwellDialect struct{ MaxwellOptions }

// NewMaxwell returns the dialect of Maxwell's daemon.
func NewMaxwell(options MaxwellOptions) Dialect { return &maxwellDialect{options} }

func (*maxwellDialect) Publishes(c *txn.Change) bool { return c.Statement == nil }
func (*maxwellDialect) headers() []Header            { return nil }
func (*maxwellDialect) begin(*Encoder, *piece)       {}

func (m *maxwellDialect) has(field string) bool { return slices.Contains(m.Fields, field) }

func (m *maxwellDialect) plan(t *Table) error {
	for i := range t.columns {
		t.columns[i].useJavaText()
		t.columns[i].write = maxwellWriter(&t.columns[i])
	}
	database, table := javaString(t.Map.Database), javaString(t.Map.Table)
	t.valueHead = []byte(`{"database":` + database + `,"table":` + table)
	if !t.Map.PromotedKey {
		t.key = t.columnsOf(t.Map.PrimaryKey)
	}
	if len(t.key) > 0 && !t.IsDefined() {
		t.warn("a table is known only from the log, which shows a UNIQUE key as the primary key where there is none; Maxwell would not key by that",
			"give the table's definition with --schema")
	}
	t.keyHead = t.valueHead
	if m.KeyFormat == "array" {
		t.keyHead = []byte("[" + database + "," + table + ",[")
	}
	var names []string
	for _, i := range t.key {
		names = append(names, javaString(t.columns[i].Name))
		if name := strings.ToLower(t.columns[i].Name); m.KeyFormat == "array" {
			t.keyNames = append(t.keyNames, "{"+javaString(name)+":")
		} else {
			t.keyNames = append(t.keyNames, ","+javaString("pk."+name)+":")
		}
	}
	if m.has("primary_key_columns") {
		t.trailer = []byte(`,"primary_key_columns":[` + strings.Join(names, ",") + "]")
	}
	switch m.PartitionBy {
	case "database":
		t.spread.Hash = m.hash([]byte(t.Map.Database))
	case "table":
		t.spread.Hash = m.hash([]byte(t.Map.Table))
	case "primary_key":
		t.spread.Hash, t.spreadBy = m.hash([]byte(t.Map.Database+t.Map.Table)), t.key
	}
	return t.checkShown(t.key)
}

func (m *maxwellDialect) hash(text []byte) int32 {
	const seed = 25342
	if m.PartitionHash == "murmur3" {
		return int32(murmur3.SeedSum32(seed, text))
	}
	return javatext.HashCode(text)
}

func maxwellWriter(col *column) valueWriter {
	switch t := col.Type; {
	case t.IsString() && col.isBinary(), t == parser.TypeVector:
		return quoted(func(_ *scratch, dst []byte, _ *column, data []byte) []byte {
			return base64.StdEncoding.AppendEncode(dst, data)
		})
	case t.IsString():
		return writeJavaText
	case t == parser.TypeFloat, t == parser.TypeDouble:
		return writeJavaFloat
	case t == parser.TypeDecimal:
		return func(s *scratch, dst []byte, col *column, data []byte) []byte {
			return append(dst, s.plainDecimal(col, data)...)
		}
	case isTimestamp(col.Column):
		return writeDateTime
	case t == parser.TypeEnum:
		return func(s *scratch, dst []byte, col *column, data []byte) []byte {
			if col.Uint(data) == 0 {
				return append(dst, "null"...)
			}
			return writeEnum(s, dst, col, data)
		}
	case t == parser.TypeJSON:
		return func(s *scratch, dst []byte, _ *column, data []byte) []byte {
			return append(dst, s.valid(s.document(connectorJSON(), data))...)
		}
	case t == parser.TypeGeometry:
		return quoted(writeWKT)
	}
	return writerFor(col.Column)
}

func (m *maxwellDialect) change(e *Encoder, p *piece, c *change) error {
	lead := append(append(append(append(e.lead[:0], c.table.valueHead...), `,"type":"`...), c.Rows.Op.String()...), `","ts":`...)
	if e.lead = jsontext.AppendUint(lead, uint64(c.Time)); p.HasXID {
		e.lead = jsontext.AppendUint(append(e.lead, `,"xid":`...), p.XID)
	}
	e.tail = m.appendOptional(e.tail[:0], p.Logged(), c)
	return e.eachRow(c, func(row int) { m.row(e, p, c, row) })
}

func (m *maxwellDialect) appendOptional(dst []byte, t *txn.Header, c *change) []byte {
	if m.has("position") {
		dst = appendName(append(dst, `,"position":`...), debezium.FileName(c.File)+":"+strconv.FormatInt(c.Offset, 10))
	}
	if m.has("gtid") {
		dst = appendGTID(append(dst, `,"gtid":`...), t.GTID)
	}
	if m.has("server_id") {
		dst = jsontext.AppendUint(append(dst, `,"server_id":`...), uint64(t.ServerID))
	}
	if m.has("thread_id") && t.Opening.Thread != 0 {
		dst = jsontext.AppendUint(append(dst, `,"thread_id":`...), uint64(t.Opening.Thread))
	}
	return dst
}

func (m *maxwellDialect) row(e *Encoder, p *piece, c *change, row int) {
	t, image := c.table, e.current(c.Rows.Op)
	made := entry{topic: t.Topic, spread: m.spreadOf(e, p, t, image), count: Count{Table: t, Op: c.Rows.Op, N: 1}}
	made.key = e.extend(m.appendKey(e.chunk.text, e, c, image, row))
	text := append(append(e.chunk.text, e.lead...), e.tail...)
	e.commitAt = len(text) - len(e.tail)
	if m.XOffset {
		made.hole = e.commitAt
	}
	if m.has("primary_key") {
		text = append(text, `,"primary_key":[`...)
		for _, i := range t.key {
			text = append(e.appendCell(text, t, image, i), ',')
		}
		text = closeList(text, ']')
	}
	text = e.scratch.appendImage(append(append(text, t.trailer...), `,"data":`...), t, image, e.row.Before)
	if field := `,"old":`; c.Rows.Op == parser.Update {
		if with := e.appendChanged(append(text, field...), t); len(with) > len(text)+len(field+"{}") {
			text = with
		}
	}
	made.value = e.extend(append(text, '}'))
	e.add(&made)
}

func (m *maxwellDialect) spreadOf(e *Encoder, p *piece, t *Table, image []parser.Cell) Spread {
	joined := e.joined[:0]
	for _, i := range t.spreadBy {
		e.spare = e.appendCell(e.spare[:0], t, image, i)
		joined = append(joined, unquoted(e.spare)...)
	}
	switch {
	case m.PartitionBy == "transaction_id" && p.HasXID:
		joined = jsontext.AppendUint(joined, p.XID)
	case m.PartitionBy == "transaction_id":
		joined = append(joined, "null"...)
	case len(t.spreadBy) == 0:
		return t.spread
	case len(joined) == 0:
		joined = append(joined, "None"...)
	}
	e.joined = joined
	return Spread{Hash: m.hash(joined)}
}

func (m *maxwellDialect) appendKey(dst []byte, e *Encoder, c *change, image []parser.Cell, row int) []byte {
	t, isArray := c.table, m.KeyFormat == "array"
	dst = append(dst, t.keyHead...)
	for n, i := range t.key {
		if dst = e.appendCell(append(dst, t.keyNames[n]...), t, image, i); isArray {
			dst = append(dst, "},"...)
		}
	}
	switch {
	case isArray:
		return append(closeList(dst, ']'), ']')
	case len(t.key) == 0: // Maxwell's is random; this one is the same in every run
		e.spare = fmt.Appendf(e.spare[:0], "%s %d %d %d %d", c.File, c.Offset, c.Time, c.Event, row)
		sum := sha256.Sum256(e.spare)
		dst = append(appendUUID(append(dst, `,"_uuid":"`...), [16]byte(sum[:]), 8), '"')
	}
	return append(dst, '}')
}

func (*maxwellDialect) fillHole(dst []byte, _ *entry, before *orders) []byte {
	before.total++
	return jsontext.AppendInt(append(dst, `,"xoffset":`...), before.total-1)
}

// end marks the last row, whose value ends the chunk's text. That one has no xoffset.
func (*maxwellDialect) end(e *Encoder, _ *piece) {
	if c := e.chunk; len(c.entries) > e.firstEntry {
		last := &c.entries[len(c.entries)-1]
		c.text = slices.Insert(c.text, e.commitAt, []byte(`,"commit":true`)...)
		last.value.end, last.hole = len(c.text), 0
	}
}
