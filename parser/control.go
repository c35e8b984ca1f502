package parser

import "fmt"

// Rotate names the file that follows.
type Rotate struct {
	File     string
	Position uint64
}

// Rotate decodes a rotate event. A stop event, the other way to close a file,
// has no body.
//
//	| position 8 | file name |
func (e *Event) Rotate() (Rotate, error) {
	c := e.open(EventRotate)
	rotate := Rotate{Position: c.u64(), File: string(c.takeRest())}
	return rotate, e.check("a position and a file name", c.failed || rotate.File == "")
}

// XID decodes the event that commits a transaction, and returns the server's number for it.
func (e *Event) XID() (uint64, error) {
	c := e.open(EventXID)
	xid := c.u64()
	return xid, e.check("an XID", c.failed)
}

// Incident is the server's word that changes are missing from the log.
type Incident struct {
	Code    uint16
	Message string
}

// Incident decodes an incident event.
//
//	| code 2 | length 1 | message |
func (e *Event) Incident() (Incident, error) {
	c := e.open(EventIncident)
	incident := Incident{Code: c.u16()}
	if c.more() {
		incident.Message = string(c.shortBytes())
	}
	return incident, e.check("an incident", c.failed)
}

// BinlogCheckpoint decodes MariaDB's note of the oldest file that crash recovery needs.
func (e *Event) BinlogCheckpoint() (string, error) {
	c := e.open(EventBinlogCheckpoint)
	file := string(c.take(int(c.u32())))
	return file, e.check("a file name", c.failed)
}

// XAID names an XA transaction. Names are used again once they are decided.
type XAID struct {
	Global string // gtrid
	Branch string // bqual
	Format uint32
}

// String returns the name as XA statements in a binlog spell it.
func (id XAID) String() string { return fmt.Sprintf("X'%x',X'%x',%d", id.Global, id.Branch, id.Format) }

// XAPrepare ends the group of an XA transaction.
type XAPrepare struct {
	ID       XAID
	OnePhase bool // it commits too
}

// XAPrepare decodes an XA prepare event.
//
//	| one phase 1 | format 4 | gtrid length 4 | bqual length 4 | gtrid | bqual |
func (e *Event) XAPrepare() (XAPrepare, error) {
	c := e.open(EventXAPrepare)
	onePhase, format, global, branch := c.u8(), c.u32(), c.u32(), c.u32()
	id := XAID{Global: string(c.take(int(global))), Branch: string(c.take(int(branch))), Format: format}
	return XAPrepare{ID: id, OnePhase: onePhase != 0}, e.check("an XA id", c.failed)
}
