package parser

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A GTID names a transaction across servers. The zero value is no GTID.
type GTID struct {
	UUID     [16]byte // MySQL
	Tag      string   // MySQL 8.3 and later
	Number   uint64
	Domain   uint32 // MariaDB
	ServerID uint32 // MariaDB
	MariaDB  bool
}

// maxGTIDNumber is MySQL's limit. A set with a larger one could not be read back from its text.
const maxGTIDNumber = 1<<63 - 1

// ParseGTID reads what [GTID.String] writes. It returns the zero GTID for any other text.
func ParseGTID(text string) (g GTID) {
	const uuidLength = 36
	colon := strings.LastIndexByte(text, ':')
	if colon < uuidLength {
		g, _ = parseMariaDBGTID(text)
		return g
	}
	var digits [2 * len(g.UUID)]byte
	n := 0
	for _, group := range [...]string{text[:8], text[9:13], text[14:18], text[19:23], text[24:uuidLength]} {
		n += copy(digits[n:], group)
	}
	_, uuidErr := hex.Decode(g.UUID[:], digits[:])
	number, err := strconv.ParseUint(text[colon+1:], 10, 63)
	if g.Number, g.Tag = number, text[min(uuidLength+1, colon):colon]; uuidErr != nil || err != nil {
		return GTID{}
	}
	return g
}

func parseMariaDBGTID(text string) (_ GTID, isOne bool) {
	domainText, rest, _ := strings.Cut(text, "-")
	serverText, numberText, _ := strings.Cut(rest, "-")
	if numberText == "" {
		return GTID{}, false
	}
	domain, domainErr := strconv.ParseUint(domainText, 10, 32)
	server, serverErr := strconv.ParseUint(serverText, 10, 32)
	number, numberErr := strconv.ParseUint(numberText, 10, 64)
	if domainErr != nil || serverErr != nil || numberErr != nil {
		return GTID{}, false
	}
	return GTID{MariaDB: true, Domain: uint32(domain), ServerID: uint32(server), Number: number}, true
}

// IsZero reports whether the transaction has no GTID.
func (g GTID) IsZero() bool { return g.Number == 0 && !g.MariaDB }

// String returns "uuid:7", "uuid:tag:7", MariaDB's "0-1-7", or "" for no GTID.
func (g GTID) String() string { return string(g.Append(nil)) }

// Append appends what String returns, which is ASCII that needs no quoting.
func (g GTID) Append(dst []byte) []byte {
	switch {
	case g.IsZero():
		return dst
	case g.MariaDB:
		dst = append(jsontext.AppendUint(dst, uint64(g.Domain)), '-')
		dst = append(jsontext.AppendUint(dst, uint64(g.ServerID)), '-')
	default:
		dst = append(appendUUID(dst, g.UUID[:]), ':')
		if g.Tag != "" {
			dst = append(append(dst, g.Tag...), ':')
		}
	}
	return jsontext.AppendUint(dst, g.Number)
}

func appendUUID(dst, uuid []byte) []byte {
	for _, group := range [...][]byte{uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, uuid[10:])
}

var gtidTag = regexp.MustCompile(`^([a-z_][a-z0-9_]{0,31})?$`)

func (c *cursor) tag() string {
	tag := c.take(c.count(c.varlen()))
	if !gtidTag.Match(tag) {
		c.fail()
	}
	return string(tag)
}

// AlterPhase says which half of MariaDB's two-phase ALTER a group is.
type AlterPhase uint8

// The phases. The zero value is any other group.
const (
	AlterStart AlterPhase = iota + 1
	AlterCommit
	AlterRollback
)

// GroupStart is a GTID event of any kind. What a server doesn't log is zero.
type GroupStart struct {
	GTID GTID

	// MySQL's logical clock and commit times, which are Unix microseconds.
	LastCommitted       int64
	SequenceNumber      int64
	ImmediateCommitTime int64
	OriginalCommitTime  int64
	TransactionLength   uint64

	// MariaDB's event stands for BEGIN too, unless Standalone.
	Standalone bool
	CommitID   uint64
	Alter      AlterPhase
}

// GroupStart decodes MySQL's plain, anonymous and tagged GTID events, and MariaDB's.
func (e *Event) GroupStart() (start GroupStart, err error) {
	err = e.GroupStartInto(&start)
	return start, err
}

// GroupStartInto is GroupStart with no copy.
func (e *Event) GroupStartInto(start *GroupStart) error {
	*start = GroupStart{}
	c := cursor{rest: e.Body}
	switch e.Type {
	case EventMariaDBGTID:
		start.readMariaDB(&c, e.ServerID)
	case EventTaggedGTID:
		start.readTagged(&c)
	case EventGTID, EventAnonymousGTID:
		start.readMySQL(&c)
	}
	if e.Type == EventAnonymousGTID {
		start.GTID = GTID{}
	} else if start.GTID.IsZero() || !start.GTID.MariaDB && start.GTID.Number > maxGTIDNumber {
		c.fail()
	}
	return e.check("a GTID", c.failed)
}

