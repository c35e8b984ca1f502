package parser

import "encoding/binary"

// PassRows moves past the table maps and rows events that come next, as far as they are at hand, and returns their bytes. It sets last to
// the last of them. This is for a caller that decodes none, and is quicker than Next. It returns none in a log without checksums, none
// from a [NewBytesReader], and none if one is damaged, which Next then reports.
func (r *Reader) PassRows(last *Event) []byte {
	const typeAt, sizeAt = 4, 9
	if r.failure != nil || r.format == nil || !r.format.Checksums || r.source == nil && !r.isChecked {
		return nil
	}
	run, start, end := &r.passed, 0, 0
	run.ends = run.ends[:0]
	for rest := r.unread; len(rest) >= HeaderSize; rest = r.unread[end:] {
		kind, size := EventType(rest[typeAt]), int64(binary.LittleEndian.Uint32(rest[sizeAt:]))
		if kind != EventTableMap && !kind.IsRows() || size < int64(r.format.HeaderLength+checksumSize) || size > int64(min(len(rest), r.maxEventSize)) || end > windowSize {
			break
		}
		start, end = end, end+int(size)
		run.ends = append(run.ends, int32(end))
	}
	if run.events = r.unread[:end:end]; end == 0 || !r.isChecked && !run.check() {
		return nil
	}
	r.unread, r.position, *last = r.unread[start:], r.position+int64(start), Event{}
	_ = r.readHeader(&last.Header) // its size has been checked
	last.Raw, last.Format = run.events[start:], r.format
	last.Body = last.Raw[r.format.HeaderLength : len(last.Raw)-checksumSize]
	r.unread, r.position = r.unread[last.Size:], last.End()
	return run.events
}
