package snapshot

import (
	"bytes"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// isNarrowerThan reports whether the dump's character set may lack characters of a column's. One that it doesn't name may be latin1.
func (t *table) isNarrowerThan(own *charset.Charset) bool {
	dumped := t.charset
	if t.section.Charset == "" {
		dumped = charset.ByName("latin1")
	}
	switch {
	case own == dumped, own == charset.Binary, own == charset.ByName("ascii"), dumped == charset.Binary, dumped == charset.UTF8MB4:
		return false
	}
	return dumped != charset.UTF8MB3 || own == nil || own.MaxLength() == 4
}

// shapeString leaves text in the dump's character set, so that it is converted once.
func (t *table) shapeString(col *parser.Column) cellWriter {
	const widest = 4
	own := col.Charset
	isText := own != charset.Binary && t.charset != charset.Binary
	if isText {
		col.Charset = t.charset
	}
	switch {
	case col.Type == parser.TypeChar && own == charset.Binary:
		col.Length = col.Precision
		return prefixed(1)
	case col.Type != parser.TypeBlob && col.Precision*widest <= math.MaxUint16:
		col.Length = math.MaxUint16
		return t.textIn(own, isText, prefixed(2))
	}
	col.Type, col.Length = parser.TypeBlob, 4
	return t.textIn(own, isText, prefixed(4))
}

var errNotText = errors.New("it is not text in the dump's character set; if the dump doesn't name that, set source.snapshot_charset")

// textIn checks text, since damage or a wrong character set would show nowhere else.
func (t *table) textIn(own *charset.Charset, isConverted bool, write cellWriter) cellWriter {
	if own == charset.Binary {
		return write
	}
	isAssumed, written := t.section.Charset == "", own
	if isConverted {
		written = t.charset
	}
	return func(dst []byte, l literal) ([]byte, error) {
		if l.kind == raw && !readsAlike(l.text, own, written) || l.kind == inUTF8 && !readsAlike(l.text, charset.UTF8MB4, written) ||
			isAssumed && !utf8.Valid(l.text) {
			return dst, errNotText
		}
		return write(dst, l)
	}
}

// readsAlike reports whether some bytes are the same text in two character sets.
func readsAlike(text []byte, a, b *charset.Charset) bool {
	if a == b || a == nil || b == nil {
		return a == b || sqltext.IsASCII(string(text))
	}
	one, isWhole := a.AppendUTF8(nil, text)
	other, _ := b.AppendUTF8(nil, text)
	return isWhole && bytes.Equal(one, other)
}
