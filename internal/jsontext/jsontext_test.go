package jsontext_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

func TestStringsReadBack(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("aaaaaaaa !#[]\"\\\x00\x1f\n\x7f¢ܢ😀")
	for range 20_000 {
		text := make([]rune, random.IntN(40))
		for i := range text {
			text[i] = alphabet[random.IntN(1+random.IntN(len(alphabet)))]
		}
		quoted, ascii := jsontext.AppendStringASCII(nil, []byte(string(text)))
		var back string
		require.NoError(t, json.Unmarshal(quoted, &back))
		require.Equal(t, string(text), back)
		require.Equal(t, !strings.ContainsFunc(back, func(r rune) bool { return r > 127 }), ascii)
	}
}

func TestFloatsReadBackToTheSameBits(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		f := math.Float64frombits(random.Uint64())
		text := jsontext.AppendFloat(nil, f, 64)
		require.True(t, json.Valid(text))
		if back, err := strconv.ParseFloat(string(text), 64); !math.IsNaN(f) {
			require.NoError(t, err)
			require.Equal(t, math.Float64bits(f), math.Float64bits(back))
		}
	}
	assert.Equal(t, `"-Infinity"`, string(jsontext.AppendFloat(nil, math.Inf(-1), 32)))
}

func TestIntegersAreStrconvs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	numbers := []uint64{math.MaxUint64, math.MaxInt64, math.MaxInt64 + 1}
	for power := uint64(1); len(numbers) < 3+2*20; power *= 10 {
		numbers = append(numbers, power-1, power)
	}
	for n := range uint64(10_000) { // every value of each half of a word
		numbers = append(numbers, n*10_001, random.Uint64()>>random.IntN(64))
	}
	for _, n := range numbers {
		require.Equal(t, "x"+strconv.FormatUint(n, 10), string(jsontext.AppendUint([]byte("x"), n)))
		require.Equal(t, strconv.FormatInt(-int64(n), 10), string(jsontext.AppendInt(nil, -int64(n))))
		digits := 1 + random.IntN(9)
		require.Equal(t, fmt.Sprintf("%09d", n%1e9)[9-digits:], string(jsontext.AppendPadded(nil, uint32(n%1e9), digits)))
	}
}

func TestEveryByteIsEscapedOrNotAtEveryPlace(t *testing.T) {
	for b := range 256 {
		for length := 1; length < 20; length++ {
			for at := range length {
				text := bytes.Repeat([]byte("a"), length)
				text[at] = byte(b)
				quoted, ascii := jsontext.AppendStringASCII(nil, text)
				if escaped := len(quoted) > length+2; escaped != (b < ' ' || b == '"' || b == '\\') || ascii != (b < 128) {
					require.Failf(t, "wrong", "%q is %q, and ASCII is %v", text, quoted, ascii)
				}
			}
		}
	}
}

func TestEscapedTextIsAStringLessItsQuotes(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(4, 4)), []rune("a\"\\!#]¢ܢ😀\x7f\x00\n")
	for round := range 5000 {
		text, letters := make([]rune, random.IntN(300+round/4990*20_000)), 1+random.IntN(len(alphabet))
		for i := range text {
			text[i] = alphabet[random.IntN(letters)]
		}
		want, isASCII := jsontext.AppendStringASCII(nil, []byte(string(text)))
		got, ascii := jsontext.AppendEscaped([]byte(`"`), []byte(string(text)))
		require.Equal(t, string(want), string(got)+`"`)
		require.Equal(t, isASCII, ascii)
	}
}
