package parser

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
)

// Format is a decoded format description: how the events after it are laid out.
type Format struct {
	ServerVersion string // free-form, such as "8.4.2" or "10.11.6-MariaDB-log"
	MariaDB       bool
	Created       uint32 // Unix seconds in the first file after the server started, else zero
	HeaderLength  int    // HeaderSize, or more on some builds
	Checksums     bool   // events end in a CRC-32

	postHeaderLengths []byte // by type, from 1
	maxEventSize      int    // the reader's, which also bounds what is inflated
}

// PostHeaderLength returns the length of the fixed part of a type's body, or
// zero for a type that the server did not know.
func (f *Format) PostHeaderLength(t EventType) int {
	if t == 0 || int(t) > len(f.postHeaderLengths) {
		return 0
	}
	return int(f.postHeaderLengths[t-1])
}

const (
	binlogVersion     = 4
	serverVersionSize = 50
	formatFixedSize   = 2 + serverVersionSize + 4 + 1
	formatTrailerSize = 1 + checksumSize

	checksumOff   = 0
	checksumCRC32 = 1
)

// decodeFormat checks a format description on its own terms, and returns its body too.
//
//	| binlog version 2 | server version 50 | created 4 | header length 1 | post-header lengths | algorithm 1 | CRC-32 4 |
func decodeFormat(raw []byte) (*Format, []byte, error) {
	body := raw[HeaderSize:]
	c := cursor{rest: body}
	version := c.u16()
	server, _, _ := bytes.Cut(c.take(serverVersionSize), []byte{0})
	f := &Format{ServerVersion: string(server), Created: c.u32(), HeaderLength: int(c.u8())}
	f.MariaDB = strings.Contains(strings.ToLower(f.ServerVersion), "maria")
	lengths := c.takeRest()
	if c.failed {
		return nil, nil, ErrEventSize.With("%d bytes are too few for a format description", len(raw))
	}
	if f.hasTrailer(lengths) {
		if len(lengths) < formatTrailerSize {
			return nil, nil, ErrEventSize.With("the format description has no room for its checksum")
		}
		if err := compareChecksums(storedChecksum(raw), formatChecksum(raw[:len(raw)-checksumSize])); err != nil {
			return nil, nil, err
		}
		body, lengths = body[:len(body)-checksumSize], lengths[:len(lengths)-formatTrailerSize]
		algorithm := body[len(body)-1]
		if algorithm != checksumOff && algorithm != checksumCRC32 {
			return nil, nil, ErrUnsupported.With("checksum algorithm %d", algorithm)
		}
		f.Checksums = algorithm == checksumCRC32
	}
	if version != binlogVersion {
		return nil, nil, ErrUnsupported.With("binlog version %d, where MySQL 5.0 and later write %d", version, binlogVersion)
	}
	if f.HeaderLength < HeaderSize {
		return nil, nil, ErrMalformed.With("it declares a header of %d bytes", f.HeaderLength)
	}
	f.postHeaderLengths = slices.Clone(lengths)
	// Only MariaDB has types up here, and its version string can be set to anything.
	f.MariaDB = f.MariaDB || f.PostHeaderLength(EventMariaDBGTID) == mariaDBGTIDSize
	return f, body, nil
}

// hasTrailer reports whether an algorithm and a CRC follow the table of
// lengths, which they do since MySQL 5.6.1 and MariaDB 5.3. The table's entry
// for the event itself is a second witness: without it, one damaged digit of
// the version would turn every checksum into data.
func (f *Format) hasTrailer(lengths []byte) bool {
	if own := int(EventFormatDescription) - 1; own < len(lengths) &&
		int(lengths[own]) == formatFixedSize+len(lengths)-formatTrailerSize {
		return true
	}
	if f.MariaDB {
		return release.Of(f.ServerVersion).AtLeast(5, 3, 0)
	}
	return release.Of(f.ServerVersion).AtLeast(5, 6, 1)
}

// formatChecksum sums a format description as it is once the file is closed.
func formatChecksum(event []byte) uint32 {
	closed := slices.Clone(event)
	closed[flagsAt] &^= FlagInUse
	return crc32.ChecksumIEEE(closed)
}

func compareChecksums(stored, computed uint32) error {
	if stored == computed {
		return nil
	}
	return fmt.Errorf("%w: stored %08x, computed %08x", ErrChecksum, stored, computed)
}
