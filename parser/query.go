package parser

import "bytes"

// Query is a statement logged as text.
type Query struct {
	ThreadID  uint32
	Seconds   uint32 // how long it ran
	ErrorCode uint16 // not zero if it failed part-way
	Database  []byte // the default database, in UTF-8
	SQL       []byte // in the client's character set

	status []byte
}

const queryPostHeaderSize = 13

// Query decodes a query event, MariaDB's compressed one, or the statement that ends a LOAD DATA.
//
//	| thread 4 | seconds 4 | database length 1 | error 2 | status length 2 | status | database | 0 | SQL |
func (e *Event) Query() (Query, error) {
	c := e.open(EventQuery, EventQueryCompressed, EventExecuteLoadQuery)
	fixed := e.postHeader(&c, queryPostHeaderSize)
	q := Query{ThreadID: fixed.u32(), Seconds: fixed.u32()}
	databaseLength := int(fixed.u8())
	q.ErrorCode = fixed.u16()
	q.status = c.take(int(fixed.u16()))
	q.Database = c.take(databaseLength)
	terminator := c.u8()
	q.SQL = c.takeRest()
	err := e.check("a statement", c.failed || terminator != 0)
	if err == nil && e.Type == EventQueryCompressed {
		q.SQL, err = new(inflater).appendInflated(nil, q.SQL, e.Format.maxEventSize)
		err = e.Wrap(err)
	}
	return q, err
}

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
}

// Codes of a query event's status variables.
const (
	statusFlags               = 0
	statusSQLMode             = 1
	statusOldCatalog          = 2
	statusCharsets            = 4
	statusTimeZone            = 5
	statusCatalog             = 6
	statusDatabaseCollation   = 8
	statusInvoker             = 11
	statusUpdatedDatabases    = 12
	statusMicroseconds        = 13
	statusExplicitDefaults    = 16
	statusUTF8MB4Collation    = 18
	statusDDLXID              = 17
	statusMariaDBMicroseconds = 128
	statusMariaDBXID          = 129

	tooManyDatabases = 254
)

// skippedStatusSizes has the lengths of the variables that Session doesn't keep.
var skippedStatusSizes = [256]uint8{3: 4, 7: 2, 9: 8, 10: 4, 19: 1, 20: 1}

// Session decodes the status variables. They carry no lengths, so like a server
// it stops at the first that it doesn't know; servers put new ones last.
func (q *Query) Session() Session {
	var s Session
	for c := (cursor{rest: q.status}); c.more(); {
		switch code := c.u8(); code {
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
		case statusOldCatalog:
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
		default:
			if skippedStatusSizes[code] == 0 {
				return s
			}
			c.take(int(skippedStatusSizes[code]))
		}
	}
	return s
}

// RowsQuery decodes the text of the statement behind the rows that follow, from
// MySQL's rows query event or MariaDB's annotate event.
func (e *Event) RowsQuery() ([]byte, error) {
	c := e.open(EventRowsQuery, EventAnnotateRows)
	if e.Type == EventRowsQuery {
		c.u8() // a length that overflows
	}
	sql := c.takeRest()
	return sql, e.check("a statement", c.failed)
}
