package parser

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	// HeaderSize is the length of the header that every event starts with.
	HeaderSize = 19

	checksumSize = 4
	flagsAt      = 17
)

// Flags of an event's header.
const (
	FlagInUse          = 0x01 // on a format description: the server had not closed the file
	FlagThreadSpecific = 0x04 // the statement may use a temporary table
	FlagArtificial     = 0x20 // made up for a replica, and in no binlog
	FlagRelayLog       = 0x40 // written by the replica that keeps this relay log
	FlagIgnorable      = 0x80 // a reader that doesn't know the type may pass over it
)

// Header is the start of an event, and its place.
type Header struct {
	Offset       int64  // where the event starts; inside a payload, where the payload does
	Timestamp    uint32 // Unix seconds; can be zero, and can go backwards
	ServerID     uint32
	Size         uint32 // with header and checksum
	NextPosition uint32 // as written: it wraps, can be zero, and in a relay log belongs to another file
	Flags        uint16
	Type         EventType
}

// End returns the offset of the next event.
func (h *Header) End() int64 { return h.Offset + int64(h.Size) }

// An Event is one framed and checked event. Its slices, and those of whatever
// its methods return, live as long as its reader says.
type Event struct {
	Header
	Raw    []byte  // header, body and checksum
	Body   []byte  // a format description's keeps its algorithm byte
	Format *Format // the format in force; for a format description, its own

	overflow *io.SectionReader // the whole body, if Body is cut short
	inflated []byte            // a payload's events, if that was done ahead
}

// Fingerprint returns a CRC-32 that tells this event from another at the same
// place. It stays the same when the server closes the file.
func (e *Event) Fingerprint() uint32 {
	switch {
	case len(e.Raw) < HeaderSize+checksumSize:
	case e.Type == EventFormatDescription:
		return formatChecksum(e.Raw[:HeaderSize+len(e.Body)])
	case e.Format.Checksums:
		return storedChecksum(e.Raw)
	}
	return crc32.ChecksumIEEE(e.Raw)
}

func storedChecksum(raw []byte) uint32 {
	return binary.LittleEndian.Uint32(raw[len(raw)-checksumSize:])
}

// Wrap returns err as an [*Error] at this event, or nil for nil.
func (e *Event) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Offset: e.Offset, Type: e.Type, Err: err}
}

// open returns a cursor over the body, which has failed already if the event is
// of none of the types.
func (e *Event) open(types ...EventType) cursor {
	if !slices.Contains(types, e.Type) {
		return cursor{failed: true}
	}
	return cursor{rest: e.Body}
}

// check ends a decoder with the verdict of its cursors.
func (e *Event) check(what string, failed bool) error {
	if !failed {
		return nil
	}
	return e.Wrap(fmt.Errorf("%w: its %d bytes do not hold %s", ErrMalformed, len(e.Body), what))
}
