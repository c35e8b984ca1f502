package compression_test

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
)

func inflate(m *compression.Method, source io.Reader) ([]byte, error) {
	content, err := m.NewReader(source)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

func TestEachMethodGivesAllOfAFileOrAnError(t *testing.T) {
	want := binlogtest.Read(t, binlogtest.Path("archives/failover-84/old/mysql-bin.000002"))
	files := binlogtest.Files{".gz": binlogtest.Gzip(t, want), ".zst": zstd.EncodeTo(nil, want)}
	for _, suffix := range []string{".lz4", ".xz", ".lzma", ".bz2", ".br"} {
		files[suffix] = binlogtest.Read(t, binlogtest.Path("archives/wrapped/mysql-bin.000002"+suffix))
	}
	errOutage := errors.New("an outage")
	for suffix, stored := range files {
		t.Run(suffix, func(t *testing.T) {
			m := compression.Of(stored, "a"+suffix)
			assert.Equal(t, suffix != ".br", compression.Of(stored[:compression.MagicSize], "a") == m)
			got, err := inflate(m, bytes.NewReader(stored))
			require.NoError(t, err)
			assert.Equal(t, want, got)
			step := map[bool]int{false: 1, true: 41}[suffix == ".xz" || suffix == ".lzma"] // each takes a dictionary of 8 MiB
			for cut := compression.MagicSize; cut < len(stored); cut += step {
				got, err = inflate(m, bytes.NewReader(stored[:cut]))
				if err != nil || !bytes.Equal(want, got) {
					require.ErrorIs(t, err, compression.ErrDamaged, "cut at %d of %d", cut, len(stored))
					require.NotErrorIs(t, err, io.EOF)
				}
			}
			_, err = inflate(m, io.MultiReader(bytes.NewReader(stored[:200]), iotest.ErrReader(errOutage)))
			assert.Equal(t, errOutage, err)
		})
	}
}

func TestADictionaryPastTheLimitIsRefused(t *testing.T) {
	stored := binlogtest.Read(t, binlogtest.Path("archives/wrapped/mysql-bin.000002.lzma"))
	stored[4] = 0x7f
	_, err := inflate(compression.Of(stored, ""), bytes.NewReader(stored))
	require.ErrorIs(t, err, compression.ErrDamaged)
}
