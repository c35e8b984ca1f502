package exporter_test

import (
	"bytes"
	"log/slog"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

const first, second, third = "mysql-bin.000001", "mysql-bin.000002", "mysql-bin.000003"

func newLog() *binlogtest.Log { return binlogtest.New(binlogtest.Format{}) }

// folderOf writes logs as the first files of a series.
func folderOf(t testing.TB, logs ...*binlogtest.Log) string {
	t.Helper()
	files := binlogtest.Files{}
	for i, log := range logs {
		files[[]string{first, second, third}[i]] = log.Bytes
	}
	return files.Write(t)
}

// settings takes keys and values in turn.
func settings(t testing.TB, path string, keysAndValues ...string) config.Config {
	t.Helper()
	return settingsFrom(t, "", path, keysAndValues...)
}

func settingsFrom(t testing.TB, file, path string, keysAndValues ...string) config.Config {
	t.Helper()
	sources := config.Sources{File: file}
	if path != "" {
		sources.Paths = []string{path}
	}
	for i := 0; i < len(keysAndValues); i += 2 {
		sources.Flags = append(sources.Flags, config.Flag{Key: keysAndValues[i], Value: keysAndValues[i+1]})
	}
	c, _, err := config.Load(sources)
	require.NoError(t, err)
	return c
}

// A logBuffer can be read while a run writes to it.
type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

type outcome struct {
	exporter.Result
	lines []byte
	log   string
	err   error
}

func tryDump(t testing.TB, path string, keysAndValues ...string) outcome {
	t.Helper()
	return dumpWith(t, settings(t, path, keysAndValues...))
}

func dumpWith(t testing.TB, c config.Config) outcome {
	t.Helper()
	var lines bytes.Buffer
	var log logBuffer
	result, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Logger: log.logger()})
	return outcome{result, lines.Bytes(), log.String(), err}
}

func dump(t testing.TB, path string, keysAndValues ...string) outcome {
	t.Helper()
	o := tryDump(t, path, keysAndValues...)
	require.NoError(t, o.err)
	return o
}

// ids returns the id of each row of a made-up log's output.
func ids(t testing.TB, lines []byte) (found []int) {
	t.Helper()
	for _, transaction := range conformance.Transactions(t, lines) {
		for _, change := range transaction.Changes {
			if change.After != nil {
				id, err := strconv.Atoi(change.After.Get("id"))
				require.NoError(t, err)
				found = append(found, id)
			}
		}
	}
	return found
}

func sequence(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func requireKind(t testing.TB, want exporter.Kind, err error, mentions ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, want, exporter.KindOf(err), err.Error())
	for _, text := range mentions {
		require.ErrorContains(t, err, text)
	}
}
