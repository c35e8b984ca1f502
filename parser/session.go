package parser

import "bytes"

// Session holds the settings that a statement ran under. What the event leaves out is zero.
type Session struct {
	SQLMode             uint64
	ClientCollation     uint16 // gives the character set of the SQL
	ConnectionCollation uint16
	ServerCollation     uint16
	DatabaseCollation   uint16
	UTF8MB4Collation    uint16 // the default for utf8mb4; MySQL logs it since 8.0
	TimeZone            string
	Microseconds        uint32 // the fraction of the statement's start time

	ExplicitTimestampDefaults bool // explicit_defaults_for_timestamp
	// AtomicDDL proves that DDL took effect, where IF NOT EXISTS leaves that
	// open. MySQL logs it since 8.0, and MariaDB since 10.6.
	AtomicDDL bool

	// A status variable that can't be read hides those after it. These say that one came before SQLMode, or before the collations.
	SQLModeHidden, CollationsHidden bool
}

// Codes of a query event's status variables.
const (
	statusFlags             = 0
	statusSQLMode           = 1
	statusOldCatalog        = 2
	statusCharsets          = 4
	statusTimeZone          = 5
	statusCatalog           = 6
	statusDatabaseCollation = 8
	statusInvoker           = 11
	statusUpdatedDatabases  = 12
	statusMicroseconds      = 13
	statusExplicitDefaults  = 16
	statusDDLXID            = 17
	statusUTF8MB4Collation  = 18

	// From here on they are MariaDB's. MySQL's forks use the same codes for other things.
	statusMariaDBMicroseconds      = 128
	statusMariaDBXID               = 129
	statusMariaDBAlterFlags        = 130
	statusMariaDBDefaultCollations = 131

	tooManyDatabases = 254
)

// skippedStatusSizes has the lengths of the variables that Session doesn't keep.
var skippedStatusSizes = [256]uint8{3: 4, 7: 2, 9: 8, 10: 4, 19: 1, 20: 1}

// Session decodes the status variables. They carry no lengths, so like a server it stops at the first that it doesn't know.
func (q *Query) Session() (s Session) {
	var hasSQLMode, hasCollations bool
	for c := (cursor{rest: q.status}); c.more(); {
		code := c.u8()
		if code < statusMariaDBMicroseconds || q.mariaDB {
			s.read(code, &c)
		} else {
			c.fail()
		}
		if c.failed {
			s.SQLModeHidden, s.CollationsHidden = !hasSQLMode, !hasCollations
		}
		hasSQLMode, hasCollations = hasSQLMode || code == statusSQLMode, hasCollations || code == statusCharsets
	}
	return s
}

func (s *Session) read(code uint8, c *cursor) {
	switch code {
	case statusFlags:
		const mariaDBExplicitDefaults = 1 << 24
		s.ExplicitTimestampDefaults = c.u32()&mariaDBExplicitDefaults != 0
	case statusExplicitDefaults:
		s.ExplicitTimestampDefaults = c.u8() != 0
	case statusDDLXID, statusMariaDBXID:
		s.AtomicDDL = c.u64() != 0
	case statusSQLMode:
		s.SQLMode = c.u64()
	case statusCharsets:
		s.ClientCollation, s.ConnectionCollation, s.ServerCollation = c.u16(), c.u16(), c.u16()
	case statusDatabaseCollation:
		s.DatabaseCollation = c.u16()
	case statusUTF8MB4Collation:
		s.UTF8MB4Collation = c.u16()
	case statusTimeZone:
		s.TimeZone = string(c.shortBytes())
	case statusMicroseconds, statusMariaDBMicroseconds:
		s.Microseconds = uint32(c.uintN(3))
	case statusOldCatalog: // this and the rest are only passed
		c.take(int(c.u8()) + 1)
	case statusCatalog:
		c.shortBytes()
	case statusInvoker:
		c.shortBytes()
		c.shortBytes()
	case statusUpdatedDatabases:
		for n := c.u8(); n > 0 && n != tooManyDatabases; n-- {
			c.take(bytes.IndexByte(c.rest, 0) + 1)
		}
	case statusMariaDBAlterFlags: // the end of a two-phase ALTER names its start
		const commits, rollsBack = 4, 8
		if c.u8()&(commits|rollsBack) != 0 {
			c.u64()
		}
	case statusMariaDBDefaultCollations: // a count, then a character set 2 and its collation 2 each
		c.take(4 * int(c.u8()))
	default:
		if skippedStatusSizes[code] == 0 {
			c.fail()
		}
		c.take(int(skippedStatusSizes[code]))
	}
}
