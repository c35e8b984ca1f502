package jsontext_test

import (
	"encoding/json"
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
