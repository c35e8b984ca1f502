// Package testrun drives whole replays for the tests of each part: into lines of text, or into a Kafka that is in memory.
package testrun

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
)

// NewLog returns a made-up log with the usual format.
func NewLog() *binlogtest.Log { return binlogtest.New(binlogtest.Format{}) }

// FolderOf writes logs as the first files of a series.
func FolderOf(t testing.TB, logs ...*binlogtest.Log) string {
	t.Helper()
	files := binlogtest.Files{}
	for i, log := range logs {
		files[fmt.Sprintf("mysql-bin.%06d", i+1)] = log.Bytes
	}
	return files.Write(t)
}

// FileWith returns the path of a new file.
func FileWith(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(binlogtest.Files{"file": []byte(text)}.Write(t), "file")
}

// RowsOf has a transaction with one row for each of some tables.
func RowsOf(tables ...string) *binlogtest.Log {
	log := NewLog()
	for id, name := range tables {
		database, table, _ := strings.Cut(name, ".")
		log.Begin().TableMap(database, table).Rows(id, 1, "row of "+name).Commit()
	}
	return log
}

// Noise returns letters that compress badly.
func Noise(n int) string {
	random := rand.New(rand.NewPCG(3, 4))
	text := make([]byte, n)
	for i := range text {
		text[i] = 'A' + byte(random.IntN(26))
	}
	return string(text)
}

// FourFiles returns a transactions case: a rotation, a restart, a crash, and a stop.
func FourFiles(t *testing.T, name string) (one, two, three, four []byte) {
	t.Helper()
	return binlogtest.Binlog(t, name, "000001"), binlogtest.Binlog(t, name, "000002"), binlogtest.Binlog(t, name, "000003"), binlogtest.Binlog(t, name, "000004")
}

// WithoutLastEvents cuts a log on an event's boundary.
func WithoutLastEvents(log []byte, n int) []byte {
	events := binlogtest.Boundaries(log)
	return log[:events[len(events)-1-n]]
}

// Recorded returns a path in testdata/archives.
func Recorded(elements ...string) string {
	return binlogtest.Path(append([]string{"archives"}, elements...)...)
}

// Sequence returns the numbers below n.
func Sequence(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

// IDs returns the id of each row of a made-up log's output.
func IDs(t testing.TB, lines []byte) (found []int) {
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

// Settings takes keys and values in turn.
func Settings(t testing.TB, path string, keysAndValues ...string) config.Config {
	t.Helper()
	return SettingsFrom(t, "", path, keysAndValues...)
}

// SettingsFrom is Settings on top of a file.
func SettingsFrom(t testing.TB, file, path string, keysAndValues ...string) config.Config {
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

// CaseSettings are a recorded connector's, with topics of six partitions.
func CaseSettings(t testing.TB, name conformance.DebeziumCase, keysAndValues ...string) config.Config {
	t.Helper()
	return SettingsFrom(t, name.Path("binlog2kafka.yaml"), name.Path("binlogs"), append([]string{
		"source.schema", name.Path("schema.sql"), "source.start.debezium_offset", name.Path("offset.json"),
		"kafka.create.enabled", "true", "kafka.create.partitions", "6",
	}, keysAndValues...)...)
}

// A LogBuffer can be read while a run writes to it.
type LogBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

// Write appends a line.
func (b *LogBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

// String returns all the lines.
func (b *LogBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// Logger returns one that writes here.
func (b *LogBuffer) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

// Outcome is how a run into lines ended.
type Outcome struct {
	exporter.Result
	Lines []byte
	Log   string
	Err   error
}

// TryDump runs a path into lines.
func TryDump(t testing.TB, path string, keysAndValues ...string) Outcome {
	t.Helper()
	return DumpWith(t, Settings(t, path, keysAndValues...))
}

// DumpWith runs settings into lines.
func DumpWith(t testing.TB, c config.Config) Outcome {
	t.Helper()
	var lines bytes.Buffer
	var log LogBuffer
	result, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Logger: log.Logger()})
	return Outcome{result, lines.Bytes(), log.String(), err}
}

// Dump is TryDump for a run that must succeed.
func Dump(t testing.TB, path string, keysAndValues ...string) Outcome {
	t.Helper()
	o := TryDump(t, path, keysAndValues...)
	require.NoError(t, o.Err)
	return o
}

// TryRecords runs settings into lines with whole records.
func TryRecords(t testing.TB, c config.Config) ([]conformance.Record, Outcome) {
	t.Helper()
	var lines bytes.Buffer
	var log LogBuffer
	result, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Records: true, Logger: log.Logger()})
	return conformance.Records(t, lines.Bytes()), Outcome{result, lines.Bytes(), log.String(), err}
}

// Records is TryRecords for a run that must succeed.
func Records(t testing.TB, c config.Config) []conformance.Record {
	t.Helper()
	found, o := TryRecords(t, c)
	require.NoError(t, o.Err)
	return found
}

var changing = regexp.MustCompile(`"(ts|es|xid|thread_id)":\d+`)

// InFormat returns a table's records in a connector's case, with N for the numbers that differ between runs.
func InFormat(t *testing.T, name conformance.DebeziumCase, format, table string, keysAndValues ...string) []conformance.Record {
	t.Helper()
	found := Records(t, CaseSettings(t, name, append(keysAndValues, "output.format", format, "filter.include", table)...))
	for i := range found {
		found[i].Value = changing.ReplaceAllString(found[i].Value, `"$1":N`)
	}
	return found
}

// Partitions returns each record's.
func Partitions(found []conformance.Record) (indexes []int32) {
	for _, record := range found {
		indexes = append(indexes, record.Partition)
	}
	return indexes
}

// RequireKind checks an error and its text.
func RequireKind(t testing.TB, want exporter.Kind, err error, mentions ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, want, exporter.KindOf(err), err.Error())
	for _, text := range mentions {
		require.ErrorContains(t, err, text)
	}
}

// TransactionsOf returns those of a connector's case.
func TransactionsOf(t *testing.T, name conformance.DebeziumCase) []conformance.Message {
	t.Helper()
	return conformance.Transactions(t, Dump(t, name.Path("binlogs"), "source.schema", name.Path("schema.sql")).Lines)
}

// Position returns where a group starts, as FILE:OFFSET.
func Position(g *conformance.Group) string { return fmt.Sprintf("%s:%d", g.File, g.Offset) }

// FilesOf returns the paths of a recorded folder's binlogs, less any .gz.
func FilesOf(t testing.TB, folder string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.0*"))
	require.NoError(t, err)
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], ".gz")
	}
	return paths
}

// LogsOf returns the contents of a recorded folder's binlogs.
func LogsOf(t testing.TB, folder string) (logs [][]byte) {
	t.Helper()
	for _, path := range FilesOf(t, folder) {
		logs = append(logs, binlogtest.Read(t, path))
	}
	return logs
}
