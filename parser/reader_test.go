package parser_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func newLog() *binlogtest.Log { return binlogtest.New(binlogtest.Format{}) }

// eachReader runs a test over a slice, a stream that can seek, and one that trickles.
func eachReader(t *testing.T, test func(t *testing.T, open func([]byte) (*parser.Reader, error))) {
	t.Helper()
	for name, open := range map[string]func([]byte) (*parser.Reader, error){
		"slice": func(log []byte) (*parser.Reader, error) { return parser.NewBytesReader(log, parser.Options{}) },
		"stream": func(log []byte) (*parser.Reader, error) {
			return parser.NewReader(bytes.NewReader(log), parser.Options{})
		},
		"trickle": func(log []byte) (*parser.Reader, error) {
			return parser.NewReader(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(log))), parser.Options{})
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

// readAll returns copies of the events, and the error that ended them, or nil at the end.
func readAll(r *parser.Reader) (events []parser.Event, err error) {
	for {
		event, err := r.Next()
		if errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return events, err
		}
		event.Raw, event.Body = slices.Clone(event.Raw), slices.Clone(event.Body)
		events = append(events, event)
	}
}

func eventsOf(t testing.TB, log []byte) []parser.Event {
	t.Helper()
	r, err := parser.NewBytesReader(log, parser.Options{})
	require.NoError(t, err)
	events, err := readAll(r)
	require.NoError(t, err)
	return events
}

func TestEventsTileARealFile(t *testing.T) {
	log := binlogtest.Binlog(t, "named-types-80", "000001")
	eachReader(t, func(t *testing.T, open func([]byte) (*parser.Reader, error)) {
		r, err := open(log)
		require.NoError(t, err)
		assert.Equal(t, int64(4), r.Position())
		events, err := readAll(r)
		require.NoError(t, err)
		for _, e := range events {
			assert.Equal(t, int64(e.NextPosition), e.End())
			assert.Equal(t, log[e.Offset:e.End()], e.Raw)
			assert.Equal(t, e.Raw[19:len(e.Raw)-4], e.Body)
		}
		assert.Equal(t, "8.0.33", r.Format().ServerVersion)
		assert.Equal(t, int64(len(log)), r.Position())
		_, err = r.Next()
		assert.Equal(t, io.EOF, err, "the end is reported again")
	})
}

func TestEachFaultHasItsOwnErrorAndIsFinal(t *testing.T) {
	good := newLog().Begin()
	at := int(newLog().Len())
	withSize := func(size uint32) []byte {
		log := slices.Clone(good.Bytes)
		binary.LittleEndian.PutUint32(log[at+9:], size)
		return log
	}
	version3 := binlogtest.New(binlogtest.Format{Version: "5.0.1", NoTrailer: true}).Bytes
	version3[4+19] = 3
	bare := func() *binlogtest.Log { return &binlogtest.Log{Bytes: []byte(parser.Magic)} }
	eachReader(t, func(t *testing.T, open func([]byte) (*parser.Reader, error)) {
		for _, c := range []struct {
			log    []byte
			want   error
			offset int
		}{
			{[]byte(parser.Magic), parser.ErrNoFormat, 4},
			{bare().Begin().Bytes, parser.ErrNoFormat, 4},
			{bare().Event(1, 0, make([]byte, 56)).Bytes, parser.ErrUnsupported, 4},
			{version3, parser.ErrUnsupported, 4},
			{good.Bytes[:at+18], parser.ErrCutHeader, at},
			{good.Bytes[:at+19], parser.ErrCutBody, at},
			{append(slices.Clone(good.Bytes[:len(good.Bytes)-1]), ^good.Bytes[len(good.Bytes)-1]), parser.ErrChecksum, at},
			{withSize(22), parser.ErrEventSize, at},
			{withSize(parser.DefaultMaxEventSize + 1), parser.ErrTooLarge, at},
			{newLog().Event(20, 0, nil).Bytes, parser.ErrUnsupported, at},
			{newLog().Event(164, 0, nil).Bytes, parser.ErrEncrypted, at},
		} {
			r, err := open(c.log)
			require.NoError(t, err)
			_, err = readAll(r)
			require.ErrorIs(t, err, c.want)
			require.NotErrorIs(t, err, parser.ErrReaderFailed)
			assert.Equal(t, int64(c.offset), r.Position(), c.want)
			assert.Nil(t, r.Format())
			_, err = r.Next()
			require.ErrorIs(t, err, parser.ErrReaderFailed)
		}
		for log, want := range map[string]error{"": parser.ErrNotBinlog, "\xfebi": parser.ErrNotBinlog, "text file": parser.ErrNotBinlog, "\xfdbin": parser.ErrEncrypted} {
			_, err := open([]byte(log))
			require.ErrorIs(t, err, want)
		}
	})
	_, err := parser.NewBytesReader(good.Bytes, parser.Options{MaxEventSize: 18})
	require.ErrorContains(t, err, "MaxEventSize")
}

