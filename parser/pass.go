package parser

import "encoding/binary"

// PassRows moves past the table maps and rows events that come next, as far as they are at hand, and returns their bytes, and again those of
// the last. This is for a caller that decodes none, and is quicker than Next. It returns none in a log without checksums, none
// from a [NewBytesReader], and none shortly before damage, which Next then reports.
func (r *Reader) PassRows() (events, last []byte) {
	const typeAt, sizeAt = 4, 9
	if r.failure != nil || r.format == nil || !r.format.Checksums || r.source == nil && !r.isChecked {
		return nil, nil
	}
	checked, start, end := r.checkWindow(), 0, 0
	for rest := checked; len(rest) > 0; rest = checked[end:] {
		kind, size := EventType(rest[typeAt]), int(binary.LittleEndian.Uint32(rest[sizeAt:]))
		if kind != EventTableMap && !kind.IsRows() || size > r.maxEventSize {
			break
		}
		start, end = end, end+size
	}
	if end == 0 {
		return nil, nil
	}
	r.unread, r.position = r.unread[end:], r.position+int64(end)
	return checked[:end:end], checked[start:end:end]
}

// checkWindow returns whole events that come next, with right checksums.
func (r *Reader) checkWindow() []byte {
	if r.isChecked {
		return r.unread
	}
	if r.checkedTo <= r.position {
		if r.framed.frame(r.unread, r.format); !r.framed.check() {
			return nil
		}
		r.checkedTo = r.position + int64(len(r.framed.events))
	}
	return r.unread[:r.checkedTo-r.position]
}
