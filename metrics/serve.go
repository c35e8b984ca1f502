package metrics

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// The reasons for which a client is refused.
const (
	RefusedLogin       = "login"
	RefusedProtocol    = "protocol"
	RefusedConnections = "connections"
	RefusedQuery       = "query"
	RefusedDump        = "dump"
)

// Serve has the metrics of serving an archive to replication clients, in a registry of its own. Its methods are safe for concurrent use.
type Serve struct {
	registry    *prometheus.Registry
	refusals    *prometheus.CounterVec
	connections prometheus.Gauge
	isListening atomic.Bool

	lock    sync.Mutex
	clients map[string]Client
}

// A Client is one that reads the log.
type Client struct {
	Address    string    `json:"client"`
	ServerID   uint32    `json:"server_id"`
	File       string    `json:"file"`
	FileNumber uint64    `json:"-"`
	Offset     int64     `json:"offset"`
	EventTime  time.Time `json:"event_time,omitzero"`
	SentBytes  int64     `json:"sent_bytes"`
	// IsCaughtUp is true once it has been sent all that the archive has.
	IsCaughtUp bool `json:"caught_up"`
}

// NewServe returns the metrics of a server that doesn't listen yet.
func NewServe(version string) *Serve {
	s := &Serve{registry: newRegistry(version), clients: map[string]Client{}}
	with := promauto.With(s.registry)
	s.connections = with.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Subsystem: "serve", Name: "connections", Help: "Connections that are logged in."})
	s.refusals = with.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Subsystem: "serve", Name: "refusals_total", Help: "Connections, queries and dumps that were refused.",
	}, []string{"reason"})
	for _, reason := range []string{RefusedLogin, RefusedProtocol, RefusedConnections, RefusedQuery, RefusedDump} {
		s.refusals.WithLabelValues(reason)
	}
	s.registry.MustRegister(prometheus.CollectorFunc(s.collect))
	return s
}

func (s *Serve) collect(to chan<- prometheus.Metric) {
	for _, c := range s.Clients() {
		add := func(name, help string, kind prometheus.ValueType, value float64) {
			about := prometheus.NewDesc(prometheus.BuildFQName(namespace, "serve_client", name), help, []string{"client", "server_id"}, nil)
			to <- prometheus.MustNewConstMetric(about, kind, value, c.Address, strconv.FormatUint(uint64(c.ServerID), 10))
		}
		add("caught_up", "1 once the client has been sent all that the archive has.", prometheus.GaugeValue, oneIf(c.IsCaughtUp))
		add("file_number", "Number of the file that it has got to.", prometheus.GaugeValue, float64(c.FileNumber))
		add("offset_bytes", "Where in that file.", prometheus.GaugeValue, float64(c.Offset))
		add("event_timestamp_seconds", "When the last transaction that it was sent was committed.", prometheus.GaugeValue, unixSeconds(c.EventTime))
		add("sent_bytes_total", "Bytes of the log that it was sent.", prometheus.CounterValue, float64(c.SentBytes))
	}
}

// Registry returns the registry, to gather from or to add to.
func (s *Serve) Registry() *prometheus.Registry { return s.registry }

// Listening records that clients can connect.
func (s *Serve) Listening() { s.isListening.Store(true) }

// Connected records how many connections are logged in.
func (s *Serve) Connected(count int) { s.connections.Set(float64(count)) }

// Refused counts a refusal.
func (s *Serve) Refused(reason string) { s.refusals.WithLabelValues(reason).Inc() }

// Sent records how far a client has got.
func (s *Serve) Sent(c *Client) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.clients[c.Address] = *c
}

// Gone drops a client's metrics.
func (s *Serve) Gone(address string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	delete(s.clients, address)
}

// Clients returns them by their addresses.
func (s *Serve) Clients() []Client {
	s.lock.Lock()
	defer s.lock.Unlock()
	all := slices.AppendSeq([]Client{}, maps.Values(s.clients))
	slices.SortFunc(all, func(a, b Client) int { return cmp.Compare(a.Address, b.Address) })
	return all
}

// Handler serves /metrics, /status, /healthz, and /readyz, which succeeds once clients can connect.
func (s *Serve) Handler() http.Handler {
	mux := routes(s.registry, s.isListening.Load, "not listening yet: see the log")
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string][]Client{"clients": s.Clients()}) // it fails only if the client has gone
	})
	return mux
}

// Serve answers on the listener until stop is called.
func (s *Serve) Serve(listener net.Listener) (stop func()) { return serve(listener, s.Handler()) }