func TestAFailedReadIsNoFault(t *testing.T) {
	broken := errors.New("the volume is gone")
	r, err := parser.NewReader(io.MultiReader(bytes.NewReader(newLog().Bytes), iotest.ErrReader(broken)), parser.Options{})
	require.NoError(t, err)
	events, err := readAll(r)
	require.ErrorIs(t, err, broken)
	assert.NotErrorAs(t, err, new(*parser.Fault))
	assert.Len(t, events, 1)
}

func TestEveryFormatDescriptionStandsOnItsOwn(t *testing.T) {
	log := newLog().Event(200, 0, []byte("a")).
		Describe(binlogtest.Format{NoChecksums: true}).Event(200, 0, []byte("b")).
		Describe(binlogtest.Format{Version: "5.5.62-log", NoTrailer: true}).Event(200, 0, []byte("c")).
		Describe(binlogtest.Format{Version: "5.5.68-MariaDB"}).Event(200, 0, []byte("d")).
		Describe(binlogtest.Format{Version: "house build", HeaderLength: 21}).Event(200, 0, []byte("..e"))
	var bodies string
	var checksums []bool
	for _, e := range eventsOf(t, log.Bytes) {
		if e.Type == 200 {
			bodies, checksums = bodies+string(e.Body), append(checksums, e.Format.Checksums)
		}
	}
	assert.Equal(t, "abcde", bodies)
	assert.Equal(t, []bool{true, false, false, true, true}, checksums)
}

func TestClosingAFileKeepsItsFingerprint(t *testing.T) {
	inUse := binlogtest.Binlog(t, "named-gtids-84", "000002")
	closed := slices.Clone(inUse)
	closed[4+17] &^= parser.FlagInUse
	require.NotEqual(t, inUse, closed)
	assert.Equal(t, eventsOf(t, inUse)[0].Fingerprint(), eventsOf(t, closed)[0].Fingerprint())
}

func TestAFalseLengthTakesNoMemory(t *testing.T) {
	log := newLog()
	at := log.Len()
	binary.LittleEndian.PutUint32(log.Begin().Bytes[at+9:], 1<<30)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r, err := parser.NewReader(bytes.NewReader(log.Bytes), parser.Options{MaxEventSize: 1 << 30})
	require.NoError(t, err)
	_, err = readAll(r)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, parser.ErrCutBody)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestEventsLargerThanTheWindowAndSkipping(t *testing.T) {
	log := newLog().Query(strings.Repeat("x", 5<<20)).Begin().Query(strings.Repeat("y", 300<<10))
	last := log.Len()
	log.Commit()
	eachReader(t, func(t *testing.T, open func([]byte) (*parser.Reader, error)) {
		r, err := open(log.Bytes)
		require.NoError(t, err)
		events, err := readAll(r)
		require.NoError(t, err)
		assert.Len(t, events, 5)

		for offset, want := range map[int64]error{last: nil, log.Len(): nil, log.Len() + 1: parser.ErrCutBody} {
			r, err = open(log.Bytes)
			require.NoError(t, err)
			_, err = r.Next()
			require.NoError(t, err)
			require.ErrorIs(t, r.SkipTo(offset), want)
			if e, err := r.Next(); offset == last {
				require.NoError(t, err)
				assert.Equal(t, []any{parser.EventXID, last}, []any{e.Type, e.Offset})
			}
		}
	})
}