// readMySQL reads as much as the server's version wrote.
//
//	| flags 1 | uuid 16 | number 8 | 2 | last committed 8 | sequence 8 | immediate 7 | original 7, if it differs | length |
func (s *GroupStart) readMySQL(c *cursor) {
	const logicalClock, originalFollows = 2, 1 << 55
	c.u8()
	copy(s.GTID.UUID[:], c.take(len(s.GTID.UUID)))
	s.GTID.Number = c.u64()
	if !c.more() || c.u8() != logicalClock {
		return
	}
	s.LastCommitted, s.SequenceNumber = int64(c.u64()), int64(c.u64())
	if len(c.rest) < 7 {
		return
	}
	immediate := int64(c.uintN(7))
	s.ImmediateCommitTime, s.OriginalCommitTime = immediate&^originalFollows, immediate
	if immediate&originalFollows != 0 {
		s.OriginalCommitTime = int64(c.uintN(7))
	}
	if c.more() {
		s.TransactionLength = c.packed()
	}
}

// readTagged reads numbered fields, all in varlen integers.
//
//	| version | size | last field that must be understood | field, value | ... |
func (s *GroupStart) readTagged(c *cursor) {
	const flags, uuid, number, tag, lastCommitted, sequence, immediate, original, length = 0, 1, 2, 3, 4, 5, 6, 7, 8
	c.varlen()
	c.varlen()
	c.varlen()
	for c.more() {
		switch c.varlen() {
		case flags:
			c.varlen()
		case uuid:
			for i := range s.GTID.UUID {
				s.GTID.UUID[i] = byte(c.varlen())
			}
		case number:
			s.GTID.Number = uint64(c.signedVarlen())
		case tag:
			s.GTID.Tag = c.tag()
		case lastCommitted:
			s.LastCommitted = c.signedVarlen()
		case sequence:
			s.SequenceNumber = c.signedVarlen()
		case immediate:
			s.ImmediateCommitTime = int64(c.varlen())
			s.OriginalCommitTime = s.ImmediateCommitTime
		case original:
			s.OriginalCommitTime = int64(c.varlen())
		case length:
			s.TransactionLength = c.varlen()
		default:
			return
		}
	}
}

const mariaDBGTIDSize = 19

// readMariaDB reads an event that is padded with zeros to mariaDBGTIDSize.
//
//	| number 8 | domain 4 | flags 1 | commit id 8 | XA: format 4, lengths 2, id | more flags 1 |
func (s *GroupStart) readMariaDB(c *cursor, serverID uint32) {
	const standalone, hasCommitID, hasXAID = 0x01, 0x02, 0x40 | 0x80
	const startAlter, commitAlter, rollbackAlter = 0x02, 0x04, 0x08
	s.GTID = GTID{MariaDB: true, Number: c.u64(), Domain: c.u32(), ServerID: serverID}
	flags := c.u8()
	s.Standalone = flags&standalone != 0
	if flags&hasCommitID != 0 {
		s.CommitID = c.u64()
	}
	if flags&hasXAID != 0 {
		c.u32()
		c.take(int(c.u8()) + int(c.u8()))
	}
	if !c.more() {
		return
	}
	switch extra := c.u8(); {
	case extra&startAlter != 0:
		s.Alter = AlterStart
	case extra&commitAlter != 0:
		s.Alter = AlterCommit
	case extra&rollbackAlter != 0:
		s.Alter = AlterRollback
	}
}

// PreviousGTIDs decodes what the server had logged before this file, from
// MySQL's previous-GTIDs event or MariaDB's GTID list.
func (e *Event) PreviousGTIDs() (set GTIDSet, err error) {
	c := e.open(EventPreviousGTIDs, EventGTIDList)
	if e.Type == EventGTIDList {
		set.readList(&c)
	} else {
		set.readRanges(&c)
	}
	return set, e.check("a GTID set", c.failed)
}

// readList reads MariaDB's last GTID of each server in each domain.
//
//	| flags and count 4 | domain 4, server 4, number 8 | ... |
func (s *GTIDSet) readList(c *cursor) {
	const countMask = 1<<28 - 1
	for n := c.count(uint64(c.u32() & countMask)); n > 0 && !c.failed; n-- {
		s.Add(GTID{MariaDB: true, Domain: c.u32(), ServerID: c.u32(), Number: c.u64()})
	}
}

// readRanges reads MySQL's set. With tags, the count sits between two marker bytes.
//
//	| count 8 | uuid 16, tag, range count 8, (first 8, end 8)... | ... |
func (s *GTIDSet) readRanges(c *cursor) {
	count := c.u64()
	tagged := count>>56 == 1
	if tagged {
		count = count << 8 >> 16
	}
	for n := c.count(count); n > 0 && !c.failed; n-- {
		var from gtidSource
		copy(from.uuid[:], c.take(len(from.uuid)))
		if tagged {
			from.tag = c.tag()
		}
		for ranges := c.count(c.u64()); ranges > 0; ranges-- {
			first, end := c.u64(), c.u64()
			if first == 0 || end <= first || end-1 > maxGTIDNumber {
				c.fail()
				return
			}
			s.addRange(from, gtidRange{first, end - 1})
		}
	}
}
