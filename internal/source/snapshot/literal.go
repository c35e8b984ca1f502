package snapshot

import (
	"bytes"
	"encoding/hex"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// A literal is one value of a row.
type literal struct {
	text []byte
	kind literalKind
}

type literalKind uint8

const (
	null   literalKind = iota
	bare               // a number
	quoted             // in the dump's character set
	raw                // in the column's own
	coded              // bytes in hex or in bits, which are a number where a column wants one
	inUTF8             // as N'...' is
	// computed is DEFAULT, which stands for a generated column's value.
	computed
)

var errLiteral = errors.New("it is no literal that a dump has")

var endsWord = [256]bool{',': true, '\'': true, '"': true, '/': true, '*': true}

// cutLiteral takes the first value off the inside of a row's brackets, and the blanks after it. It overwrites the text.
func (q *quoting) cutLiteral(text []byte) (l literal, rest []byte, err error) {
	text = skipBlanks(text)
	at := 0
	for at < len(text) && !endsWord[text[at]] {
		at++
	}
	word := text[:at]
	if at > 0 && text[at-1] <= ' ' {
		word = bytes.TrimSpace(word)
	}
	if at == len(text) || text[at] != '\'' && text[at] != '"' {
		l, err = bareLiteral(word)
		return l, skipBlanks(text[at:]), err
	}
	l.kind = quoted
	l.text, rest = q.cutString(text[at:])
	switch {
	case len(word) == 0:
	case string(word) == "_binary":
		l.kind = raw
	case string(word) == "CONVERT(": // mydumper's JSON
		l.kind, rest = inUTF8, rest[bytes.IndexByte(rest, ')')+1:]
	default:
		l, err = introduced(strings.ToLower(string(word)), l.text)
	}
	return l, skipBlanks(rest), err
}

// skipBlanks passes spaces and comments. Of a comment that servers run, it passes only the marks.
func skipBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] <= ' ' || text[0] == '/' || text[0] == '*') {
		switch n := commentLength(text); {
		case text[0] <= ' ':
			text = text[1:]
		case n > 0:
			text = text[n:]
		case bytes.HasPrefix(text, []byte("*/")):
			text = text[len("*/"):]
		case liveComment.Match(text):
			text = text[len(liveComment.Find(text)):]
		default:
			return text
		}
	}
	return text
}

var (
	liveComment  = regexp.MustCompile(`^/\*M?!(?:\d{5,6})?`)
	neverVersion = regexp.MustCompile(`^/\*M?!99999`)
)

// commentLength returns that of a comment that no server runs, zero if the text begins with none, and -1 if it doesn't end.
func commentLength(text []byte) int {
	if !bytes.HasPrefix(text, []byte("/*")) || liveComment.Match(text) && !neverVersion.Match(text) {
		return 0
	} else if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
		return end + len("/**/")
	}
	return -1
}

// introduced takes a string with a word before it, in lower case.
func introduced(word string, text []byte) (literal, error) {
	switch strings.TrimSpace(strings.TrimPrefix(word, "_binary")) {
	case "":
		return literal{text, raw}, nil
	case "x":
		return fromHex(text)
	case "b":
		return fromBits(text)
	case "n", "_utf8", "_utf8mb3", "_utf8mb4":
		return literal{text, inUTF8}, nil
	case "date", "time", "timestamp":
		return literal{text, quoted}, nil
	}
	if own := charset.ByName(strings.TrimPrefix(word, "_")); own != nil && word[0] == '_' {
		if converted, isWhole := own.AppendUTF8(nil, text); isWhole {
			return literal{converted, inUTF8}, nil
		}
	}
	return literal{}, errLiteral
}

func fromHex(digits []byte) (literal, error) {
	if len(digits)%2 != 0 {
		digits = append([]byte("0"), digits...)
	}
	data, err := hex.AppendDecode(digits[:0], digits)
	return literal{data, coded}, err
}

func fromBits(digits []byte) (literal, error) {
	n, err := strconv.ParseUint("0"+string(digits), 2, 64)
	return literal{appendBig(nil, n, min((len(digits)+7)/8, 8)), coded}, err
}

func bareLiteral(word []byte) (literal, error) {
	switch {
	case len(word) == 0:
		return literal{}, errLiteral
	case word[0] == '0' && len(word) > 1 && word[1] == 'x':
		return fromHex(word[2:])
	case word[0] == '0' && len(word) > 1 && word[1] == 'b':
		return fromBits(word[2:])
	case word[0] == '+':
		return literal{word[1:], bare}, nil
	case word[0] <= '9':
		return literal{word, bare}, nil
	case bytes.EqualFold(word, []byte("NULL")):
		return literal{}, nil
	case bytes.HasPrefix(word, []byte("_binary 0")):
		return bareLiteral(word[len("_binary "):])
	}
	if l, isKnown := keywords[strings.ToUpper(string(word))]; isKnown {
		return l, nil
	}
	return literal{}, errLiteral
}

var keywords = map[string]literal{"TRUE": {[]byte("1"), bare}, "FALSE": {[]byte("0"), bare}, "DEFAULT": {kind: computed}}
