package metrics

import (
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Fetch has the metrics of copying a server's binlogs, in a registry of its own. Its methods are safe for concurrent use.
type Fetch struct {
	registry *prometheus.Registry
	now      func() time.Time

	bytes, reconnects prometheus.Counter
	file, offset      prometheus.Gauge
	heard             atomic.Int64 // Unix nanoseconds
	connected         atomic.Bool
}

// NewFetch returns the metrics of a copy that has not begun. now is the clock.
func NewFetch(version string, now func() time.Time) *Fetch {
	f := &Fetch{registry: newRegistry(version), now: now}
	with := promauto.With(f.registry)
	named := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Namespace: namespace, Subsystem: "fetch", Name: name, Help: help}
	}
	f.bytes = with.NewCounter(prometheus.CounterOpts(named("bytes_total", "Bytes written to the copy.")))
	f.reconnects = with.NewCounter(prometheus.CounterOpts(named("reconnects_total", "Tries that failed, and were followed by another.")))
	f.file = with.NewGauge(prometheus.GaugeOpts(named("file_number", "Number of the file that is being copied.")))
	f.offset = with.NewGauge(prometheus.GaugeOpts(named("offset_bytes", "How much of it is written.")))
	with.NewGaugeFunc(prometheus.GaugeOpts(named("connected", "1 while the server is sending its log.")), func() float64 { return oneIf(f.connected.Load()) })
	with.NewGaugeFunc(prometheus.GaugeOpts(named("heartbeat_age_seconds", "Time since the last event or heartbeat, or else since the start.")),
		func() float64 { return now().Sub(time.Unix(0, f.heard.Load())).Seconds() })
	f.heard.Store(now().UnixNano())
	return f
}

// Registry returns the registry, to gather from or to add to.
func (f *Fetch) Registry() *prometheus.Registry { return f.registry }

// Heard records that the server has sent something, and how far the copy is with the bytes that this added.
func (f *Fetch) Heard(file uint64, offset, bytes int64) {
	f.connected.Store(true)
	f.heard.Store(f.now().UnixNano())
	f.file.Set(float64(file))
	f.offset.Set(float64(offset))
	f.bytes.Add(float64(bytes))
}

// Reconnecting records that a try has failed.
func (f *Fetch) Reconnecting() {
	f.connected.Store(false)
	f.reconnects.Inc()
}

// Handler serves /metrics, /healthz, and /readyz, which succeeds while the server is sending.
func (f *Fetch) Handler() http.Handler {
	return routes(f.registry, f.connected.Load, "not connected")
}

// Serve answers on the listener until stop is called.
func (f *Fetch) Serve(listener net.Listener) (stop func()) { return serve(listener, f.Handler()) }
