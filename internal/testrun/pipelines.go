package testrun

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

// A Pipeline is a real connector's settings, and what it wrote for some binlogs.
type Pipeline struct {
	Binlogs, Version string
	Worker           string // its worker's version, if it was stopped
	Partitions       int
	Config           map[string]string
	// Schemas are those that its registry had in the end. The first so many were there when it stopped.
	Schemas      []registry.Stored
	SchemasKnown int
	// Offset, History and Before are of when it stopped. They are empty if it read the log from its start.
	Offset, History  string
	Before, Expected []conformance.Record
}

// Pipelines returns the names of those that were stopped, and of those that run on each version.
func Pipelines(t testing.TB) (names []string) {
	t.Helper()
	for pattern, suffix := range map[string]string{"pipelines/*/*": "/connector.json", "connectors/*/*": ".jsonl.gz"} {
		found, err := filepath.Glob(binlogtest.Path(pattern + suffix))
		require.NoError(t, err)
		require.NotEmpty(t, found)
		for _, path := range found {
			parts := strings.Split(strings.TrimSuffix(path, suffix), "/")
			names = append(names, strings.Join(parts[len(parts)-2:], "/"))
		}
	}
	return slices.Sorted(slices.Values(names))
}

func readJSON[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// ReadPipeline takes a name such as shop-3.7/flat, or 2.5/flat.
func ReadPipeline(t testing.TB, name string) *Pipeline {
	t.Helper()
	run, _, _ := strings.Cut(name, "/")
	if !strings.Contains(run, "-") {
		head, lines, _ := bytes.Cut(binlogtest.Read(t, binlogtest.Path("connectors", name+".jsonl")), []byte("\n"))
		p := readJSON[*Pipeline](t, head)
		p.Binlogs, p.Version, p.Partitions, p.Expected = binlogtest.Path("connectors", "binlogs"), run, 3, conformance.Records(t, lines)
		return p
	}
	in := func(file string) string { return binlogtest.Path("pipelines", name, file) }
	p := readJSON[*Pipeline](t, binlogtest.Read(t, in("connector.json")))
	p.Binlogs, p.Version, p.Partitions = in("../binlogs"), run[strings.IndexByte(run, '-')+1:], 6
	p.Worker = readJSON[struct{ Connect string }](t, binlogtest.Read(t, in("../run.json"))).Connect
	p.Offset, p.History = in("offset.json"), in("history.json.gz")
	p.Before, p.Expected = conformance.Records(t, binlogtest.Read(t, in("before.jsonl"))), conformance.Records(t, binlogtest.Read(t, in("expected.jsonl")))
	schemas := binlogtest.Read(t, in("../registry.json"))
	p.Schemas, p.SchemasKnown = readJSON[[]registry.Stored](t, schemas), bytes.Count(schemas, []byte(`"new": false`))
	return p
}

// Serve starts a registry with some of the schemas, and returns a file with the connector's settings for that.
func (p *Pipeline) Serve(t testing.TB, schemas []registry.Stored) (connector string, _ *registry.Memory) {
	t.Helper()
	memory := registry.NewMemory(schemas)
	server := httptest.NewServer(memory.Handler())
	t.Cleanup(server.Close)
	text, err := json.Marshal(p.Config)
	require.NoError(t, err)
	addresses := strings.NewReplacer(`http://registry.example"`, server.URL+registry.ConfluentPath+`"`, "http://registry.example", server.URL)
	folder := binlogtest.Files{"connector.json": []byte(addresses.Replace(string(text)))}.Write(t)
	return filepath.Join(folder, "connector.json"), memory
}

// clocks are what two runs of one connector don't share.
var clocks = regexp.MustCompile(`("op":"."|"databaseName"),"ts_ms":\d+(,"ts_us":\d+,"ts_ns":\d+)?|("__ts_ms"|"version"):"?\d+(\.\d+\.\d+\.Final")?` +
	`(,"connector"|,"__)|"ts_ms":\d+(,"databaseName")`)

var sourceTime = regexp.MustCompile(`"ts_ms":\d+`)

// Same requires records to be those that are wanted. Avro is compared by its schema's id and its content.
func (p *Pipeline) Same(t testing.TB, want, got []conformance.Record) {
	t.Helper()
	conformance.SameRecords(t, p.Readable(t, want), p.Readable(t, got))
}

// Readable returns records with their Avro values as JSON, and with no clocks. Those with no key are sorted.
func (p *Pipeline) Readable(t testing.TB, records []conformance.Record) (readable []conformance.Record) {
	t.Helper()
	var keyless []conformance.Record
	for _, r := range records {
		r.Value = clocks.ReplaceAllString(p.decoded(t, &r), "$1$3 at some time $5$6")
		if p.Version == "1.9" && strings.Contains(r.Value, `"ddl":`) { // its source has the time of writing
			r.Value = sourceTime.ReplaceAllString(r.Value, "at some time")
		}
		if r.Key == "" {
			r.Partition = 0
			keyless = append(keyless, r)
		} else {
			readable = append(readable, r)
		}
	}
	slices.SortStableFunc(keyless, func(a, b conformance.Record) int {
		return cmp.Or(strings.Compare(a.Value, b.Value), strings.Compare(fmt.Sprint(a.Steady().Headers), fmt.Sprint(b.Steady().Headers)))
	})
	return append(readable, keyless...)
}

func (p *Pipeline) decoded(t testing.TB, r *conformance.Record) string {
	t.Helper()
	data, matches := []byte(r.Value), func(registry.Stored) bool { return false }
	switch header := r.Headers["apicurio.value.globalId"]; {
	case header != "":
		matches = func(s registry.Stored) bool { return uint64(s.GlobalID) == binary.BigEndian.Uint64([]byte(header)) }
	case len(data) >= 5 && data[0] == 0 && len(p.Schemas) > 0:
		id := binary.BigEndian.Uint32(data[1:])
		data, matches = data[5:], func(s registry.Stored) bool { return s.ID == int64(id) }
	}
	at := slices.IndexFunc(p.Schemas, matches)
	if at < 0 {
		return r.Value
	}
	return fmt.Sprintf("schema %d: %s", p.Schemas[at].ID, AvroAsJSON(t, p.Schemas[at].Schema, data))
}

// AvroAsJSON has a library read data with no framing, and shows of a logical type the type beneath.
func AvroAsJSON(t testing.TB, schema string, data []byte) []byte {
	t.Helper()
	parsed, err := avro.Parse(strings.ReplaceAll(schema, `"logicalType"`, `"wasLogicalType"`), avro.WithLaxNames(nil))
	require.NoError(t, err)
	var value any
	rest, err := parsed.Decode(data, &value)
	require.NoError(t, err)
	require.Empty(t, rest)
	text, err := parsed.EncodeJSON(value)
	require.NoError(t, err)
	return text
}
