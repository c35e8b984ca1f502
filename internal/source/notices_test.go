package source_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
)

func TestWhatARecoveryReadsAgainIsToldOnce(t *testing.T) {
	var log bytes.Buffer
	counted := 0
	notices := source.NewNotices(slog.New(slog.NewTextHandler(&log, nil)), func(string) { counted++ })
	for _, upTo := range []int64{8, 3, 15} {
		notices.Rewind()
		for offset := range upTo {
			notices.Tell(source.UnknownEvent, &checkpoint.Mark{File: 1, After: archive.Bookmark{Offset: offset}}, config.Position{File: "f", Offset: offset})
		}
	}
	assert.Equal(t, 15, counted)
	assert.Equal(t, map[string]int64{"unknown_event": 15}, notices.Counts)
	assert.Equal(t, 10, strings.Count(log.String(), "\n"))
	assert.Contains(t, log.String(), `at=f:9 note="more of these are counted, and not logged"`)
}
