package jsontext

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// A Scanner walks through JSON that another program has written, and decodes none of it. Other text ends it early.
// It stands here because gjson parses each number that it passes, which took most of an audit's time.
type Scanner struct {
	Text []byte
	At   int
}

// Peek returns the first byte of what comes next, or zero.
func (s *Scanner) Peek() byte {
	for ; s.At < len(s.Text); s.At++ {
		if b := s.Text[s.At]; b > ' ' && b != ',' && b != ':' {
			return b
		}
	}
	return 0
}

// Enter steps into an object or an array, if the next value begins with that bracket.
func (s *Scanner) Enter(bracket byte) bool {
	if s.Peek() != bracket {
		return false
	}
	s.At++
	return true
}

// Name moves to the value of an object's next member, and returns its name as it is written. After the last it leaves the object.
func (s *Scanner) Name() (name []byte, isThere bool) {
	if s.Peek() != '"' {
		s.Enter('}')
		return nil, false
	}
	start := s.At + 1
	s.skipString()
	name = s.Text[start:max(s.At-1, start)]
	s.Peek()
	return name, true
}

var endsWord = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

// Value steps over the next one, and returns its text. That is empty at the end of an array.
func (s *Scanner) Value() []byte {
	first := s.Peek()
	start := s.At
	switch first {
	case '"':
		s.skipString()
	case '{', '[':
		s.skipNested()
	default:
		at, text := s.At, s.Text
		for at+8 <= len(text) && areDigits(binary.LittleEndian.Uint64(text[at:])) {
			at += 8
		}
		for at < len(text) && !endsWord[text[at]] {
			at++
		}
		s.At = at
	}
	return s.Text[start:s.At]
}

// areDigits is also true for a few bytes that end no word.
func areDigits(word uint64) bool { return word&(lowBits*0xf0) == lowBits*'0' }

func (s *Scanner) skipString() { s.At = endOfString(s.Text, s.At+1) }

// endOfString returns the place after the closing quote. It looks at eight bytes at a time.
func endOfString(text []byte, at int) int {
	for at < len(text) {
		if at+8 <= len(text) {
			found := escapes(binary.LittleEndian.Uint64(text[at:]))
			if at += bits.TrailingZeros64(found) / 8; found == 0 {
				continue
			}
		}
		switch at++; text[at-1] {
		case '"':
			return at
		case '\\':
			at++
		}
	}
	return len(text)
}

func (s *Scanner) skipNested() {
	text, at := s.Text, s.At+1
	for depth := 1; depth > 0 && at < len(text); {
		if at++; text[at-1] == '"' {
			at = endOfString(text, at)
		} else {
			depth += int(nesting[text[at-1]])
		}
	}
	s.At = at
}

var nesting = [256]int8{'{': 1, '[': 1, '}': -1, ']': -1}

// Members yields the name and the value of each of an object's.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		s := Scanner{Text: object}
		for isThere := s.Enter('{'); isThere; {
			var name []byte
			name, isThere = s.Name()
			isThere = isThere && yield(name, s.Value())
		}
	}
}

// Unquoted returns a string as it is written between its quotes, and nothing for another value.
func Unquoted(value []byte) []byte {
	if len(value) < len(`""`) || value[0] != '"' {
		return nil
	}
	return value[1 : len(value)-1]
}

// Natural returns the number that a value begins with, or zero.
func Natural(value []byte) (n int64) {
	for _, digit := range value {
		if digit < '0' || digit > '9' {
			break
		}
		n = 10*n + int64(digit-'0')
	}
	return n
}

// Update sets a string to a value's, and makes no copy if it is that already.
func Update(text *string, value []byte) {
	if written := Unquoted(value); *text != string(written) {
		if *text = string(written); bytes.IndexByte(written, '\\') >= 0 {
			*text = Read[string](value)
		}
	}
}

// ValueOf returns the value of one of an object's, or nil.
func ValueOf(object []byte, name string) []byte {
	for own, value := range Members(object) {
		if string(own) == name {
			return value
		}
	}
	return nil
}

// Replace returns a copy of an object in which each member has the value that a function gives it.
func Replace(object []byte, with func(name string, value []byte) []byte) []byte {
	text := []byte{'{'}
	for name, value := range Members(object) {
		text = append(append(append(append(append(text, '"'), name...), `":`...), with(string(name), value)...), ',')
	}
	return Close(text, '}')
}

// With returns a copy of an object in which a member has another value.
func With(object []byte, name string, value []byte) []byte {
	return Replace(object, func(own string, old []byte) []byte { return map[bool][]byte{true: value, false: old}[own == name] })
}
