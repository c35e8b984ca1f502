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

// A GTIDSet holds MySQL's ranges of transactions, and MariaDB's position: the
// latest GTID of each domain, which stands for all before it. The zero value is
// empty. A copy shares memory with its original until it is cloned.
type GTIDSet struct {
	sources []sourceRanges // by UUID, then tag
	domains []GTID         // by domain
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

func (s *GTIDSet) findDomain(domain uint32) (int, bool) {
	return slices.BinarySearchFunc(s.domains, domain, func(have GTID, want uint32) int { return cmp.Compare(have.Domain, want) })
}

// Add puts a transaction in the set. The zero GTID changes nothing.
func (s *GTIDSet) Add(g GTID) {
	switch {
	case g.MariaDB:
		if i, found := s.findDomain(g.Domain); found {
			s.domains[i] = g
		} else {
			s.domains = slices.Insert(s.domains, i, g)
		}
	case !g.IsZero():
		s.addRange(gtidSource{g.UUID, g.Tag}, gtidRange{g.Number, g.Number})
	}
}

func (s *GTIDSet) addRange(from gtidSource, added gtidRange) {
	at, found := s.findSource(from)
	if !found {
		s.sources = slices.Insert(s.sources, at, sourceRanges{gtidSource: from})
	}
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
		if !s.Contains(g) {
			s.Add(g)
		}
	}
}

// Contains reports whether a transaction is in the set.
func (s *GTIDSet) Contains(g GTID) bool {
	if g.MariaDB {
		i, found := s.findDomain(g.Domain)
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

// String returns the set as a server prints it, on one line.
func (s *GTIDSet) String() string {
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
	fields := strings.Split(item, "-")
	if len(fields) != 3 {
		return false
	}
	domain, domainErr := strconv.ParseUint(fields[0], 10, 32)
	server, serverErr := strconv.ParseUint(fields[1], 10, 32)
	number, numberErr := strconv.ParseUint(fields[2], 10, 64)
	if domainErr != nil || serverErr != nil || numberErr != nil {
		return false
	}
	if g := (GTID{MariaDB: true, Domain: uint32(domain), ServerID: uint32(server), Number: number}); !s.Contains(g) {
		s.Add(g)
	}
	return true
}

// MarshalText returns what String does.
func (s GTIDSet) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what [ParseGTIDSet] does.
func (s *GTIDSet) UnmarshalText(text []byte) (err error) {
	*s, err = ParseGTIDSet(string(text))
	return err
}
