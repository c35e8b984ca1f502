package shape

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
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

// samplesOf takes the last records of each of a topic's partitions, in order. Those that name no table go by the names of their fields.
func samplesOf(topic kafka.Topic, partitions [][]kafka.Fetched, chain *connect.Chain) (map[schema.Name]*sample, error) {
	var all []fetched
	for index, records := range partitions {
		for i := len(records) - 1; i >= 0; i-- {
			parsed, err := parse(chain, &records[i])
			if err != nil {
				return nil, err
			}
			f := fetched{record: parsed, run: runOf(&records[i])}
			if f.record == nil {
				continue
			}
			if f.envelope == nil {
				f.table, f.written = schema.Name{Table: strings.Join(f.row().Names(), ",")}, records[i].Time.UnixMilli()
			}
			// After a gap in the offsets, compaction may have taken the tombstone.
			if f.op == "d" && i+1 < len(records) && records[i+1].Offset == records[i].Offset+1 {
				f.hasTombstone = records[i+1].Value == nil
				f.lacksTombstone = !f.hasTombstone && f.key.form != noForm && runOf(&records[i+1]) == f.run
			}
			f.isElsewhere = f.key.form != noForm && int(topic.PartitionFor(records[i].Key).Index) != index
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b fetched) int { return cmp.Or(cmp.Compare(b.written, a.written), b.place.Compare(a.place)) })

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
		if first := newest[f.table]; f.run == first.run && slices.Equal(f.row().Names(), first.row().Names()) {
			samples[f.table].add(f)
		}
	}
	return samples, nil
}

func runOf(r *kafka.Fetched) string { return string(r.Header(debezium.RunHeader)) }

func (s *sample) add(f fetched) {
	s.oldest = f.place
	addValues(s.values, f.row())
	addValues(s.keyValues, f.key.fields)
	if s.streamed == nil && !f.isOfSnapshot() {
		s.streamed = f.withoutValues()
	}
	if !s.hasTombstones && !s.lacksTombstones {
		s.hasTombstones, s.lacksTombstones = f.hasTombstone, f.lacksTombstone
	}
}

func addValues(values map[string][]json.RawMessage, row jsontext.Object) {
	for _, m := range row {
		newer := values[m.Name]
		isRetyped := len(newer) > 0 && isNumber(newer[0]) != isNumber(m.Value)
		if string(m.Value) != "null" && len(m.Value) <= longestValue && len(newer) < valuesPerColumn && !isRetyped {
			values[m.Name] = append(values[m.Name], m.Value)
		}
	}
}

// withoutValues lets go of the row, which may be large.
func (r *record) withoutValues() *record {
	c := *r
	c.before, c.after, c.envelope = nil, slices.Clone(r.row()), slices.Clone(r.envelope)
	for i := range c.after {
		c.after[i].Value = nil
	}
	for i := range c.envelope {
		if name := c.envelope[i].Name; name == "before" || name == "after" {
			c.envelope[i].Value = nil
		}
	}
	return &c
}
