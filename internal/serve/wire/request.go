package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// fields reads a packet. Past its end it gives zeros.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) take(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.failed = nil, true
		return make([]byte, 8)
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) uint16() uint16 { return binary.LittleEndian.Uint16(f.take(2)) }
func (f *fields) uint32() uint32 { return binary.LittleEndian.Uint32(f.take(4)) }

// text ends with a zero, or with the packet.
func (f *fields) text() (text []byte) {
	text, f.rest, _ = bytes.Cut(f.rest, []byte{0})
	return text
}

// A Request is a client's for the log.
type Request struct {
	ServerID uint32
	// File is empty for the first. GTIDs, if set, are those that the client has, and take the place of both.
	File   string
	Offset int64
	GTIDs  *parser.GTIDSet
	// Waits is false for a client that wants the dump to end with the log.
	Waits bool
	// WantsAnnotations is for MariaDB's events with the statements behind rows.
	WantsAnnotations bool
}

// ParseRequest takes a command, less the byte that says whether it is by GTID.
//
//	| offset 4 | flags 2 | server id 4 | file |
//	| flags 2 | server id 4 | length 4, file | offset 8 | length 4, GTIDs |
func ParseRequest(data []byte, byGTID bool) (r Request, _ error) {
	const nonBlocking, withAnnotations = 1, 2
	in := fields{rest: data}
	if !byGTID {
		r.Offset = int64(in.uint32())
	}
	flags := in.uint16()
	r.ServerID = in.uint32()
	if r.Waits, r.WantsAnnotations = flags&nonBlocking == 0 && r.ServerID != 0, flags&withAnnotations != 0; !byGTID {
		r.File = string(in.text())
	} else {
		in.take(int(in.uint32()))
		in.take(8)
		encoded := parser.Event{Header: parser.Header{Type: parser.EventPreviousGTIDs}, Body: in.take(int(in.uint32()))}
		set, err := encoded.PreviousGTIDs()
		r.GTIDs, in.failed = &set, in.failed || err != nil && len(encoded.Body) > 0
	}
	if in.failed {
		return r, ErrMalformed
	}
	return r, nil
}
