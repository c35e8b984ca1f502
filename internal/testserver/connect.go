package testserver

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// A Connect stands in for a Kafka Connect worker with one connector, whose task has failed. The end-to-end tests use a real one.
// Lock it to use its fields while it serves.
type Connect struct {
	sync.Mutex
	URL string // of the connector

	Version, Debezium string
	Config, Offsets   json.RawMessage
	// State is the task's, or STOPPED. Trace is what a task fails with; while it is empty, one that is resumed runs.
	State, Trace string
	// Changes has each request that was not a GET.
	Changes []string
	// Before may answer a request in the worker's place, by returning a status.
	Before func(request string) (status int)
}

// StartConnect serves on loopback.
func StartConnect(t testing.TB, name, debezium string, config, offsets []byte) *Connect {
	c := &Connect{Version: "3.9.1", Debezium: debezium, Config: config, Offsets: offsets, State: "FAILED"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.Lock()
		defer c.Unlock()
		request, status := r.Method+" "+r.URL.Path, 0
		if c.Before != nil {
			status = c.Before(request)
		}
		answer := `{"message":"refused"}`
		if status == 0 {
			body, _ := io.ReadAll(r.Body) // a cut one fails the test elsewhere
			status, answer = c.answer(request, name, body)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL + "/connectors/" + name
	return c
}

func (c *Connect) answer(request, name string, body []byte) (int, string) {
	own := " /connectors/" + name
	switch request {
	case "GET /":
		return http.StatusOK, fmt.Sprintf(`{"version":%q}`, c.Version)
	case "GET /connectors":
		return http.StatusOK, fmt.Sprintf(`[%q]`, name)
	case "GET /connector-plugins":
		return http.StatusOK, fmt.Sprintf(`[{"class":"io.debezium.connector.mysql.MySqlConnector","version":"%s.0.Final"}]`, c.Debezium)
	case "GET" + own + "/config":
		return http.StatusOK, string(c.Config)
	case "GET" + own + "/offsets":
		return http.StatusOK, string(c.Offsets)
	case "GET" + own + "/status":
		if c.State == "STOPPED" {
			return http.StatusOK, `{"connector":{"state":"STOPPED"},"tasks":[]}`
		}
		return http.StatusOK, fmt.Sprintf(`{"connector":{"state":"RUNNING"},"tasks":[{"state":%q,"trace":%q}]}`, c.State, c.Trace)
	case "PUT" + own + "/stop":
		c.State = "STOPPED"
	case "PUT" + own + "/resume":
		if c.State == "STOPPED" {
			c.State = map[bool]string{true: "RUNNING", false: "FAILED"}[c.Trace == ""]
		}
	case "PATCH" + own + "/offsets":
		if c.State != "STOPPED" {
			return http.StatusBadRequest, `{"message":"it is not stopped"}`
		}
		c.Offsets = body
	default:
		return http.StatusNotFound, `{"message":"not found"}`
	}
	c.Changes = append(c.Changes, request)
	return http.StatusAccepted, ""
}
