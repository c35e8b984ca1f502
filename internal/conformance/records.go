package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A Record is a line of `dump --records`, or the same read from Kafka. An empty key or value is null, and [Empty] has no bytes.
type Record struct {
	Topic     string            `json:"topic"`
	Partition int32             `json:"partition"`
	Key       string            `json:"key"`
	Headers   map[string]string `json:"headers"`
	Value     string            `json:"value"`
}

// These stand for a key or a value with no bytes, and for a header that is null.
const (
	Empty = "<empty>"
	Null  = "<null>"
)

// TextOf returns a key or a value as a [Record] has it.
func TextOf(data []byte) string {
	if data != nil && len(data) == 0 {
		return Empty
	}
	return string(data)
}

// BytesOf undoes [TextOf], and takes a header too.
func BytesOf(text string) []byte {
	if text == "" || text == Null {
		return nil
	}
	return []byte(strings.TrimPrefix(text, Empty))
}

// UnmarshalJSON decodes the members that are in base64.
func (r *Record) UnmarshalJSON(text []byte) error {
	var line struct {
		Topic     string
		Partition int32
		Headers   jsontext.Object
	}
	err := json.Unmarshal(text, &line)
	members := func(object jsontext.Object, null string) map[string]string {
		found := map[string]string{}
		for _, m := range object {
			switch name, isBinary := strings.CutSuffix(m.Name, "_base64"); {
			case string(m.Value) == "null":
				found[name] = null
			case isBinary:
				found[name] = string(jsontext.Read[[]byte](m.Value))
			default:
				found[name] = cmp.Or(jsontext.Read[string](m.Value), Empty)
			}
		}
		return found
	}
	own := members(jsontext.Read[jsontext.Object](text), "")
	*r = Record{line.Topic, line.Partition, own["key"], members(line.Headers, Null), own["value"]}
	return err
}

// DecodeLines reads a JSON value from each line.
func DecodeLines[T any](t testing.TB, lines []byte) (decoded []T) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var item T
		require.NoError(t, json.Unmarshal(line, &item), "%s", line)
		decoded = append(decoded, item)
	}
	return decoded
}

// Records reads what `dump --records` printed.
func Records(t testing.TB, lines []byte) []Record {
	t.Helper()
	return DecodeLines[Record](t, lines)
}

// A DebeziumCase is binlogs, and what Debezium itself made of them.
type DebeziumCase string

// DebeziumCases returns them all.
func DebeziumCases(t testing.TB) (cases []DebeziumCase) {
	t.Helper()
	folders, err := filepath.Glob(binlogtest.Path("debezium", "cases", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		cases = append(cases, DebeziumCase(filepath.Base(folder)))
	}
	return cases
}

// Path returns one of the case's files, or "" if it has none of that name.
func (c DebeziumCase) Path(name string) string {
	found, _ := filepath.Glob(binlogtest.Path("debezium", "cases", string(c), name+"*")) // the pattern is good
	return cmp.Or(found...)
}

// Expected returns Debezium's records, by topic and partition.
func (c DebeziumCase) Expected(t testing.TB) []Record {
	t.Helper()
	return Records(t, binlogtest.Read(t, strings.TrimSuffix(c.Path("expected.jsonl"), ".gz")))
}

var (
	publishTime = regexp.MustCompile(`("op":"."),"ts_ms":\d+,"ts_us":\d+,"ts_ns":\d+}|"ts":\d+(,"type":"[A-Z]+"}$)`)
	collections = regexp.MustCompile(`{"data_collection":"[^}]*}(,{"data_collection":"[^}]*})+`)
)

// Steady takes out what differs from run to run: the time of publishing, the run's id, and the order of a Java hash table.
func (r Record) Steady() Record {
	r.Value = collections.ReplaceAllStringFunc(publishTime.ReplaceAllString(r.Value, "$1 at some time $2"), func(list string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(strings.Trim(list, "{}"), "},{")), " and ")
	})
	headers := map[string]string{}
	maps.Copy(headers, r.Headers)
	if id := "__debezium.context.runId"; len(strings.Trim(headers[id], `"`)) == 36 {
		headers[id] = "some UUID"
	}
	r.Headers = headers
	return r
}

// inPlace sorts by topic and partition, and keeps the order there. Debezium puts records with no
// key on some one partition, and we on 0; so they go last, with the connector's before ours.
func inPlace(records []Record) []Record {
	place := func(r Record) int32 {
		if r.Key == "" {
			return 1<<20 - r.Partition
		}
		return r.Partition
	}
	sorted := slices.SortedStableFunc(slices.Values(records), func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(place(a), place(b)))
	})
	for i := range sorted {
		if sorted[i] = sorted[i].Steady(); sorted[i].Key == "" {
			sorted[i].Partition = 0
		}
	}
	return sorted
}

// SameRecords requires the same bytes, on the same partitions, in the same order.
func SameRecords(t testing.TB, want, got []Record) {
	t.Helper()
	require.NotEmpty(t, want)
	want, got = inPlace(want), inPlace(got)
	for i := range min(len(want), len(got)) {
		if w, g := &want[i], &got[i]; w.Topic != g.Topic || w.Partition != g.Partition || w.Key != g.Key || w.Value != g.Value || !maps.Equal(w.Headers, g.Headers) {
			require.Equal(t, want[i], got[i], "record %d", i)
		}
	}
	require.Equal(t, len(want), len(got), "records") //nolint:testifylint // Len would print them all
}
