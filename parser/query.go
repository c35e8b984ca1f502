package parser

import "encoding/binary"

// Query is a statement logged as text.
type Query struct {
	ThreadID  uint32
	Seconds   uint32 // how long it ran
	ErrorCode uint16 // not zero if it failed part-way
	Database  []byte // the default database, in UTF-8
	SQL       []byte // in the client's character set

	status  []byte
	mariaDB bool
}

const queryPostHeaderSize = 13

// Query decodes a query event, MariaDB's compressed one, or the statement that ends a LOAD DATA.
//
//	| thread 4 | seconds 4 | database length 1 | error 2 | status length 2 | status | database | 0 | SQL |
func (e *Event) Query() (Query, error) {
	c := e.open(EventQuery, EventQueryCompressed, EventExecuteLoadQuery)
	fixed := c.sub(max(queryPostHeaderSize, e.Format.PostHeaderLength(e.Type))) // a later server may lengthen it
	q := Query{ThreadID: fixed.u32(), Seconds: fixed.u32(), mariaDB: e.Format.MariaDB}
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

// Begins reports whether the event is BEGIN as servers write it, and for which thread. That is quicker than to decode it.
func (e *Event) Begins() (thread uint32, is bool) {
	const databaseLengthAt, statusLengthAt, ending = 8, 11, "\x00BEGIN"
	body, fixed := e.Body, max(queryPostHeaderSize, e.Format.PostHeaderLength(EventQuery))
	if e.Type != EventQuery || len(body) < fixed {
		return 0, false
	}
	end := fixed + int(binary.LittleEndian.Uint16(body[statusLengthAt:])) + int(body[databaseLengthAt])
	return binary.LittleEndian.Uint32(body), end <= len(body) && string(body[end:]) == ending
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
