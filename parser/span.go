package parser

import "encoding/binary"

// A Span is whole events with right checksums, where they lie.
type Span struct {
	Data   []byte
	Offset int64 // of the first in its file
	Format *Format
}

// Next takes the first event off the span, if it has any.
func (s *Span) Next(e *Event) bool {
	if len(s.Data) == 0 {
		return false
	}
	e.decode(s.Data, s.Offset)
	e.Raw, e.Format = s.Data[:e.Size:e.Size], s.Format
	e.Body, e.overflow, e.inflated = e.Raw[s.Format.HeaderLength:e.Size-checksumSize:e.Size-checksumSize], nil, nil
	s.Data, s.Offset = s.Data[e.Size:], s.Offset+int64(e.Size)
	return true
}

// AtHand returns some of the events that come next, with no reading, for a caller that is quicker with many at once. They are valid
// as an event is. It returns none in a log without checksums, from a [NewBytesReader], shortly after a very large event,
// or shortly before damage, which Next then reports.
func (r *Reader) AtHand() Span {
	if r.failure != nil || r.format == nil || !r.format.Checksums || r.maxEventSize < windowSize || r.source == nil && !r.isChecked {
		return Span{}
	}
	if len(r.buffer) > largeWindow || r.isChecked && len(r.ahead.current.buffer) > largeWindow { // a view of it could keep it alive
		return Span{}
	}
	if r.isChecked {
		return Span{r.unread, r.position, r.format}
	}
	if r.checkedTo <= r.position {
		if r.framed.frame(r.unread, r.format); !r.framed.check() {
			return Span{}
		}
		r.checkedTo = r.position + int64(len(r.framed.events))
	}
	return Span{r.unread[:r.checkedTo-r.position], r.position, r.format}
}

// Pass moves past the first events of those at hand, up to the end of one. None of them may be a payload.
func (r *Reader) Pass(last *Event) {
	r.unread, r.position = r.unread[last.End()-r.position:], last.End()
}

func (h *Header) decode(data []byte, offset int64) {
	b, order := data[:HeaderSize], binary.LittleEndian
	h.Offset, h.Timestamp, h.Type, h.ServerID = offset, order.Uint32(b), EventType(b[4]), order.Uint32(b[5:])
	h.Size, h.NextPosition, h.Flags = order.Uint32(b[9:]), order.Uint32(b[13:]), order.Uint16(b[flagsAt:])
}
