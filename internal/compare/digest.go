package compare

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// DumpHeader marks a record that was made from a dump and not from the log. It has the dump's position.
const DumpHeader = "__binlog2kafka.dump"

var seed = maphash.MakeSeed()

// A digest is what is kept of a record of either side.
type digest struct {
	key                 uint64
	content             uint64 // less what differs between two tries at one record
	place               uint64 // zero if it doesn't say where it is from
	hasKey, isTombstone bool
	hasPosition         bool // and not only a time
	part                uint16
	source              format.Source
}

// A digester makes digests of records that follow one another. It belongs to one goroutine.
type digester struct {
	digest         // the latest
	options        *Options
	decode         Decoder
	skim           Skimmer // may be nil
	walker         walker
	parts          []part
	buffer, copies []byte
	placeText      []byte

	table      [2]string
	tables     map[[2]string]bool // that it has met
	isSelected bool
}

func (o *Options) newDigester() *digester {
	d := &digester{options: o, tables: map[[2]string]bool{}, decode: o.NewDecoder(), walker: walker{picked: make([][]byte, len(o.ReadBack.SourceFields))}}
	if o.NewSkimmer != nil {
		d.skim = o.NewSkimmer()
	}
	return d
}

// AsFetched returns one of the log's records as it would be read back. It writes over an earlier one.
func AsFetched(r *format.Record, into *kafka.Fetched) *kafka.Fetched {
	into.Key, into.Value, into.Headers = r.Key, r.Value, into.Headers[:0]
	for _, list := range [...][]format.Header{r.Headers, r.Constant} {
		for _, header := range list {
			into.Headers = append(into.Headers, kafka.Header{Key: header.Name, Value: header.Value})
		}
	}
	return into
}

// A part is a record's key and its value as JSON, or those of one of its rows.
type part struct{ key, value []byte }

// split returns parts that last until its next call.
func (d *digester) split(r *kafka.Fetched) ([]part, error) {
	value, err := d.decode(r)
	switch d.parts, d.copies = d.parts[:0], d.copies[:0]; {
	case err != nil:
	case d.options.ReadBack.Split == nil:
		d.parts = append(d.parts, part{r.Key, value})
	default:
		d.buffer = d.options.ReadBack.Split(d.buffer, r.Key, value, d.keep)
	}
	return d.parts, err
}

func (d *digester) keep(key, value []byte) {
	copyOf := func(text []byte) []byte {
		if len(text) == 0 {
			return text
		}
		d.copies = append(d.copies, text...)
		return d.copies[len(d.copies)-len(text):]
	}
	d.parts = append(d.parts, part{copyOf(key), copyOf(value)})
}

// each makes the digests of a record, and shows the value of each, or nil if that was skimmed. It passes over what is not to be compared.
func (d *digester) each(t *trees, r *kafka.Fetched, show func(value []byte)) error {
	w := &d.walker
	finish := func(key, value []byte, content uint64) {
		d.take(t, r, key, content, string(value) == "null") // as the JSON converter writes a flattened delete
		if s, selects := &d.source, d.options.Selects; !s.IsAside && (s.Table == "" || selects == nil || d.selects(s)) {
			show(value)
		}
	}
	clear(w.picked)
	if d.skim != nil && d.skim(r, t.value, w.picked, &w.sum) {
		finish(r.Key, nil, w.sum.Value())
		return nil
	}
	parts, err := d.split(r)
	for i, p := range parts {
		d.part = uint16(i)
		clear(w.picked)
		finish(p.key, p.value, w.hash(t.value, "", p.value))
	}
	return err
}

// selects asks only when the table is another.
func (d *digester) selects(s *format.Source) bool {
	if name := [2]string{s.Database, s.Table}; name != d.table {
		d.tables[name] = true
		d.table, d.isSelected = name, d.options.Selects(s.Database, s.Table)
	}
	return d.isSelected
}

func (d *digester) take(t *trees, r *kafka.Fetched, key []byte, content uint64, isNull bool) {
	back, w, s, keyBefore := &d.options.ReadBack, &d.walker, &d.source, d.key
	if d.key, d.content, d.hasKey, d.isTombstone = maphash.Bytes(seed, key), 0, key != nil, r.Value == nil; !d.isTombstone {
		d.content = content
	}
	// Which headers there are counts, and not their order or how often a transform has added one.
	var ofDump []byte
	for i := range r.Headers {
		header := &r.Headers[i]
		if header.Key == DumpHeader {
			ofDump = header.Value
		}
		if back.IsOfWriter != nil && back.IsOfWriter(header.Key) ||
			slices.ContainsFunc(r.Headers[i+1:], func(later kafka.Header) bool { return later.Key == header.Key }) {
			continue
		}
		if f := t.headers.find([]byte(header.Key)); f == nil || f.use != leftOut {
			d.content += w.hash(f, header.Key, header.Value)
		}
	}
	switch {
	case d.isTombstone && d.hasKey && s.IsDelete && keyBefore == d.key: // it says nothing of itself
		s.Op, s.IsDelete = 0, false
	case d.isTombstone || back.SourceOf == nil:
		*s = format.Source{}
	default:
		back.SourceOf(w.picked, s)
		s.IsDelete = s.IsDelete || isNull
		if s.IsSnapshot && s.Pos > 0 {
			s.Pos-- // it comes before the transaction at its position
		}
	}
	if file, offset, isThere := bytes.Cut(ofDump, []byte(":")); isThere {
		s.File, s.Pos, s.GTID, s.Time, s.IsPlaced, s.IsSnapshot = string(file), jsontext.Natural(offset)-1, "", time.Time{}, true, true
	}
	if d.place, d.hasPosition = 0, s.HasPosition(); s.IsPlaced {
		d.place = d.placeOf(s)
	}
	d.hasPosition = d.hasPosition && d.place != 0
}

// placeOf returns zero for a source that can't be found in the log.
func (d *digester) placeOf(s *format.Source) uint64 {
	id := struct {
		log string
		pos int64
		row int
		op  byte
	}{s.File, s.Pos, s.Row, s.Op}
	switch {
	case !s.HasPosition() && s.XID != 0:
		id.pos = s.XID ^ s.Time.Unix()<<32
	case !s.HasPosition():
		id.pos = int64(d.content)
	case s.GTID != "" && (d.options.ByGTID || s.File == ""):
		id.log, id.pos, id.row = s.GTID, 0, 0 // another server may cut a statement's rows into other events
	case s.Pos == 0, d.options.ByGTID && (s.IsSnapshot && s.Table != "" || s.Time.IsZero()):
		return 0
	case d.options.ByGTID: // DDL may have no GTID, so only its time places it
		s.File, id.pos = "", 0
	}
	text := append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(d.placeText[:0], uint64(id.pos)), uint64(id.row)), id.op)
	d.placeText = append(append(append(append(append(text, id.log...), 0), s.Database...), 0), s.Table...) // one hash is quicker than one for each
	return maphash.Bytes(seed, d.placeText) | 1
}
