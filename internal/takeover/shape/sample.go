package shape

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

const (
	// valuesPerColumn is enough to tell digits from base64, and few enough for many tables.
	valuesPerColumn = 4
	// longestValue is more than a hash or a number takes. Longer values say nothing more.
	longestValue = 256
)

// A sample is what a topic's newest records say of one table.
type sample struct {
	*record // the newest, with no values
	// values has each column's newest that are not null, and keyValues those of the key's.
	values, keyValues map[string][]json.RawMessage
	oldest            Place // of the records that those are from
	// streamed is the newest record that is of no snapshot, or nil.
	streamed *record
	// These are both false if no delete shows what follows it.
	hasTombstones, lacksTombstones bool
	isElsewhere                    bool // the newest is not on the partition that Java's default gives its key
}

// A fetched is a record with what its neighbours show.
type fetched struct {
	*record
	run                          string
	hasTombstone, lacksTombstone bool
	isElsewhere                  bool
}

// samplesOf takes the last records of each of a topic's partitions, in order.
func samplesOf(topic kafka.Topic, partitions [][]kafka.Fetched) map[schema.Name]*sample {
	var all []fetched
	for index, records := range partitions {
		for i := len(records) - 1; i >= 0; i-- {
			f := fetched{record: parse(records[i].Key, records[i].Value), run: runOf(&records[i])}
			if f.record == nil {
				continue
			}
			// After a gap in the offsets, compaction may have taken the tombstone.
			if f.op == "d" && i+1 < len(records) && records[i+1].Offset == records[i].Offset+1 {
				f.hasTombstone = records[i+1].Value == nil
				f.lacksTombstone = !f.hasTombstone && f.keyForm != noKey && runOf(&records[i+1]) == f.run
			}
			f.isElsewhere = f.keyForm != noKey && int(topic.PartitionFor(records[i].Key).Index) != index
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b fetched) int { return cmp.Or(cmp.Compare(b.written, a.written), b.place.compare(a.place)) })

	samples, newest := map[schema.Name]*sample{}, map[schema.Name]fetched{}
	for _, f := range all {
		if samples[f.table] == nil {
			newest[f.table] = f
			samples[f.table] = &sample{
				record: f.withoutValues(), isElsewhere: f.isElsewhere,
				values: map[string][]json.RawMessage{}, keyValues: map[string][]json.RawMessage{},
			}
		}
		// Settings change only between a connector's runs, and a table's columns only with DDL.
		if first := newest[f.table]; f.run == first.run && slices.Equal(f.row().names(), first.row().names()) {
			samples[f.table].add(f)
		}
	}
	return samples
}

func runOf(r *kafka.Fetched) string {
	for _, header := range r.Headers {
		if header.Key == debezium.RunHeader {
			return string(header.Value)
		}
	}
	return ""
}

func (s *sample) add(f fetched) {
	s.oldest = f.place
	addValues(s.values, f.row())
	addValues(s.keyValues, f.key)
	if s.streamed == nil && !f.isOfSnapshot() {
		s.streamed = f.withoutValues()
	}
	if !s.hasTombstones && !s.lacksTombstones {
		s.hasTombstones, s.lacksTombstones = f.hasTombstone, f.lacksTombstone
	}
}

func addValues(values map[string][]json.RawMessage, row object) {
	for _, m := range row {
		newer := values[m.name]
		isRetyped := len(newer) > 0 && isNumber(newer[0]) != isNumber(m.value)
		if string(m.value) != "null" && len(m.value) <= longestValue && len(newer) < valuesPerColumn && !isRetyped {
			values[m.name] = append(values[m.name], m.value)
		}
	}
}

// withoutValues lets go of the row, which may be large.
func (r *record) withoutValues() *record {
	c := *r
	c.before, c.after, c.envelope = nil, slices.Clone(r.row()), slices.Clone(r.envelope)
	for i := range c.after {
		c.after[i].value = nil
	}
	for i := range c.envelope {
		if name := c.envelope[i].name; name == "before" || name == "after" {
			c.envelope[i].value = nil
		}
	}
	return &c
}
