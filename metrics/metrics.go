// Package metrics keeps the state of a replay, and shows it to Prometheus and over HTTP.
package metrics

import (
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const namespace = "binlog2kafka"

// The values of the labels. Every series starts at zero.
var (
	outcomes     = []string{"published", "empty", "rolled_back", "prepared", "before_start", "repeated"}
	rowOps       = []string{"insert", "update", "delete"}
	statementOps = []string{"ddl", "statement"}
	errorKinds   = []string{"input", "settings", "kafka", "fenced", "other"}
	waitReasons  = []string{"more_data", "incomplete_file", "missing_file"}
	skipReasons  = []string{
		"unknown_event", "load_data_file", "undone_statement", "rds_housekeeping", "gap", "unfinished_transaction", "unprepared_commit", "statement", "before_archive",
		"system_table", "no_record",
	}
)

// Metrics has a registry of its own. Its methods are safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry
	now      func() time.Time

	transactions, rows, statements, errors, skipped   *prometheus.CounterVec
	present, altered                                  prometheus.Counter
	records, recordBytes, omitted, retries, throttled prometheus.Counter
	commitDuration                                    prometheus.Histogram

	mutex sync.Mutex
	state state
}

// New returns the metrics of a replay that has not begun. now is the clock.
func New(version string, now func() time.Time) *Metrics {
	m := &Metrics{registry: newRegistry(version), now: now}
	with := promauto.With(m.registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help})
	}
	counters := func(name, help, label string, values []string) *prometheus.CounterVec {
		vector := with.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	m.transactions = counters("transactions_total", "Source transactions that the checkpoint has passed.", "outcome", outcomes)
	m.rows = counters("rows_total", "Row changes committed in Kafka.", "op", rowOps)
	m.statements = counters("statements_total", "Changes logged as text, committed in Kafka.", "op", statementOps)
	m.errors = counters("errors_total", "Errors that ended the run, or sent it back to its checkpoint.", "kind", errorKinds)
	m.skipped = counters("skipped_total", "Things in the archive that were passed over.", "reason", skipReasons)
	m.records = counter("records_total", "Records committed in Kafka.")
	m.recordBytes = counter("record_bytes_total", "Bytes of their keys and values, uncompressed.")
	m.omitted = counter("oversize_rows_total", "Rows committed without their largest values.")
	m.altered = counter("altered_rows_total", "Rows committed with a value that their format has no exact form for.")
	m.present = counter("present_records_total", "Records that were left out because Debezium had sent them.")
	m.retries = counter("kafka_retries_total", "Requests to Kafka that failed and were tried again.")
	m.throttled = counter("kafka_throttled_seconds_total", "Time spent waiting for a broker's quota.")
	m.commitDuration = with.NewHistogram(prometheus.HistogramOpts{
		Namespace: namespace, Name: "kafka_commit_duration_seconds", Help: "Time to write the checkpoint and commit a Kafka transaction.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
	})
	m.registerGauges(with)
	return m
}

func newRegistry(version string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Namespace: namespace, Name: "build_info", Help: "Always 1; the labels name the build.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	return registry
}

func (m *Metrics) registerGauges(with promauto.Factory) {
	gauge := func(name, help string, read func(*state) float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, func() float64 {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			return read(&m.state)
		})
	}
	gauge("source_bytes", "Size of the archive as it lies on disk.", func(s *state) float64 { return float64(s.sourceBytes) })
	gauge("source_done_bytes", "How much of it lies before the checkpoint.", func(s *state) float64 { return float64(s.checkpoint.DoneBytes) })
	gauge("checkpoint_file_number", "Number of the checkpoint's file.", func(s *state) float64 { return float64(s.checkpoint.FileNumber) })
	gauge("checkpoint_offset_bytes", "Offset of the checkpoint in its file.", func(s *state) float64 { return float64(s.checkpoint.Offset) })
	gauge("checkpoint_event_timestamp_seconds", "When the last transaction before the checkpoint was committed on its server.",
		func(s *state) float64 { return unixSeconds(s.checkpoint.EventTime) })
	gauge("last_progress_timestamp_seconds", "When the checkpoint last moved, or else when the run began.",
		func(s *state) float64 { return unixSeconds(s.lastProgress) })
	gauge("xa_pending", "XA transactions that are prepared and undecided at the checkpoint.", func(s *state) float64 { return float64(s.checkpoint.PendingXA) })
	gauge("xa_oldest_prepare_timestamp_seconds", "When the oldest of them was prepared, or 0.", func(s *state) float64 { return unixSeconds(s.checkpoint.OldestXA) })
	gauge("kafka_up", "1 if the last request to Kafka succeeded.", func(s *state) float64 { return oneIf(s.kafkaUp) })
	for _, reason := range waitReasons {
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Namespace: namespace, Name: "source_waiting", Help: "1 for what a run that follows its archive waits for.", ConstLabels: prometheus.Labels{"reason": reason},
		}, func() (waiting float64) {
			m.update(func(s *state) { waiting = oneIf(s.sourceWait == reason) })
			return waiting
		})
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMicro()) / 1e6
}

