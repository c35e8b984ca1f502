package snapshot

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
)

// A quoting knows where strings end. In some character sets a character's second byte can look like a backslash.
type quoting struct {
	// matters has the bytes that a string's end can depend on.
	matters, leads, trails [256]bool
}

func newQuoting(leads, trails []byte) *quoting {
	q := new(quoting)
	for marks, ranges := range map[*[256]bool][]byte{&q.leads: leads, &q.trails: trails} {
		for i := 0; i < len(ranges); i += 2 {
			for b := int(ranges[i]); b <= int(ranges[i+1]); b++ {
				marks[b] = true
			}
		}
	}
	q.matters = q.leads
	q.matters['\\'], q.matters['\''], q.matters['"'] = true, true, true
	return q
}

var (
	plainQuoting = newQuoting(nil, nil)
	gbk          = newQuoting([]byte{0x81, 0xfe}, []byte{0x40, 0x7e, 0x80, 0xfe})
	shiftJIS     = newQuoting([]byte{0x81, 0x9f, 0xe0, 0xfc}, []byte{0x40, 0x7e, 0x80, 0xfc})
	quotings     = map[string]*quoting{
		"gbk": gbk, "gb18030": gbk, "sjis": shiftJIS, "cp932": shiftJIS, "big5": newQuoting([]byte{0xa1, 0xf9}, []byte{0x40, 0x7e, 0xa1, 0xfe}),
	}
)

func quotingOf(s *checkpoint.Section) *quoting {
	q := cmp.Or(quotings[strings.ToLower(s.Charset)], plainQuoting)
	if s.NoEscapes {
		q = new(*q)
		q.matters['\\'] = false
	}
	return q
}

// stringEnd takes text that begins with a quote, and returns the length with the closing one, or -1. A doubled quote makes two strings.
func (q *quoting) stringEnd(text []byte) (n int, hasEscapes bool) {
	for i := 1; i < len(text); i++ {
		switch b := text[i]; {
		case !q.matters[b]:
		case b == text[0]:
			return i + 1, hasEscapes
		case b == '\\':
			i, hasEscapes = i+1, true
		case q.leads[b] && i+1 < len(text) && q.trails[text[i+1]]:
			i++
		}
	}
	return -1, false
}

// stringLength is stringEnd for text that is only passed over.
func (q *quoting) stringLength(text []byte) int {
	if q != plainQuoting {
		n, _ := q.stringEnd(text)
		return n
	} else if at := unescapedIndex(text[1:], text[0]); at >= 0 {
		return at + len(`''`)
	}
	return -1
}

// unescapedIndex finds a byte that no backslash escapes.
func unescapedIndex(text []byte, wanted byte) int {
	for from := 0; ; {
		at := bytes.IndexByte(text[from:], wanted)
		if at < 0 {
			return -1
		}
		at += from
		backslashes := 0
		for backslashes < at && text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
		from = at + 1
	}
}

// rowEnd takes text that begins with a bracket, and returns the length with the closing one, or -1.
func (q *quoting) rowEnd(text []byte) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '\'', '"':
			n := q.stringLength(text[i:])
			if n < 0 {
				return -1
			}
			i += n - 1
		case '/':
			n := commentLength(text[i:])
			if n < 0 {
				return -1
			}
			i += max(n-1, 0)
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

var escapes = func() (meanings [256]byte) {
	for b := range meanings {
		meanings[b] = byte(b)
	}
	meanings['0'], meanings['b'], meanings['n'], meanings['r'], meanings['t'], meanings['Z'] = 0, '\b', '\n', '\r', '\t', 0x1a
	return meanings
}()

// unescape works in place.
func (q *quoting) unescape(text []byte, quote byte) []byte {
	plain := text[:0]
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case !q.matters[b] || i+1 == len(text):
			plain = append(plain, b)
		case b == '\\' && quote != 0 && (text[i+1] == '%' || text[i+1] == '_'): // these stay escaped, for LIKE
			plain = append(plain, b)
		case b == '\\':
			i++
			plain = append(plain, escapes[text[i]])
		case b == quote:
			i++
			plain = append(plain, b)
		case q.leads[b] && q.trails[text[i+1]]:
			i++
			plain = append(plain, b, text[i])
		default:
			plain = append(plain, b)
		}
	}
	return plain
}

// cutString takes one that is known to end.
func (q *quoting) cutString(text []byte) (content, rest []byte) {
	end, hasEscapes := q.stringEnd(text)
	for end < len(text) && text[end] == text[0] {
		more, _ := q.stringEnd(text[end:])
		end, hasEscapes = end+more, true
	}
	content = text[1 : end-1]
	if hasEscapes {
		content = q.unescape(content, text[0])
	}
	return content, text[end:]
}
