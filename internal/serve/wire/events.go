package wire

import (
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A packet starts with its length, in three bytes, and its number.
const headerSize = 4

// AppendEvents appends whole ones that each fit in a packet. It numbers those from a number on, and returns the next.
func AppendEvents(dst, events []byte, number byte, withAnnotations bool) ([]byte, byte) {
	const lead, typeAt, sizeAt = headerSize + 1, 4, 9
	at := len(dst)
	dst = slices.Grow(dst, len(events)+lead*(len(events)/parser.HeaderSize)+8)
	for dst = dst[:cap(dst)]; len(events) > 0; {
		size := binary.LittleEndian.Uint32(events[sizeAt:])
		if withAnnotations || parser.EventType(events[typeAt]) != parser.EventAnnotateRows {
			binary.LittleEndian.PutUint64(dst[at:], uint64(1+size)|uint64(number)<<24) // the mark of an event is zero
			at, number = at+lead+copy(dst[at+lead:], events[:size]), number+1
		}
		events = events[size:]
	}
	return dst[:at], number
}

// WriteEvent writes one of any size as packets, which have no numbers yet.
func WriteEvent(to io.Writer, e *parser.Event) error {
	s := &splitter{to: to, left: 1 + int(e.Size)}
	_, err := s.Write([]byte{mysql.OK_HEADER})
	if err == nil {
		_, err = e.WriteTo(s)
	}
	if err == nil && (1+int(e.Size))%mysql.MaxPayloadLen == 0 { // only a short packet ends a payload
		_, err = to.Write(make([]byte, headerSize))
	}
	return err
}

// A splitter cuts one payload into packets.
type splitter struct {
	to             io.Writer
	left, inPacket int
}

func (s *splitter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if s.inPacket == 0 {
			s.inPacket = min(s.left, mysql.MaxPayloadLen)
			if _, err := s.to.Write(mysql.Uint32ToBytes(uint32(s.inPacket))); err != nil {
				return n, err
			}
		}
		var wrote int
		wrote, err = s.to.Write(p[n:min(len(p), n+s.inPacket)])
		n, s.left, s.inPacket = n+wrote, s.left-wrote, s.inPacket-wrote
	}
	return n, err
}

// An EventWriter numbers such packets as they go out, in pieces of any size.
type EventWriter struct {
	conn     *Conn
	patience time.Duration
	header   [headerSize]byte
	// have is how much of a header has come, and left how much of its payload is yet to.
	have, left int
}

// Events returns the writer of a dump, which fails if the client takes nothing for so long.
func (c *Conn) Events(patience time.Duration) *EventWriter {
	return &EventWriter{conn: c, patience: patience}
}

// Send changes what it is given.
func (w *EventWriter) Send(p []byte) error {
	at, number := w.left, w.conn.packets.Sequence
	for ; at+headerSize-w.have <= len(p); number++ {
		header := p[at:]
		if w.have > 0 {
			header = append(w.header[:w.have], p[:headerSize-w.have]...)
		}
		at += headerSize - w.have
		p[at-1], at, w.have = number, at+int(binary.LittleEndian.Uint32(header))&mysql.MaxPayloadLen, 0
	}
	w.have += copy(w.header[w.have:], p[min(at, len(p)):])
	w.left, w.conn.packets.Sequence = max(at-len(p), 0), number
	return w.write(p)
}

// SendNumbered takes whole packets of [AppendEvents], and the number after theirs. It renumbers them only if others have gone out meanwhile.
func (w *EventWriter) SendNumbered(p []byte, next byte) error {
	if NumberOf(p) != w.Next() {
		return w.Send(p)
	}
	w.conn.packets.Sequence = next
	return w.write(p)
}

// Next returns the number that the next packet will have.
func (w *EventWriter) Next() byte { return w.conn.packets.Sequence }

// NumberOf returns that of the first of some packets.
func NumberOf(packets []byte) byte { return packets[headerSize-1] }

func (w *EventWriter) write(p []byte) error {
	if err := w.conn.SetPatience(w.patience); err != nil {
		return err
	}
	_, err := w.conn.stream.Write(p)
	return err
}
