package canal

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// normalizerOf takes from a value what Canal may have lost.
func normalizerOf(col *value.Column) format.Normalizer {
	switch {
	case col.Type == parser.TypeDecimal && col.Scale > 0:
		return func(dst, member []byte) []byte { return append(append(dst, bytes.TrimRight(member, `0"`)...), '"') }
	case col.Type == parser.TypeChar && col.IsBinary():
		return appendUnpadded
	case col.Type.IsString() && !col.IsBinary() && col.Charset != nil && col.Charset.MaxLength() == 1:
		return appendASCII // it reads all text in its connection's character set
	}
	return nil
}

// appendUnpadded takes from a dump's BINARY the zeros that the log leaves out.
func appendUnpadded(dst, member []byte) []byte {
	if !bytes.HasSuffix(member, []byte(`\u0000"`)) {
		return append(dst, member...)
	}
	return javatext.AppendWideString(dst, []byte(strings.TrimRight(jsontext.Read[string](member), "\x00")))
}

func appendASCII(dst, member []byte) []byte {
	for _, b := range member {
		if b < utf8.RuneSelf {
			dst = append(dst, b)
		}
	}
	return dst
}

// asCanalHashes returns the text that decides a partition. Canal prints a DECIMAL's fraction in groups of nine digits,
// and leaves out a shorter last one that is zero.
func asCanalHashes(col *value.Column, text []byte) []byte {
	last := len(text) - col.Scale%9
	switch {
	case col.Type != parser.TypeDecimal || col.Redact != nil || len(bytes.TrimLeft(text[last:], "0")) > 0:
		return text
	case col.Scale > 0 && col.Scale < 9:
		return text[:last+1]
	}
	return text[:last]
}

// escapes are an escaped backslash, and a run of those that Canal's versions write in several ways.
var escapes = regexp.MustCompile(`\\\\|(\\u[[:xdigit:]]{4})+`)

func withUsualEscapes(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\u`)) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		quoted := javatext.AppendWideString(nil, []byte(jsontext.Read[string]([]byte(`"`+string(run)+`"`))))
		return quoted[1 : len(quoted)-1]
	})
}
