package metrics

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /metrics, /status, /healthz, which never depends on Kafka, and
// /readyz, which succeeds while the run owns its pipeline and Kafka answers.
func (m *Metrics) Handler() http.Handler {
	mux := routes(m.registry, func() (ready bool) {
		m.update(func(s *state) { ready = s.phase == Done || s.phase == Running && s.kafkaUp })
		return ready
	}, "not ready: see /status")
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(m.Status()) // it fails only if the client has gone
	})
	return mux
}

func routes(registry *prometheus.Registry, isReady func() bool, whyNot string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !isReady() {
			http.Error(w, whyNot, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

// Serve answers on the listener until stop is called.
func (m *Metrics) Serve(listener net.Listener) (stop func()) { return serve(listener, m.Handler()) }

func serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	return func() { _ = server.Close() }
}
