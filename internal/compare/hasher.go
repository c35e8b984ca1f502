package compare

import (
	"hash/maphash"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

var seed = maphash.MakeSeed()

// A digest is what is kept of a record of either side.
type digest struct {
	key     uint64
	content uint64 // less what differs between two tries at one record
	place   uint64 // zero if it doesn't say where it is from
	source  format.Source
}

// A hasher makes the digests of one topic's records. It learns what to leave out from the log's, so those must come first.
type hasher struct {
	options        *Options
	value, headers fields
	learned        map[kind]bool
	knowsPosition  bool
}

// fields is a tree of names. A leaf is left out.
type fields map[string]fields

// A kind of record has its fields in the same places.
type kind struct {
	table string
	op    byte
}

// AsFetched returns one of the log's records as it would be read back.
func AsFetched(r *format.Record) *kafka.Fetched {
	fetched := &kafka.Fetched{Key: r.Key, Value: r.Value, Headers: make([]kafka.Header, 0, len(r.Headers)+len(r.Constant))}
	for _, list := range [...][]format.Header{r.Headers, r.Constant} {
		for _, header := range list {
			fetched.Headers = append(fetched.Headers, kafka.Header{Key: header.Name, Value: header.Value})
		}
	}
	return fetched
}

// learn notes where the first record of each kind has the time of writing, or whatever else another writer fills otherwise.
func (h *hasher) learn(r *format.Record, fetched *kafka.Fetched) error {
	own := kind{op: r.Origin.Op}
	if r.Origin.Table != nil {
		own.table = r.Origin.Table.Name
	}
	if h.learned[own] {
		return nil
	}
	h.learned[own] = true
	var position []string // a transform can put it under any name
	if c := r.Origin.Change; h.options.ByGTID && !h.knowsPosition && c != nil && r.Value != nil {
		h.knowsPosition, position = true, []string{path.Base(c.File), strconv.FormatInt(c.Offset, 10)}
	}
	clock, isUnsteady := strconv.FormatInt(h.options.Clock.UnixMilli(), 10), h.options.Traits.IsUnsteady
	leavesOut := func(path, text string) bool {
		text = strings.Trim(text, `"`)
		return strings.HasPrefix(text, clock) || slices.Contains(position, text) || isUnsteady != nil && isUnsteady(path, text)
	}
	value, err := h.options.Decode(fetched)
	for name, member := range gjson.ParseBytes(value).ForEach {
		h.value.learn("", name.Str, member, leavesOut)
	}
	for _, header := range fetched.Headers {
		content := gjson.ParseBytes(header.Value)
		content.Raw = string(header.Value)
		h.headers.learn("header", header.Key, content, leavesOut)
	}
	return err
}

func (f fields) learn(within, name string, value gjson.Result, leavesOut func(path, text string) bool) {
	inner, isKnown := f[name]
	switch within += "." + name; {
	case isKnown && inner == nil:
	case leavesOut(within, value.Raw):
		f[name] = nil
	case value.IsObject():
		if !isKnown {
			inner = fields{}
		}
		for name, member := range value.ForEach {
			inner.learn(within, name.Str, member, leavesOut)
		}
		if len(inner) > 0 {
			f[name] = inner
		}
	}
}

// write gives a sum the same bytes however far it has to look into them.
func (f fields) write(sum *maphash.Hash, text string) {
	done := 0
	if len(f) > 0 && strings.HasPrefix(text, "{") {
		for name, member := range gjson.Parse(text).ForEach {
			if inner, isListed := f[name.Str]; isListed {
				sum.WriteString(text[done:member.Index])
				if done = member.Index + len(member.Raw); inner != nil {
					inner.write(sum, member.Raw)
				}
			}
		}
	}
	sum.WriteString(text[done:])
}

// digest takes that of the record before, since a tombstone says nothing of itself. Any goroutine may call it once all is learned.
func (h *hasher) digest(r *kafka.Fetched, previous *digest) (d digest, _ error) {
	value, err := h.options.Decode(r)
	var sum maphash.Hash
	sum.SetSeed(seed)
	h.value.write(&sum, string(value))
	if d.key, d.content = maphash.Bytes(seed, r.Key), sum.Sum64(); r.Value == nil {
		d.content = 0
	}
	// Which headers there are counts, and not their order or how often a transform has added one.
	for i, header := range r.Headers {
		inner, isListed := h.headers[header.Key]
		if isListed && inner == nil || h.options.Traits.IsOfWriter != nil && h.options.Traits.IsOfWriter(header.Key) ||
			slices.ContainsFunc(r.Headers[i+1:], func(later kafka.Header) bool { return later.Key == header.Key }) {
			continue
		}
		sum.Reset()
		sum.WriteString(header.Key)
		inner.write(&sum, string(header.Value))
		d.content += sum.Sum64()
	}
	isPlaced := false
	if r.Value == nil && r.Key != nil && previous.source.IsDelete && previous.key == d.key {
		d.source, isPlaced = previous.source, previous.place != 0
		d.source.Op, d.source.IsDelete = 0, false
	} else if r.Value != nil && h.options.Traits.SourceOf != nil {
		d.source, isPlaced = h.options.Traits.SourceOf(value)
	}
	if isPlaced {
		d.place = h.placeOf(&d.source)
	}
	return d, err
}

// placeOf returns zero for a source that can't be found in the log.
func (h *hasher) placeOf(s *format.Source) uint64 {
	id := struct {
		log, table string
		pos        int64
		row        int
		op         byte
	}{s.File, s.Table, s.Pos, s.Row, s.Op}
	if h.options.ByGTID || s.File == "" {
		id.log, id.pos = s.GTID, 0
	}
	if id.log == "" && s.File != "" && !s.IsSnapshot { // a snapshot's DDL has no GTID, so only its time places it
		id.log, s.File = s.File, ""
	}
	if s.IsSnapshot {
		s.Pos-- // it comes before the transaction at its position
	}
	if id.log == "" {
		return 0
	}
	return maphash.Comparable(seed, id) | 1
}
