package metrics

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves /metrics, /status, /healthz, which never depends on Kafka, and
// /readyz, which succeeds while the run owns its pipeline and Kafka answers.
func (m *Metrics) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		var ready bool
		m.update(func(s *state) { ready = s.phase == Done || s.phase == Running && s.kafkaUp })
		if !ready {
			http.Error(w, "not ready: see /status", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	routes.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(m.Status()) // it fails only if the client has gone
	})
	return routes
}

// Serve answers on the listener until stop is called.
func (m *Metrics) Serve(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: m.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	return func() { _ = server.Close() }
}
