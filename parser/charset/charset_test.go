package charset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

func Example() {
	latin1 := charset.ByCollation(8)
	text, whole := latin1.AppendUTF8(nil, []byte("caf\xe9 \x80"))
	fmt.Println(latin1, string(text), whole)
	// Output: latin1 café € true
}

func TestGB18030AgreesWithTheStandardInEveryLength(t *testing.T) {
	const text = "a茶ß😀\U0010FFFF"
	encoded, err := simplifiedchinese.GB18030.NewEncoder().Bytes([]byte(text))
	assert.NoError(t, err) //nolint:testifylint // the next check shows more
	got, whole := charset.ByName("gb18030").AppendUTF8(nil, encoded)
	assert.Equal(t, []any{text, true}, []any{string(got), whole})
}

func TestBytesThatAreNoCharacterDoNotConvert(t *testing.T) {
	for name, text := range map[string]string{
		"utf8mb4": "\xed\xa0\x80", "ascii": "\x80", "cp1251": "\x98", "gbk": "\xb2", "ujis": "\x8f\xb0", "gb18030": "\xfe\x39\xfe\x39",
		"ucs2": "\xd8\x00", "utf16": "\xd8\x00\x00a", "utf16le": "a", "utf32": "\x00\x11\x00\x00",
	} {
		got, whole := charset.ByName(name).AppendUTF8(nil, []byte(text))
		assert.False(t, whole, name)
		assert.Contains(t, string(got), "\uFFFD", name)
	}
}
