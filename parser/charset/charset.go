// Package charset converts text in every character set of MySQL and MariaDB to
// UTF-8, exactly as a server does.
//
// The servers differ from the standards, and so from golang.org/x/text: their
// latin1 keeps the five holes of Windows-1252, their sjis is not cp932, and no
// library has keybcs2. So the tables here are what a real server answered for
// every sequence of bytes. All of the package is safe for concurrent use.
package charset

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Charset is one of the servers' character sets. Compare them as pointers.
type Charset struct {
	name      string
	maxLength int
	// decode reads the first character of text. For bytes that are none it returns a size of zero.
	decode     func(text []byte) (r rune, size int)
	keepsASCII bool
}

// The character sets that programs ask for by name.
var (
	Binary  = &Charset{"binary", 1, decodeUTF8, true}
	UTF8MB3 = &Charset{"utf8mb3", 3, decodeUTF8, true}
	UTF8MB4 = &Charset{"utf8mb4", 4, decodeUTF8, true}
)

var byName = func() map[string]*Charset {
	all := []*Charset{
		Binary, UTF8MB3, UTF8MB4,
		{"ucs2", 2, decodeUCS2, false},
		{"utf16", 4, utf16Decoder(binary.BigEndian), false},
		{"utf16le", 4, utf16Decoder(binary.LittleEndian), false},
		{"utf32", 4, decodeUTF32, false},
		fromTable("gb18030", 4), fromTable("ujis", 3), fromTable("eucjpms", 3),
	}
	for name := range strings.FieldsSeq("big5 cp932 euckr gb2312 gbk sjis") {
		all = append(all, fromTable(name, 2))
	}
	for name := range strings.FieldsSeq(`armscii8 ascii cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 dec8 geostd8
		greek hebrew hp8 keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce macroman swe7 tis620`) {
		all = append(all, fromTable(name, 1))
	}
	named := map[string]*Charset{"utf8": UTF8MB3}
	for _, c := range all {
		named[c.name] = c
	}
	return named
}()

// ByName returns the character set with a name such as "latin1", or nil.
func ByName(name string) *Charset { return byName[strings.ToLower(name)] }

// String returns the servers' name for the character set.
func (c *Charset) String() string { return c.name }

// MaxLength returns the most bytes that one character takes.
func (c *Charset) MaxLength() int { return c.maxLength }

// KeepsASCII reports whether text with no byte above 127 is ASCII.
func (c *Charset) KeepsASCII() bool { return c.keepsASCII }

// AppendUTF8 appends text in UTF-8, and reports whether all of it converted.
// Each byte that did not becomes U+FFFD. Binary is read as UTF-8.
func (c *Charset) AppendUTF8(dst, text []byte) (_ []byte, whole bool) {
	if (c == UTF8MB4 || c == UTF8MB3) && utf8.Valid(text) {
		return append(dst, text...), true
	}
	whole = true
	for len(text) > 0 {
		if text[0] < utf8.RuneSelf && c.keepsASCII {
			dst, text = append(dst, text[0]), text[1:]
			continue
		}
		r, size := c.decode(text)
		if size == 0 {
			r, size, whole = utf8.RuneError, 1, false
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst, whole
}

func decodeUTF8(text []byte) (rune, int) {
	r, size := utf8.DecodeRune(text)
	if r == utf8.RuneError && size == 1 {
		return 0, 0
	}
	return r, size
}

// ifValid turns away surrogates, which servers store and UTF-8 can't hold.
func ifValid(r rune, size int) (rune, int) {
	if !utf8.ValidRune(r) {
		return 0, 0
	}
	return r, size
}

func decodeUCS2(text []byte) (rune, int) {
	if len(text) < 2 {
		return 0, 0
	}
	return ifValid(rune(binary.BigEndian.Uint16(text)), 2)
}

func decodeUTF32(text []byte) (rune, int) {
	if len(text) < 4 {
		return 0, 0
	}
	return ifValid(rune(binary.BigEndian.Uint32(text)), 4)
}

func utf16Decoder(order binary.ByteOrder) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return 0, 0
		}
		first := rune(order.Uint16(text))
		if utf16.IsSurrogate(first) && len(text) >= 4 {
			if r := utf16.DecodeRune(first, rune(order.Uint16(text[2:]))); r != utf8.RuneError {
				return r, 4
			}
		}
		return ifValid(first, 2)
	}
}
