package binlogtest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
)

var order = binary.LittleEndian

// A Log is a made-up binlog. It shares its author's mistakes, so it is for
// hazards of structure; values are tested on files from real servers.
type Log struct {
	Bytes     []byte
	checksums bool
	unnamed   bool
	signed    bool
	xid       uint64
}

// A Format is what a format description says.
type Format struct {
	Version      string // the default is 8.4.2
	NoChecksums  bool
	NoTrailer    bool // as before 5.6.1
	Created      uint32
	HeaderLength byte
	LoadsData    bool // it describes the statement that ends a LOAD DATA
}

// New returns a log with only its format description.
func New(format Format) *Log { return (&Log{Bytes: []byte("\xfebin")}).Describe(format) }

// Describe adds a format description.
func (l *Log) Describe(f Format) *Log {
	if f.Version == "" {
		f.Version = "8.4.2"
	}
	lengths := make([]byte, 42)
	lengths[2-1], lengths[4-1], lengths[15-1], lengths[19-1] = 13, 8, byte(57+len(lengths)), 8
	if f.LoadsData {
		lengths[18-1] = 26
	}
	body := append(order.AppendUint16(nil, 4), (f.Version + strings.Repeat("\x00", 50))[:50]...)
	body = append(append(order.AppendUint32(body, f.Created), max(f.HeaderLength, 19)), lengths...)
	switch {
	case f.NoTrailer:
	case f.NoChecksums:
		body = append(body, 0)
	default:
		body = append(body, 1)
	}
	l.checksums = !f.NoTrailer
	l.Event(15, 0, body)
	l.checksums = !f.NoTrailer && !f.NoChecksums
	return l
}

// Len returns the offset of the next event.
func (l *Log) Len() int64 { return int64(len(l.Bytes)) }

// Event adds any event.
func (l *Log) Event(kind byte, flags uint16, body []byte) *Log {
	start, size := len(l.Bytes), 19+len(body)
	if l.checksums {
		size += 4
	}
	b := order.AppendUint32(append(order.AppendUint32(l.Bytes, 1_700_000_000), kind), 1)
	b = order.AppendUint16(order.AppendUint32(order.AppendUint32(b, uint32(size)), uint32(start+size)), flags)
	if b = append(b, body...); l.checksums {
		b = order.AppendUint32(b, crc32.ChecksumIEEE(b[start:]))
	}
	l.Bytes = b
	return l
}

// Query adds a statement whose default database is d.
func (l *Log) Query(sql string) *Log {
	return l.Event(2, 0, append([]byte{8: 1, 13: 'd', 14: 0}, sql...))
}

// Begin adds BEGIN.
func (l *Log) Begin() *Log { return l.Query("BEGIN") }

// Commit adds an XID event.
func (l *Log) Commit() *Log {
	l.xid++
	return l.Event(16, 0, order.AppendUint64(nil, l.xid))
}

// Prepare adds the events that end the first phase of an XA transaction.
func (l *Log) Prepare(name string) *Log {
	body := order.AppendUint32(order.AppendUint32([]byte{0, 1, 0, 0, 0}, uint32(len(name))), 0)
	return l.XA("END", name).Event(38, 0, append(body, name...))
}

// XA adds an XA statement.
func (l *Log) XA(verb, name string) *Log {
	return l.Query(fmt.Sprintf("XA %s X'%x',X'',1", verb, name))
}

// Rotate adds a closing rotate event.
func (l *Log) Rotate(next string) *Log {
	return l.Event(4, 0, append(order.AppendUint64(nil, 4), next...))
}

// TableMap adds the map of a table with the columns id INT and text LONGTEXT.
func (l *Log) TableMap(database, table string) *Log {
	body := []byte{1, 0, 0, 0, 0, 0, 0, 0}
	body = append(append(append(body, byte(len(database))), database...), 0)
	body = append(append(append(body, byte(len(table))), table...), 0)
	if body = append(body, "\x02\x03\xfc\x01\x04\x00"+"\x02\x01\x2d"...); !l.unnamed {
		body = append(body, "\x04\x08\x02id\x04text"...)
	}
	if l.signed {
		body = append(body, "\x01\x01\x00"...)
	}
	return l.Event(19, 0, body)
}

// Signed makes the table maps that follow say that id is.
func (l *Log) Signed() *Log {
	l.signed = true
	return l
}

// Unnamed makes the table maps that follow leave out their columns' names.
func (l *Log) Unnamed() *Log {
	l.unnamed = true
	return l
}

// Rows adds inserts into the table of the last map: count rows from the id first on.
func (l *Log) Rows(first, count int, text string) *Log {
	body := []byte{1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 2, 0xff}
	for id := first; id < first+count; id++ {
		body = append(order.AppendUint32(order.AppendUint32(append(body, 0), uint32(id)), uint32(len(text))), text...)
	}
	return l.Event(30, 0, body)
}

// Insert adds a statement's worth of events that inserts one row into d.t.
func (l *Log) Insert(id int) *Log { return l.TableMap("d", "t").Rows(id, 1, "text") }

// Transaction adds a transaction that inserts count rows into d.t, a hundred to an event.
func (l *Log) Transaction(first, count int, text string) *Log {
	l.Begin().TableMap("d", "t")
	for done := 0; done < count; done += 100 {
		l.Rows(first+done, min(count-done, 100), text)
	}
	return l.Commit()
}
