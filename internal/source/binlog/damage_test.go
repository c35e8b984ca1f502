package binlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A victim is a small real file, whose whole output the server has vouched for.
type victim struct {
	log      []byte
	events   []int
	groups   []conformance.Group
	lines    [][]byte
	messages []conformance.Message
	metrics  *metrics.Metrics // costly to make for each of thousands of runs
}

var victims = map[string]string{
	"named-gtids-96": "000001", "named-statements-mariadb": "000001", "named-transactions-84-compressed": "000003",
}

func eachVictim(t *testing.T, test func(*testing.T, *victim)) {
	t.Helper()
	for name, number := range victims {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := &victim{log: binlogtest.Binlog(t, name, number)}
			v.events = binlogtest.Boundaries(v.log)
			v.groups = slices.DeleteFunc(conformance.Load(t, name).Groups, func(g conformance.Group) bool { return g.File != "mysql-bin."+number })
			whole, err := v.dump(t, v.log)
			require.NoError(t, err)
			v.lines, v.messages = slices.Collect(bytes.Lines(whole)), conformance.Transactions(t, whole)
			require.NotEmpty(t, v.lines)
			test(t, v)
		})
	}
}

func (v *victim) dump(t *testing.T, log []byte) ([]byte, error) {
	t.Helper()
	if v.metrics == nil {
		v.metrics = metrics.New("test", time.Now)
	}
	options := exporter.Options{Stdin: bytes.NewReader(log), Config: config.Default(), Metrics: v.metrics}
	options.Config.Source.Paths = []string{"-"}
	var lines bytes.Buffer
	options.Output = &lines
	_, err := exporter.Run(t.Context(), options)
	return lines.Bytes(), err
}

// before returns the lines of the transactions that end by an offset.
func (v *victim) before(offset int) string {
	n := 0
	for n < len(v.messages) && v.messages[n].EndOffset <= int64(offset) {
		n++
	}
	return string(bytes.Join(v.lines[:n], nil))
}

// eventAt returns the start of the event that has a byte, or 0 for the magic.
func (v *victim) eventAt(offset int) (start int) {
	for _, boundary := range v.events {
		if boundary <= offset {
			start = boundary
		}
	}
	return start
}

func requireInputErrorAt(t *testing.T, err error, offset int, what string) {
	t.Helper()
	located, ok := errors.AsType[*parser.Error](err)
	require.True(t, ok, "%s: %v", what, err)
	require.Equal(t, exporter.Input, exporter.KindOf(err), "%s: %v", what, err)
	require.Equal(t, int64(offset), located.Offset, "%s: %v", what, err)
	require.True(t, strings.HasPrefix(err.Error(), fmt.Sprintf("stdin:%d", offset)), err.Error())
}

func TestAFileCutAtAnyByteYieldsExactlyWhatCameBefore(t *testing.T) {
	eachVictim(t, func(t *testing.T, v *victim) {
		for length := range len(v.log) {
			what := fmt.Sprintf("cut at %d", length)
			lines, err := v.dump(t, v.log[:length])
			require.Equal(t, v.before(length), string(lines), what)
			open := slices.IndexFunc(v.groups, func(g conformance.Group) bool { return g.Offset < int64(length) && int64(length) < g.EndOffset })
			switch {
			case length <= 4 || !slices.Contains(v.events, length):
				requireInputErrorAt(t, err, v.eventAt(length), what)
			case open >= 0:
				requireInputErrorAt(t, err, int(v.groups[open].Offset), what)
			default:
				require.NoError(t, err, what)
			}
		}
	})
}

func TestAFileWithAnyByteFlippedYieldsExactlyWhatCameBefore(t *testing.T) {
	const inUseFlag = 4 + 17
	eachVictim(t, func(t *testing.T, v *victim) {
		for at := range v.log {
			for _, mask := range []byte{0xff, 1 << (at % 8)} {
				damaged := slices.Clone(v.log)
				damaged[at] ^= mask
				what := fmt.Sprintf("byte %d ^ %#x", at, mask)
				lines, err := v.dump(t, damaged)
				if at == inUseFlag && mask == 1 {
					require.NoError(t, err, what)
					continue
				}
				require.Equal(t, v.before(v.eventAt(at)), string(lines), what)
				requireInputErrorAt(t, err, v.eventAt(at), what)
			}
		}
	})
}

// With no checksums a changed value can't be known. All that is asked is whole, valid transactions or a clear error.
func TestDamageWithNoChecksumsNeverYieldsHalfATransaction(t *testing.T) {
	t.Parallel()
	log, v := binlogtest.Binlog(t, "named-transactions-84-no-checksum", "000001"), new(victim)
	for at := range log {
		damaged := slices.Clone(log)
		damaged[at] ^= 0xff
		lines, err := v.dump(t, damaged)
		conformance.Transactions(t, lines)
		if err != nil {
			testrun.RequireKind(t, exporter.Input, err, "stdin:")
		}
	}
}
