package overlap

import (
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// Earlier shows the records that the log makes from the start of a file on, until show returns false. The file is some number before
// another. It reports whether the archive has an earlier one still.
type Earlier func(file string, filesBack int, wantsTopic func(string) bool, show func(*format.Record) (bool, error)) (hasMore bool, err error)

// leastReadBack is read whatever the records' times are, since those need not be in order.
const leastReadBack = 64

// A suspect is the end of a partition that has no position, and was written after a change that the replay would add to it.
// Either the connector lagged, and the log before the replay makes these records; or they are newer than that change.
type suspect struct {
	*lane
	keys, prints []uint64 // of all that were written since: a new snapshot can end as the log does
	isCut        bool     // there are too many to read

	explained int // so many, from the first on; compaction may have taken some between them
	isMet     bool
	endsAlike bool
}

// suspect returns nil if the partition's records are older than the replay's.
func (l *lane) suspect(ctx context.Context) (*suspect, error) {
	if l.first == (RecordID{}) || l.order != unplaced || !isWrittenAfter(l.last.Time, l.firstTime) {
		return nil, nil
	}
	s, hasOlder := &suspect{lane: l}, false
	isEnough := func(n int) bool {
		s.isCut = !hasOlder && n >= mostReadBack
		return s.isCut || hasOlder && n >= leastReadBack
	}
	err := readBack(ctx, l.cluster, l.Partition, 0, isEnough, func() { s.keys, s.prints = s.keys[:0], s.prints[:0] }, func(r *kafka.Fetched) error {
		if !isWrittenAfter(r.Time, l.firstTime) {
			hasOlder = true
			return nil
		}
		theirs, err := l.prints.of(r)
		s.keys, s.prints = append(s.keys, keyHash(r.Key, r.Value)), append(s.prints, theirs)
		return err
	})
	return s, err
}

func (s *suspect) take(r *format.Record) error {
	key, last := keyHash(r.Key, r.Value), len(s.keys)-1
	next := min(s.explained, last)
	if s.isMet, s.endsAlike = true, false; key != s.keys[next] && key != s.keys[last] {
		return nil
	}
	own, err := s.lane.prints.ofOwn(r)
	if s.endsAlike = own == s.prints[last]; own == s.prints[next] {
		s.explained = next + 1
	}
	return err
}

// unexplained reads ever further back, until each suspect is decided or the archive begins.
func (c *ContentCheck) unexplained(ctx context.Context, suspects []*suspect) ([]*suspect, error) {
	order := NewSkipper(nil, c.options.CompareFiles)
	open := slices.Clone(suspects)
	isExplained := func(s *suspect) bool { return !s.isCut && s.endsAlike && s.explained == len(s.keys) }
	for back, hasMore := 0, true; hasMore && len(open) > 0; back = 4*back + 1 {
		byPartition, topics := map[kafka.Partition]*suspect{}, map[string]*contentTopic{}
		for _, s := range open {
			s.explained, byPartition[s.Partition], topics[s.Topic] = 0, s, c.topics[s.Topic]
		}
		var err error
		hasMore, err = c.options.Earlier(c.first.File, back, func(name string) bool { return topics[name] != nil }, func(r *format.Record) (bool, error) {
			if order.compare(idOf(r), c.first) >= 0 {
				return false, nil
			}
			if t := topics[r.Topic]; t != nil && !isKeyless(r) {
				if s := byPartition[kafka.Partition{Topic: r.Topic, Index: t.Place(r.Key, kafka.Spread(r.Spread))}]; s != nil {
					return true, s.take(r)
				}
			}
			return true, ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		open = slices.DeleteFunc(open, func(s *suspect) bool { return isExplained(s) || s.isMet && !s.endsAlike })
	}
	return slices.DeleteFunc(suspects, isExplained), nil
}

// covered returns the replay's records that may be there, or be overtaken.
func (s *suspect) covered() match {
	if n := len(s.candidates); n > 0 {
		return s.candidates[n-1].match
	}
	return match{in: s.Partition, first: s.first, last: s.latest}
}
