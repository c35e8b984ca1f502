package parser

import (
	"bytes"
	"encoding/binary"
	"math"
	"net/netip"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// Int returns a signed integer.
func (col *Column) Int(data []byte) int64 {
	unused := uint(64-8*len(data)) & 63
	return int64(littleEndian(data)<<unused) >> unused
}

// Uint returns an unsigned integer, a YEAR, a BIT, an ENUM's index from 1, or a SET's mask.
func (col *Column) Uint(data []byte) uint64 {
	if col.Type == TypeBit {
		return bigEndian(data)
	}
	n := littleEndian(data)
	if col.Type == TypeYear && n != 0 {
		n += 1900
	}
	return n
}

// Float returns a FLOAT or a DOUBLE.
func (col *Column) Float(data []byte) float64 {
	if col.Type == TypeFloat {
		return float64(math.Float32frombits(uint32(littleEndian(data))))
	}
	return math.Float64frombits(littleEndian(data))
}

// AppendBytes appends a string's bytes. The log drops the zeros that pad a BINARY: this restores them.
func (col *Column) AppendBytes(dst, data []byte) []byte {
	dst = append(dst, data...)
	if col.Type == TypeChar && col.Charset == charset.Binary && len(data) < col.Length {
		dst = append(dst, make([]byte, col.Length-len(data))...)
	}
	return dst
}

// AppendText appends a string in UTF-8, and a CHAR without its trailing spaces.
// It reports false, and appends nothing, for bytes and for text that doesn't
// convert. With no character set known, it takes valid UTF-8 for text.
func (col *Column) AppendText(dst, data []byte) ([]byte, bool) {
	if col.Charset == nil && utf8.Valid(data) {
		return append(dst, data...), true
	}
	if col.Charset == nil || col.Charset == charset.Binary {
		return dst, false
	}
	text, ok := col.Charset.AppendUTF8(dst, data)
	if !ok {
		return dst, false
	}
	if col.Type == TypeChar {
		text = text[:len(dst)+len(bytes.TrimRight(text[len(dst):], " "))]
	}
	return text, true
}

// Geometry returns a spatial value's reference system, and a view of its well-known binary.
//
//	| SRID 4 | WKB |
func (col *Column) Geometry(data []byte) (srid uint32, wkb []byte, err error) {
	if len(data) == 0 { // a NOT NULL column that was given no value
		return 0, data, nil
	}
	c := cursor{rest: data}
	if srid = c.u32(); c.failed {
		return 0, nil, ErrMalformed.With("a spatial value of %d bytes", len(data))
	}
	return srid, c.rest, nil
}

// AppendVector appends the elements of a VECTOR.
func (col *Column) AppendVector(dst []float32, data []byte) ([]float32, error) {
	if len(data)%4 != 0 {
		return dst, ErrMalformed.With("a vector of %d bytes", len(data))
	}
	for ; len(data) > 0; data = data[4:] {
		dst = append(dst, math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return dst, nil
}

// AppendPlugin appends a UUID, an INET4 or an INET6 as MariaDB prints it.
func (col *Column) AppendPlugin(dst, data []byte) []byte {
	var padded [16]byte
	copy(padded[:], data)
	switch col.Plugin {
	case PluginInet4:
		return netip.AddrFrom4([4]byte(padded[:4])).AppendTo(dst)
	case PluginInet6:
		return appendInet6(dst, padded)
	default:
		return appendUUID(dst, padded[:])
	}
}
