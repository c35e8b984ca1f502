package parser_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// linesOf has a line for each event, also those in payloads, and then for the error.
func linesOf(t *testing.T, source io.Reader, readsAhead bool) (lines []string) {
	t.Helper()
	r, err := parser.NewReader(source, parser.Options{})
	require.NoError(t, err)
	defer r.Close()
	var payload parser.PayloadReader
	note := func(e *parser.Event) {
		lines = append(lines, fmt.Sprint(e.Header, crc32.Checksum(e.Raw, crc32.MakeTable(crc32.Castagnoli)), len(e.Body)))
	}
	for {
		e, err := r.Next()
		if err != nil {
			return append(lines, fmt.Sprint(err, r.Position(), r.FailedHeader()))
		}
		if note(&e); readsAhead {
			r.ReadAhead()
		}
		if e.Type != parser.EventTransactionPayload {
			continue
		}
		for err = payload.Reset(&e); err == nil; note(&e) {
			e, err = payload.Next()
		}
		if lines = append(lines, err.Error()); err != io.EOF { //nolint:errorlint // it is never wrapped
			return lines
		}
	}
}

func TestReadingAheadChangesNoEventAndNoError(t *testing.T) {
	mixed := binlogtest.New(binlogtest.Format{}).Transaction(0, 9000, "text").Transaction(0, 1, strings.Repeat("a", 700_000))
	for i := range 4000 {
		mixed.Transaction(i, 1, "text")
	}
	mixed.Describe(binlogtest.Format{}).Transaction(0, 2, "")
	compressed := binlogtest.Binlog(t, "named-transactions-84-compressed", "000001")
	random := rand.New(rand.NewPCG(1, 2))
	for _, log := range [][]byte{mixed.Bytes, compressed, binlogtest.WithoutChecksums(compressed), binlogtest.Binlog(t, "named-types-84-compressed", "000001")} {
		require.Greater(t, len(linesOf(t, bytes.NewReader(log), true)), 20)
		for turn := range 60 {
			changed, at := bytes.Clone(log), 200+random.IntN(len(log)-200)
			source := func() io.Reader { return bytes.NewReader(changed) }
			switch turn % 4 {
			case 0:
				changed = changed[:len(log)-turn]
			case 1:
				source = func() io.Reader { return io.MultiReader(bytes.NewReader(log[:at]), iotest.ErrReader(io.ErrClosedPipe)) }
			default:
				changed[at] ^= 1 << random.IntN(8)
			}
			require.Equal(t, linesOf(t, source(), false), linesOf(t, source(), true), "turn %d, at %d", turn, at)
		}
	}
}

func TestAReaderThatIsClosedWhileItReadsAheadFails(t *testing.T) {
	r, err := parser.NewReader(bytes.NewReader(binlogtest.New(binlogtest.Format{}).Transaction(0, 300_000, "text").Bytes), parser.Options{})
	require.NoError(t, err)
	for range 3 {
		_, err = r.Next()
		require.NoError(t, err)
		r.ReadAhead()
	}
	require.Error(t, r.SkipTo(r.Position()))
	r.Close()
	_, err = r.Next()
	require.ErrorIs(t, err, parser.ErrReaderFailed)
}

func TestPassingWhatIsAtHandChangesNoByteAndNoError(t *testing.T) {
	whole, random := binlogtest.New(binlogtest.Format{}).Transaction(0, 30_000, "text").Insert(1).Transaction(0, 2, strings.Repeat("a", 300_000)).Bytes, rand.New(rand.NewPCG(28, 1))
	read := func(log []byte, passes, readsAhead bool) (got []byte, passed int, _ string) {
		r, err := parser.NewReader(bytes.NewReader(log), parser.Options{})
		require.NoError(t, err)
		defer r.Close()
		for {
			e, err := r.Next()
			if err != nil {
				return got, passed, fmt.Sprint(err, r.Position())
			}
			if got = append(got, e.Raw...); readsAhead {
				r.ReadAhead()
			}
			if passes {
				for span, n := r.AtHand(), random.IntN(100); n > 0 && span.Next(&e); n-- {
					got, passed = append(got, e.Raw...), passed+len(e.Raw)
					require.True(t, bytes.Equal(log[e.Offset+parser.HeaderSize:e.End()-4], e.Body))
					r.Pass(&e)
				}
			}
		}
	}
	for round := range 20 {
		log := bytes.Clone(whole)
		if round > 0 {
			log[1000+random.IntN(len(log)-1000)] ^= 1 << random.IntN(8)
		}
		want, _, wantEnd := read(log, false, false)
		for _, readsAhead := range []bool{false, true} {
			got, passed, end := read(log, true, readsAhead)
			require.True(t, bytes.Equal(want, got))
			require.Equal(t, wantEnd, end)
			require.True(t, round > 0 || passed > 300_000)
		}
	}
}
