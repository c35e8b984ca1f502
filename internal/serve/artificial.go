package serve

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"path"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The protocol's own events, which are the only ones that are made up or changed.

// These are places in an event's header.
const nextPositionAt, flagsAt = 13, 17

// event makes one with no time.
//
//	| time 4 | type 1 | server id 4 | size 4 | next position 4 | flags 2 | body | checksum 4, or none |
func (p *place) event(kind parser.EventType, next uint32, flags uint16, body []byte) []byte {
	order, size := binary.LittleEndian, parser.HeaderSize+len(body)
	if p.hasChecksums {
		size += crc32.Size
	}
	event := order.AppendUint32(order.AppendUint32([]byte{0, 0, 0, 0, byte(kind)}, p.serverID), uint32(size))
	if event = append(order.AppendUint16(order.AppendUint32(event, next), flags), body...); p.hasChecksums {
		event = order.AppendUint32(event, crc32.ChecksumIEEE(event))
	}
	return event
}

// heartbeat returns none for a position that doesn't fit one.
func (p *place) heartbeat() []byte {
	if p.Offset > math.MaxUint32 {
		return nil
	}
	return p.event(parser.EventHeartbeat, uint32(p.Offset), 0, []byte(path.Base(p.File)))
}

// addHeartbeat and addRotation come between two transactions.
func (s *sender) addHeartbeat() {
	s.append(s.whole.heartbeat())
	s.wholeEnd = len(s.packets)
}

// addRotation says where the events are from that follow.
func (s *sender) addRotation(to config.Position) {
	body := append(binary.LittleEndian.AppendUint64(nil, uint64(to.Offset)), path.Base(to.File)...)
	s.append(s.whole.event(parser.EventRotate, 0, parser.FlagArtificial, body))
	s.wholeEnd, s.whole.Position = len(s.packets), to
}

// addDescription sends a file's as if the file were closed. One that a client has had must neither move it, nor say again that its server has restarted.
func (s *sender) addDescription(e *parser.Event, from config.Position, isSeen bool) error {
	const createdAt = parser.HeaderSize + 2 + 50
	raw, isPassed := slices.Clone(e.Raw), from.Offset > e.Offset
	raw[flagsAt] &^= parser.FlagInUse
	if isPassed {
		binary.LittleEndian.PutUint32(raw[nextPositionAt:], 0)
	}
	if isPassed || isSeen {
		binary.LittleEndian.PutUint32(raw[createdAt:], 0)
	}
	if end := parser.HeaderSize + len(e.Body); end < len(raw) && e.Format.Checksums {
		binary.LittleEndian.PutUint32(raw[end:], crc32.ChecksumIEEE(raw[:end]))
	}
	s.whole.serverID, s.whole.hasChecksums = e.ServerID, e.Format.Checksums
	return s.add(&parser.Event{Header: e.Header, Raw: raw})
}
