package charset

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/binary"
	"io"
	"sync"
)

// A table has the code point of each sequence of bytes, or zero for none:
//
//	below 0x100            one byte
//	from 0x8000 to 0xffff  two bytes, big-endian
//	from longPlane         the two bytes after EUC's 0x8f, or the ordinal of gb18030's four
//
// Its file is gzip over the differences between neighbours, as little-endian
// uint16. TestTablesAreTheServers writes and checks the files.
type table []uint16

const (
	longPlane = 0x10000
	eucThird  = 0x8f

	// gb18030 lists the planes above the first in order, from this ordinal.
	gb18030Supplementary = 189000
)

//go:embed tables
var tableFiles embed.FS

// loadTable returns what it could read. With a damaged build, text does not convert.
func loadTable(name string) table {
	packed, _ := tableFiles.ReadFile("tables/" + name + ".gz") // one that is missing is no gzip
	stream, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	differences, err := io.ReadAll(stream)
	if err != nil {
		return nil
	}
	codes, code := make(table, len(differences)/2), uint16(0)
	for i := range codes {
		code += binary.LittleEndian.Uint16(differences[2*i:])
		codes[i] = code
	}
	return codes
}

func fromTable(name string, maxLength int) *Charset {
	load := sync.OnceValue(func() table { return loadTable(name) })
	decode := func(text []byte) (rune, int) { return load().decode(text, maxLength) }
	// swe7 has its letters where ASCII has brackets.
	return &Charset{name: name, maxLength: maxLength, decode: decode, keepsASCII: name != "swe7"}
}

func (t table) at(i int) rune {
	if i >= len(t) {
		return 0
	}
	return rune(t[i])
}

func (t table) decode(text []byte, maxLength int) (r rune, size int) {
	first := int(text[0])
	switch r = t.at(first); {
	case r != 0 || first == 0:
		return r, 1
	case first < 0x80 || len(text) < 2:
		return 0, 0
	case maxLength == 3 && first == eucThird && len(text) >= 3:
		r, size = t.at(longPlane+int(binary.BigEndian.Uint16(text[1:]))), 3
	case maxLength == 4 && len(text) >= 4 && isDigit(text[1]):
		r, size = t.gb18030(text), 4
	default:
		r, size = t.at(first<<8|int(text[1])), 2
	}
	if r == 0 {
		return 0, 0
	}
	return ifValid(r, size)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// gb18030 reads four bytes as the digits of a number in the bases 126, 10, 126 and 10.
func (t table) gb18030(text []byte) rune {
	isLead := func(b byte) bool { return b >= 0x81 && b <= 0xfe }
	if !isLead(text[0]) || !isLead(text[2]) || !isDigit(text[3]) {
		return 0
	}
	ordinal := ((int(text[0]-0x81)*10+int(text[1]-'0'))*126+int(text[2]-0x81))*10 + int(text[3]-'0')
	if ordinal >= gb18030Supplementary {
		return rune(0x10000 + ordinal - gb18030Supplementary)
	}
	return t.at(longPlane + ordinal)
}