// Registry returns the registry, to gather from or to add to.
func (m *Metrics) Registry() *prometheus.Registry { return m.registry }

// Counts say how much was published.
type Counts struct {
	// Source transactions, by outcome. An empty one committed with no changes left to publish.
	// A repeated one was in an earlier server's log too.
	Published, Empty, RolledBack, Prepared, BeforeStart, Repeated int64

	Inserts, Updates, Deletes, DDL, Statements int64
	Records, RecordBytes                       int64
	OmittedRows                                int64 // that lack values which were too large
	AlteredRows                                int64 // with a value that their format has no exact form for
	PresentRecords                             int64 // that a connector had sent, and that were left out
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	mine, theirs := c.fields(), other.fields()
	for i := range mine {
		*mine[i] += *theirs[i]
	}
}

// Rows returns the number of row changes.
func (c *Counts) Rows() int64 { return c.Inserts + c.Updates + c.Deletes }

func (c *Counts) fields() []*int64 {
	return []*int64{
		&c.Published, &c.Empty, &c.RolledBack, &c.Prepared, &c.BeforeStart, &c.Repeated,
		&c.Inserts, &c.Updates, &c.Deletes, &c.DDL, &c.Statements, &c.Records, &c.RecordBytes, &c.OmittedRows,
		&c.AlteredRows, &c.PresentRecords,
	}
}

func addEach(vector *prometheus.CounterVec, labels []string, counts ...int64) {
	for i, label := range labels {
		vector.WithLabelValues(label).Add(float64(counts[i]))
	}
}

// Published records that the checkpoint has moved past more.
func (m *Metrics) Published(at *Checkpoint, more *Counts) {
	addEach(m.transactions, outcomes, more.Published, more.Empty, more.RolledBack, more.Prepared, more.BeforeStart, more.Repeated)
	addEach(m.rows, rowOps, more.Inserts, more.Updates, more.Deletes)
	addEach(m.statements, statementOps, more.DDL, more.Statements)
	m.omitted.Add(float64(more.OmittedRows))
	m.altered.Add(float64(more.AlteredRows))
	m.present.Add(float64(more.PresentRecords))
	m.records.Add(float64(more.Records))
	m.recordBytes.Add(float64(more.RecordBytes))
	m.update(func(s *state) {
		s.checkpoint, s.lastProgress = *at, m.now()
		s.counts.Add(more)
	})
}

// Skipped counts something that was passed over.
func (m *Metrics) Skipped(reason string) { m.skipped.WithLabelValues(reason).Inc() }

// Failed counts an error of a kind, and keeps it as the last.
func (m *Metrics) Failed(kind string, err error) {
	m.errors.WithLabelValues(kind).Inc()
	m.update(func(s *state) { s.lastError = err.Error() })
}

// KafkaCommitted records how long a commit took.
func (m *Metrics) KafkaCommitted(took time.Duration) { m.commitDuration.Observe(took.Seconds()) }

// KafkaRetried records a request that failed and is tried again.
func (m *Metrics) KafkaRetried(cause error) {
	m.retries.Inc()
	m.update(func(s *state) { s.kafkaUp, s.waitingFor = false, "Kafka: "+cause.Error() })
}

// KafkaAnswered records a request that succeeded.
func (m *Metrics) KafkaAnswered() {
	m.update(func(s *state) {
		if !s.kafkaUp {
			s.kafkaUp, s.waitingFor = true, ""
		}
	})
}

// KafkaThrottled records a wait for a broker's quota.
func (m *Metrics) KafkaThrottled(pause time.Duration) { m.throttled.Add(pause.Seconds()) }

// KafkaRecovering records an error that sends the run back to its checkpoint.
func (m *Metrics) KafkaRecovering(cause error) { m.Failed("kafka", cause) }
