package metrics

import (
	"encoding/json"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var auditClasses = []string{
	"present", "superseded", "expired", "repeated", "missing", "differs", "unexpected", "uncertain", "overwritten", "ghost", "stale", "absent",
}

// Audit has the metrics of an audit, in a registry of its own. Its methods are safe for concurrent use.
type Audit struct {
	registry *prometheus.Registry
	now      func() time.Time
	errors   *prometheus.CounterVec

	// These say how far the check is that is under way.
	logFrom, logAt, logEnd, added, read, dumpAt, dumpEnd atomic.Int64

	lock      sync.Mutex
	audited   Audited
	succeeded time.Time
	isFailing bool
}

// Audited is what an audit has found so far, and up to where.
type Audited struct {
	Classes    map[string]int64 `json:"classes"`
	Findings   int64            `json:"findings"`
	File       string           `json:"file"`
	FileNumber uint64           `json:"-"`
	Offset     int64            `json:"offset"`
	EventTime  time.Time        `json:"event_time,omitzero"`
	// OldestUnsent is when the first change past that was committed that the topics lack.
	OldestUnsent time.Time `json:"oldest_unsent,omitzero"`
}

// NewAudit returns the metrics of an audit that has not begun. now is the clock.
func NewAudit(version string, now func() time.Time) *Audit {
	a := &Audit{registry: newRegistry(version), now: now}
	with := promauto.With(a.registry)
	gauge := func(name, help string, labels prometheus.Labels, read func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Subsystem: "audit", Name: name, Help: help, ConstLabels: labels}, func() float64 {
			a.lock.Lock()
			defer a.lock.Unlock()
			return read()
		})
	}
	for _, class := range auditClasses {
		gauge("records", "Changes and records of the range that is checked, by their class.", prometheus.Labels{"class": class},
			func() float64 { return float64(a.audited.Classes[class]) })
	}
	gauge("findings", "How many of them are findings.", nil, func() float64 { return float64(a.audited.Findings) })
	gauge("checked_file_number", "Number of the file that the range ends in.", nil, func() float64 { return float64(a.audited.FileNumber) })
	gauge("checked_offset_bytes", "Where in that file it ends.", nil, func() float64 { return float64(a.audited.Offset) })
	gauge("checked_event_timestamp_seconds", "When its last transaction was committed.", nil, func() float64 { return unixSeconds(a.audited.EventTime) })
	gauge("oldest_unsent_timestamp_seconds", "When the first change past the range was committed that the topics lack, or 0.", nil,
		func() float64 { return unixSeconds(a.audited.OldestUnsent) })
	gauge("last_success_timestamp_seconds", "When the audit was last up to date, or 0.", nil, func() float64 { return unixSeconds(a.succeeded) })
	a.errors = with.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Subsystem: "audit", Name: "errors_total", Help: "Checks that failed."}, []string{"kind"})
	for _, kind := range []string{"input", "settings", "other"} {
		a.errors.WithLabelValues(kind)
	}
	return a
}

// Registry returns the registry, to gather from or to add to.
func (a *Audit) Registry() *prometheus.Registry { return a.registry }

// Begin records the stretch of the archive's bytes that a check is about to read.
func (a *Audit) Begin(from, end int64, hasDump bool) {
	for counter, n := range map[*atomic.Int64]int64{
		&a.logFrom: from, &a.logAt: from, &a.logEnd: end, &a.added: 0, &a.read: 0, &a.dumpAt: 0, &a.dumpEnd: int64(oneIf(hasDump)),
	} {
		counter.Store(n)
	}
}

// Added records one of the log's records, and how many bytes lie before it.
func (a *Audit) Added(at int64) {
	a.added.Add(1)
	a.logAt.Store(at)
}

// DumpRead records how many of a dump's bytes are read.
func (a *Audit) DumpRead(at, end int64) {
	a.dumpAt.Store(at)
	a.dumpEnd.Store(end)
}

// Read records more of the topics' records.
func (a *Audit) Read(records int) { a.read.Add(int64(records)) }

// Progress returns about what share of the check is done that is under way, and how many records of either side it has met.
func (a *Audit) Progress() (share float64, records int64) {
	part := func(done, all int64) float64 { return min(float64(done)/float64(max(all, 1)), 1) }
	added, read, parts := a.added.Load(), a.read.Load(), 2.0
	share = part(a.logAt.Load()-a.logFrom.Load(), a.logEnd.Load()-a.logFrom.Load()) + part(read, added)
	if end := a.dumpEnd.Load(); end > 0 {
		share, parts = share+part(a.dumpAt.Load(), end), 3
	}
	return share / parts, added + read
}

// Checked records what has been found.
func (a *Audit) Checked(found *Audited) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.audited = *found
}

// Succeeded records that the audit is up to date.
func (a *Audit) Succeeded() {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.succeeded, a.isFailing = a.now(), false
}

// Failed counts a check that has ended in an error of a kind.
func (a *Audit) Failed(kind string) {
	a.errors.WithLabelValues(kind).Inc()
	a.lock.Lock()
	defer a.lock.Unlock()
	a.isFailing = true
}

// Handler serves /metrics, /status, /healthz, and /readyz, which succeeds unless the last check has failed or the first is under way.
func (a *Audit) Handler() http.Handler {
	mux := routes(a.registry, func() bool {
		a.lock.Lock()
		defer a.lock.Unlock()
		return !a.succeeded.IsZero() && !a.isFailing
	}, "not up to date: see the log")
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		a.lock.Lock()
		found := a.audited
		a.lock.Unlock()
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(found) // it fails only if the client has gone
	})
	return mux
}

// Serve answers on the listener until stop is called.
func (a *Audit) Serve(listener net.Listener) (stop func()) { return serve(listener, a.Handler()) }
