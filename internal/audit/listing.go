package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A listing says which records to print or to mend. It has no row data, so they are made or read again. A nil one lists nothing.
type listing struct {
	changes, rows, records spill.Sorter[listed]
	// names are those of the classes, the files and the topics.
	names   []string
	numbers map[string]int32
	// stretches has the first transaction of each run of changes that lie close together, and passed counts the log's records since the last change.
	stretches []txn.Position
	last      txn.Position
	passed    int
}

// A stretch begins after so many records that are not listed. Each may inflate a file from its start, so there are few.
const farApart, mostStretches = 2000, 32

// A listed is a change, by its file, its transaction and its number; or a record, by its topic, its partition and its offset.
type listed struct {
	class, name int32
	first, last int64
	token       uint64
	part        int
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
	} else {
		if l.stretches == nil || l.passed > farApart && v.ID.Position != l.last && len(l.stretches) < mostStretches {
			l.stretches = append(l.stretches, v.ID.Position)
		}
		l.last, l.passed = v.ID.Position, 0
	}
	to.Add(listed{l.numberOf(class), l.numberOf(v.ID.File), v.ID.Offset, v.ID.Record, v.Token, 0})
}

func (l *listing) addRecord(class string, s *compare.Stray) {
	if l != nil {
		l.records.Add(listed{l.numberOf(class), l.numberOf(s.Topic), int64(s.Index), s.Offset, s.Token, s.Part})
	}
}

// take returns the next of some changes if a record is that. Of a record with several rows it is the first's.
func (l *listing) take(changes *spill.Sorter[listed], r *format.Record) (first listed, isListed bool) {
	id := compare.IDOf(r)
	for next := changes.Peek(); next != nil && r.IsMessage() && next.first == id.Offset && next.last == id.Record && l.names[next.name] == id.File; next = changes.Peek() {
		first, isListed = cmp.Or(first, *next), true
		changes.Next()
	}
	return first, isListed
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

// eachFetched reads the listed records again, but for those that compaction has just taken.
func (l *listing) eachFetched(ctx context.Context, topics *compare.Topics, show func(*listed, kafka.Partition, *kafka.Fetched) error) (err error) {
	const ahead = 256 // since the next are often among them
	var fetched []kafka.Fetched
	var in kafka.Partition
	l.records.Rewind()
	for next := range l.records.All {
		at := compare.Address{Partition: kafka.Partition{Topic: l.names[next.name], Index: int32(next.first)}, Offset: next.last}
		isIt := func(r kafka.Fetched) bool { return r.Offset == at.Offset }
		if in != at.Partition || !slices.ContainsFunc(fetched, isIt) {
			fetched, err = topics.Fetch(ctx, at, ahead)
		}
		in = at.Partition
		if i := slices.IndexFunc(fetched, isIt); i >= 0 && err == nil {
			err = show(next, in, &fetched[i])
		}
		if err != nil {
			return err
		}
	}
	return l.records.Err()
}
