package parser

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// A GTIDSet holds MySQL's ranges of transactions, and MariaDB's state: the
// latest GTID of each server in each domain, which stands for all before it. The
// zero value is empty. A copy shares memory with its original until it is cloned.
type GTIDSet struct {
	sources []sourceRanges // by UUID, then tag
	domains []GTID         // by domain, then server
	latest  int            // the source last added to
}

type gtidSource struct {
	uuid [16]byte
	tag  string
}

// A gtidRange includes both its ends.
type gtidRange struct{ first, last uint64 }

type sourceRanges struct {
	gtidSource
	ranges []gtidRange // ascending, and never touching
}

func (s *GTIDSet) findSource(from gtidSource) (int, bool) {
	return slices.BinarySearchFunc(s.sources, from, func(have sourceRanges, want gtidSource) int {
		return cmp.Or(bytes.Compare(have.uuid[:], want.uuid[:]), strings.Compare(have.tag, want.tag))
	})
}

func (s *GTIDSet) findServer(g GTID) (int, bool) {
	return slices.BinarySearchFunc(s.domains, g, func(have, want GTID) int {
		return cmp.Or(cmp.Compare(have.Domain, want.Domain), cmp.Compare(have.ServerID, want.ServerID))
	})
}

// Add puts a transaction in the set. The zero GTID changes nothing.
func (s *GTIDSet) Add(g GTID) {
	switch {
	case g.MariaDB:
		if i, found := s.findServer(g); found {
			s.domains[i].Number = max(s.domains[i].Number, g.Number)
		} else {
			s.domains = slices.Insert(s.domains, i, g)
		}
	case s.extend(&g):
	case !g.IsZero():
		s.addRange(gtidSource{g.UUID, g.Tag}, gtidRange{g.Number, g.Number})
	}
}

// extend is the quick way for the usual case: the transaction follows the last one added.
func (s *GTIDSet) extend(g *GTID) bool {
	if s.latest >= len(s.sources) {
		return false
	}
	source := &s.sources[s.latest]
	last := &source.ranges[len(source.ranges)-1].last
	if *last+1 != g.Number || g.Number == 0 || source.uuid != g.UUID || source.tag != g.Tag {
		return false
	}
	*last++
	return true
}

func (s *GTIDSet) addRange(from gtidSource, added gtidRange) {
	at, found := s.findSource(from)
	if !found {
		s.sources = slices.Insert(s.sources, at, sourceRanges{gtidSource: from})
	}
	s.latest = at
	ranges := s.sources[at].ranges
	start := sort.Search(len(ranges), func(i int) bool { return ranges[i].last >= added.first-1 })
	end := start
	for ; end < len(ranges) && ranges[end].first-1 <= added.last; end++ {
		added = gtidRange{min(added.first, ranges[end].first), max(added.last, ranges[end].last)}
	}
	s.sources[at].ranges = slices.Replace(ranges, start, end, added)
}

// AddSet puts all of another set in this one.
func (s *GTIDSet) AddSet(other GTIDSet) {
	for _, source := range other.sources {
		for _, r := range source.ranges {
			s.addRange(source.gtidSource, r)
		}
	}
	for _, g := range other.domains {
		s.Add(g)
	}
}

// Reaches is Contains for a set that stands for a position: MariaDB's GTID is reached
// once its domain has got as far, by whichever server.
func (s *GTIDSet) Reaches(g GTID) bool {
	if !g.MariaDB {
		return s.Contains(g)
	}
	return slices.ContainsFunc(s.domains, func(have GTID) bool { return have.Domain == g.Domain && have.Number >= g.Number })
}

// ReachesAll reports whether the set has got as far as another, for every server.
func (s *GTIDSet) ReachesAll(other *GTIDSet) bool { return new(s.Unreached(other)).IsEmpty() }

// Lacks returns what another set has and this one doesn't contain.
func (s *GTIDSet) Lacks(other *GTIDSet) GTIDSet { return s.lacks(other, s.Contains) }

// Unreached returns what another set has and this one doesn't reach.
func (s *GTIDSet) Unreached(other *GTIDSet) GTIDSet { return s.lacks(other, s.Reaches) }

