package metrics_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/metrics"
)

func Example() {
	m := metrics.New("v1.0.0", time.Now) // give it to exporter.Run, and serve m.Handler()
	fmt.Println(m.Status().Phase)
	// Output: starting
}

func get(t *testing.T, m *metrics.Metrics, path string) (int, string) {
	t.Helper()
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return response.Code, response.Body.String()
}

func TestAResumedRunEstimatesFromItsOwnWork(t *testing.T) {
	now := time.Unix(1000, 0)
	m := metrics.New("test", func() time.Time { return now })
	m.Found(1000)
	m.Resumed(&metrics.Checkpoint{DoneBytes: 500})
	now = now.Add(10 * time.Second)
	m.Published(&metrics.Checkpoint{File: "b.000007", FileNumber: 7, Offset: 9, GTIDs: "0-1-2", DoneBytes: 600, EventTime: time.Unix(5, 0).UTC()},
		&metrics.Counts{Published: 2, Inserts: 3, Deletes: 1, Records: 2})
	m.Failed("input", errors.New("damaged"))

	_, status := get(t, m, "/status")
	assert.JSONEq(t, `{"phase":"running","file":"b.000007","offset":9,"gtids":"0-1-2","event_time":"1970-01-01T00:00:05Z","source_bytes":1000,"done_bytes":600,
		"share_done":0.6,"bytes_per_second":10,"seconds_left":40,"transactions":2,"rows":4,"records":2,"xa_pending":0,"last_error":"damaged"}`, status)
	_, scrape := get(t, m, "/metrics")
	for _, line := range []string{
		`rows_total{op="insert"} 3`, `rows_total{op="update"} 0`, `rows_total{op="delete"} 1`, `transactions_total{outcome="published"} 2`,
		`errors_total{kind="input"} 1`, `errors_total{kind="kafka"} 0`, "source_done_bytes 600", "checkpoint_file_number 7", "checkpoint_offset_bytes 9",
		"checkpoint_event_timestamp_seconds 5", "last_progress_timestamp_seconds 1010",
	} {
		assert.Contains(t, scrape, "\nbinlog2kafka_"+line+"\n")
	}
}

func TestOnlyReadinessDependsOnKafka(t *testing.T) {
	m := metrics.New("test", time.Now)
	codes := func() []int {
		health, _ := get(t, m, "/healthz")
		ready, _ := get(t, m, "/readyz")
		return []int{health, ready}
	}
	assert.Equal(t, []int{200, 503}, codes())
	m.KafkaAnswered()
	m.Resumed(&metrics.Checkpoint{})
	assert.Equal(t, []int{200, 200}, codes())
	m.KafkaRetried(errors.New("refused"))
	assert.Equal(t, []int{200, 503}, codes())
}

func TestMetricsAreWellFormedAndInTheManual(t *testing.T) {
	for _, registry := range []*prometheus.Registry{
		metrics.New("test", time.Now).Registry(), metrics.NewFetch("test", time.Now).Registry(), metrics.NewAudit("test", time.Now).Registry(),
	} {
		checkRegistry(t, registry)
	}
}

func checkRegistry(t *testing.T, registry *prometheus.Registry) {
	t.Helper()
	problems, err := testutil.GatherAndLint(registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
	manual, err := os.ReadFile("../docs/metrics.md")
	require.NoError(t, err)
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if name, ours := strings.CutPrefix(family.GetName(), "binlog2kafka_"); ours {
			assert.Contains(t, string(manual), "`"+name)
		}
	}
}

func TestEachClientOfServeHasMetricsWhileItReads(t *testing.T) {
	s := metrics.NewServe("test")
	ask := func(path string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		s.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return response
	}
	assert.Equal(t, http.StatusServiceUnavailable, ask("/readyz").Code)
	s.Listening()
	assert.Equal(t, http.StatusOK, ask("/readyz").Code)
	s.Sent(&metrics.Client{Address: "10.0.0.1:5", ServerID: 7, File: "b.000002", FileNumber: 2, Offset: 9, SentBytes: 80, IsCaughtUp: true})
	assert.JSONEq(t, `{"clients":[{"client":"10.0.0.1:5","server_id":7,"file":"b.000002","offset":9,"sent_bytes":80,"caught_up":true}]}`, ask("/status").Body.String())
	assert.Contains(t, ask("/metrics").Body.String(), `binlog2kafka_serve_client_caught_up{client="10.0.0.1:5",server_id="7"} 1`)
	problems, err := testutil.GatherAndLint(s.Registry())
	require.NoError(t, err)
	assert.Empty(t, problems)
	s.Gone("10.0.0.1:5")
	assert.NotContains(t, ask("/metrics").Body.String(), "serve_client")
}
