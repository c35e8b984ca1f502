package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

// An API is one connector on Kafka Connect's REST API.
type API struct {
	client          *rest.Client
	name, path, url string
}

var connectorURL = regexp.MustCompile(`^(.*)/connectors/([^/?#]+)`)

func newAPI(where *config.Connector) (*API, error) {
	parts := connectorURL.FindStringSubmatch(string(where.Config))
	if parts == nil {
		return nil, config.Errorf("connector.config is %q: want the connector's name after /connectors/", where.Config)
	}
	secure, err := ownTLS(where.TLS)
	if err != nil {
		return nil, err
	}
	client, err := rest.New("Kafka Connect", parts[1:2], secure)
	if err != nil {
		return nil, &config.Error{Err: err}
	}
	name, _ := url.PathUnescape(parts[2]) // the settings have parsed it
	return &API{client, name, "/connectors/" + url.PathEscape(name), config.Address(parts[0]).String()}, nil
}

// call waits a while for workers that are rebalancing.
func call[T any](ctx context.Context, a *API, r rest.Request) (T, error) {
	answer, err := backoff.Retry(ctx, func() (T, error) {
		answer, err := rest.Call[T](ctx, a.client, r)
		if rest.StatusOf(err) != http.StatusConflict {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/2)), backoff.WithMaxTries(20))
	if status := rest.StatusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		err = config.Errorf("%w. Put a user and a password that it takes into the URL, as in https://USER:PASSWORD@HOST", err)
	}
	return answer, err
}

func get(path string) rest.Request { return rest.Request{Method: http.MethodGet, Path: path} }

func (a *API) config(ctx context.Context) (map[string]string, error) {
	values, err := call[map[string]string](ctx, a, get(a.path+"/config"))
	if rest.StatusOf(err) != http.StatusNotFound && (err != nil || values != nil) {
		return values, err
	}
	names, err := call[[]string](ctx, a, get("/connectors"))
	if err != nil {
		return nil, config.Errorf("%w when it is asked for its connectors. Check the URL", err)
	}
	return nil, config.Errorf("%s has no connector %q, but only %q. If it was deleted, give its settings as a file", a.client.Name, a.name, names)
}

// version returns "" unless the worker has exactly one of a class.
func (a *API) version(ctx context.Context, class string) (version string, err error) {
	plugins, err := call[[]struct{ Class, Version string }](ctx, a, get("/connector-plugins"))
	for _, plugin := range plugins {
		if !strings.HasSuffix(plugin.Class, class) && !strings.HasSuffix(plugin.Class, class+"Connector") {
			continue
		}
		if version != "" {
			return "", nil
		}
		version = plugin.Version
	}
	return version, err
}

// A Status is how a connector and its tasks are: RUNNING, PAUSED, STOPPED, FAILED and so on.
type Status struct {
	Connector State
	Tasks     []State
}

// A State is that of a connector or of a task.
type State struct{ State, Trace string }

// IsStopped reports whether nothing of the connector can write.
func (s *Status) IsStopped() bool { return s.Connector.State == "STOPPED" && len(s.Tasks) == 0 }

// IsRunning reports whether the connector has tasks, and all of it runs.
func (s *Status) IsRunning() bool {
	return s.Connector.State == "RUNNING" && len(s.Tasks) > 0 && !slices.ContainsFunc(s.Tasks, func(t State) bool { return t.State != "RUNNING" })
}

// Failure returns the part that has failed, or nil.
func (s *Status) Failure() *State {
	for _, part := range append([]State{s.Connector}, s.Tasks...) {
		if part.State == "FAILED" {
			return &part
		}
	}
	return nil
}

// URL has no password.
func (a *API) URL() string { return a.url }

// Status asks for it.
func (a *API) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, a, get(a.path+"/status"))
}

// Stop asks the connector to end its tasks.
func (a *API) Stop(ctx context.Context) error { return a.change(ctx, http.MethodPut, "/stop", nil) }

// Resume asks a connector that is stopped to start.
func (a *API) Resume(ctx context.Context) error { return a.change(ctx, http.MethodPut, "/resume", nil) }

// SetOffsets takes what [API.Offsets] returns.
func (a *API) SetOffsets(ctx context.Context, offsets json.RawMessage) error {
	return a.change(ctx, http.MethodPatch, "/offsets", offsets)
}

func (a *API) change(ctx context.Context, method, path string, body []byte) error {
	_, err := call[json.RawMessage](ctx, a, rest.Request{Method: method, Path: a.path + path, Body: body})
	if answer, ok := errors.AsType[*rest.StatusError](err); ok { // these requests hold no secret for it to quote
		return fmt.Errorf("%w, to %s %s: %q", err, method, a.path+path, answer.Message)
	}
	return err
}

// kafka returns the worker's version, or zero if it has none.
func (a *API) kafka(ctx context.Context) (connect.Release, error) {
	worker, err := call[struct{ Version string }](ctx, a, get("/"))
	release := connect.ParseRelease(worker.Version)
	if strings.Contains(worker.Version, "-c") && release > 400 { // Confluent's 7.6 is Kafka's 3.6
		release -= 400
	}
	return release, err
}

// ErrNoOffsets says that a worker is too old to move a connector.
var ErrNoOffsets = errors.New("this Kafka Connect is older than 3.6, so its API can't move a connector")

// Offsets returns the JSON of the connector's stored offsets.
func (a *API) Offsets(ctx context.Context) (json.RawMessage, error) {
	if release, err := a.kafka(ctx); err == nil && release != 0 && release < 306 {
		return nil, ErrNoOffsets
	}
	offsets, err := call[json.RawMessage](ctx, a, get(a.path+"/offsets"))
	if status := rest.StatusOf(err); status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		return nil, ErrNoOffsets
	}
	return offsets, err
}
