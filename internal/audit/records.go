package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// A listing says which records to print. It has no row data, so they are made or read again. A nil one lists nothing.
type listing struct {
	changes, rows, records spill.Sorter[listed]
	// names are those of the classes, the files and the topics.
	names   []string
	numbers map[string]int32
}

// A listed is a change, by its file, its transaction and its number; or a record, by its topic, its partition and its offset.
type listed struct {
	class, name int32
	first, last int64
}

func newListing(dir string) *listing {
	inOrder := spill.Sorter[listed]{Dir: dir, Memory: 1 << 20}
	l := &listing{changes: inOrder, rows: inOrder, records: inOrder, numbers: map[string]int32{}}
	l.records.Key = func(r *listed) spill.Key {
		return spill.Key{First: uint64(r.name)<<32 | uint64(r.first), Second: r.last}
	}
	return l
}

func (l *listing) numberOf(name string) int32 {
	number, isKnown := l.numbers[name]
	if !isKnown {
		number, l.names = int32(len(l.names)), append(l.names, name)
		l.numbers[name] = number
	}
	return number
}

func (l *listing) addChange(class string, v *compare.Verdict) {
	if l == nil {
		return
	}
	to := &l.changes
	if v.Class >= compare.Stale {
		to = &l.rows
	}
	to.Add(listed{l.numberOf(class), l.numberOf(v.ID.File), v.ID.Offset, v.ID.Record})
}

func (l *listing) addRecord(class string, at compare.Address) {
	if l != nil {
		l.records.Add(listed{l.numberOf(class), l.numberOf(at.Topic), int64(at.Index), at.Offset})
	}
}

// classOf returns that of the next of some changes if a record is that, and else "". Of a record with several rows it is the first's.
func (l *listing) classOf(changes *spill.Sorter[listed], r *format.Record) (class string) {
	id := compare.IDOf(r)
	for next := changes.Peek(); next != nil && r.IsMessage() && next.first == id.Offset && next.last == id.Record && l.names[next.name] == id.File; next = changes.Peek() {
		class = cmp.Or(class, l.names[next.class])
		changes.Next()
	}
	return class
}

func (l *listing) err() error {
	if l == nil {
		return nil
	}
	return cmp.Or(l.changes.Err(), l.rows.Err(), l.records.Err())
}

func (l *listing) close() {
	if l != nil {
		l.changes.Close()
		l.rows.Close()
		l.records.Close()
	}
}

// printRecords prints the log's changes, then the dump's rows, and then the topics' own records.
func (c *check) printRecords(ctx context.Context) (err error) {
	l := c.tally.listed
	if l == nil {
		return nil
	}
	printer := &sink.Printer{Output: c.Records, Records: true, Published: func(*pipeline.Receipt) {}}
	put := func(class string, r *format.Record) (err error) {
		if printer.Class = class; !printer.Fits(r) {
			err = printer.Flush(nil)
		}
		return cmp.Or(err, printer.Write(r))
	}
	putListed := func(changes *spill.Sorter[listed], r *format.Record) error {
		if changes.Peek() == nil {
			return source.ErrStop
		} else if class := l.classOf(changes, r); class != "" {
			c.comparison.Place(r)
			return put(class, r)
		}
		return nil
	}
	if l.changes.Peek() != nil {
		_, err = c.reading(func(r *format.Record, _ *checkpoint.State) error { return putListed(&l.changes, r) }).read(ctx, &c.start)
	}
	if errors.Is(err, source.ErrStop) || l.changes.Peek() == nil && source.IsBadInput(err) {
		err = nil
	}
	if err == nil && l.rows.Peek() != nil {
		err = c.readDump(ctx, c.dumpTables, func(r *format.Record) error { return putListed(&l.rows, r) })
	}
	if err == nil {
		err = c.printFetched(ctx, put)
	}
	return cmp.Or(err, l.err(), printer.Flush(nil))
}

func (c *check) printFetched(ctx context.Context, put func(class string, r *format.Record) error) (err error) {
	const ahead = 256 // since the next are often among them
	var fetched []kafka.Fetched
	var in kafka.Partition
	l := c.tally.listed
	for next := range l.records.All {
		at := compare.Address{Partition: kafka.Partition{Topic: l.names[next.name], Index: int32(next.first)}, Offset: next.last}
		isIt := func(r kafka.Fetched) bool { return r.Offset == at.Offset }
		if in != at.Partition || !slices.ContainsFunc(fetched, isIt) {
			if fetched, err = c.topics.Fetch(ctx, at, ahead); err != nil {
				return err
			}
		}
		in = at.Partition
		if i := slices.IndexFunc(fetched, isIt); i >= 0 { // unless compaction has just taken it
			r := &format.Record{Topic: at.Topic, Partition: at.Index, Key: fetched[i].Key, Value: fetched[i].Value}
			for _, header := range fetched[i].Headers {
				r.Headers = append(r.Headers, format.Header{Name: header.Key, Value: header.Value})
			}
			if err := put(l.names[next.class], r); err != nil {
				return err
			}
		}
	}
	return nil
}