func (s *GTIDSet) lacks(other *GTIDSet, has func(GTID) bool) (missing GTIDSet) {
	for _, source := range other.sources {
		var mine []gtidRange
		if at, found := s.findSource(source.gtidSource); found {
			mine = s.sources[at].ranges
		}
		for _, wanted := range source.ranges {
			for ; len(mine) > 0 && mine[0].first <= wanted.last && wanted.first <= wanted.last; mine = mine[1:] {
				if mine[0].first > wanted.first {
					missing.addRange(source.gtidSource, gtidRange{wanted.first, mine[0].first - 1})
				}
				if wanted.first = max(wanted.first, mine[0].last+1); mine[0].last >= wanted.last {
					break
				}
			}
			if wanted.first <= wanted.last {
				missing.addRange(source.gtidSource, wanted)
			}
		}
	}
	for _, g := range other.domains {
		if !has(g) {
			missing.Add(g)
		}
	}
	return missing
}

// Contains reports whether a transaction is in the set.
func (s *GTIDSet) Contains(g GTID) bool {
	if g.MariaDB {
		i, found := s.findServer(g)
		return found && s.domains[i].Number >= g.Number
	}
	at, found := s.findSource(gtidSource{g.UUID, g.Tag})
	if !found {
		return false
	}
	ranges := s.sources[at].ranges
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].last >= g.Number })
	return i < len(ranges) && ranges[i].first <= g.Number
}

// IsEmpty reports whether the set holds no transaction.
func (s *GTIDSet) IsEmpty() bool { return len(s.sources) == 0 && len(s.domains) == 0 }

// Clone returns a copy that shares no memory with the set.
func (s *GTIDSet) Clone() GTIDSet {
	clone := GTIDSet{sources: slices.Clone(s.sources), domains: slices.Clone(s.domains)}
	for i := range clone.sources {
		clone.sources[i].ranges = slices.Clone(clone.sources[i].ranges)
	}
	return clone
}

// String returns the set as a server prints it, on one line: for MariaDB, the latest GTID of each domain.
func (s *GTIDSet) String() string {
	position := GTIDSet{sources: s.sources}
	for _, g := range s.domains {
		switch last := len(position.domains) - 1; {
		case last < 0 || position.domains[last].Domain != g.Domain:
			position.domains = append(position.domains, g)
		case position.domains[last].Number < g.Number:
			position.domains[last] = g
		}
	}
	return position.whole()
}

func (s *GTIDSet) whole() string {
	var text []byte
	for i, source := range s.sources {
		if i == 0 || source.uuid != s.sources[i-1].uuid {
			text = appendUUID(append(text, ','), source.uuid[:])
		}
		if source.tag != "" {
			text = append(append(text, ':'), source.tag...)
		}
		for _, r := range source.ranges {
			text = strconv.AppendUint(append(text, ':'), r.first, 10)
			if r.last != r.first {
				text = strconv.AppendUint(append(text, '-'), r.last, 10)
			}
		}
	}
	for _, g := range s.domains {
		text = g.Append(append(text, ','))
	}
	return strings.TrimPrefix(string(text), ",")
}

// ParseGTIDSet reads a set as MySQL or MariaDB prints it, line breaks included.
func ParseGTIDSet(text string) (GTIDSet, error) {
	var set GTIDSet
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, `\n`, "")), "")
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		if item != "" && !set.parseMySQL(item) && !set.parseMariaDB(item) {
			return GTIDSet{}, fmt.Errorf("%q is not a GTID set such as 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:7 or 0-1-7", item)
		}
	}
	return set, nil
}

func (s *GTIDSet) parseMySQL(item string) bool {
	fields := strings.Split(item, ":")
	uuid, err := hex.DecodeString(strings.ReplaceAll(fields[0], "-", ""))
	if err != nil || len(uuid) != 16 {
		return false
	}
	from, endsInRange := gtidSource{uuid: [16]byte(uuid)}, false
	for _, field := range fields[1:] {
		if endsInRange = field == "" || !gtidTag.MatchString(field); !endsInRange {
			from.tag = field
			continue
		}
		firstText, lastText, isRange := strings.Cut(field, "-")
		if !isRange {
			lastText = firstText
		}
		first, firstErr := strconv.ParseUint(firstText, 10, 63)
		last, lastErr := strconv.ParseUint(lastText, 10, 63)
		if firstErr != nil || lastErr != nil || first == 0 || last < first {
			return false
		}
		s.addRange(from, gtidRange{first, last})
	}
	return endsInRange
}

func (s *GTIDSet) parseMariaDB(item string) bool {
	g, isOne := parseMariaDBGTID(item)
	s.Add(g)
	return isOne
}

// MarshalText is String with every server's GTID, as MariaDB's gtid_binlog_state has them.
func (s GTIDSet) MarshalText() ([]byte, error) { return []byte(s.whole()), nil }

// UnmarshalText reads what [ParseGTIDSet] does.
func (s *GTIDSet) UnmarshalText(text []byte) (err error) {
	*s, err = ParseGTIDSet(string(text))
	return err
}
