package target

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	pollEvery = 200 * time.Millisecond
	// patience is long because a connector reads its whole history before it runs.
	patience = 10 * time.Minute
	// proof is how long a connector must run. The server refuses its position only after Connect has called it running.
	proof = 5 * time.Second
)

// State returns a word for the connector's, or "" if it has no API.
func (t *Target) State(ctx context.Context) (string, error) {
	if t.Connector.API == nil {
		return "", nil
	}
	status, err := t.Connector.API.Status(ctx)
	if status.Failure() != nil {
		return "failed", err
	}
	return strings.ToLower(status.Connector.State), err
}

func (t *Target) await(ctx context.Context, what string, holds func(*connector.Status) (bool, error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		status, err := t.Connector.API.Status(ctx)
		if err != nil {
			return err
		}
		if isDone, err := holds(&status); isDone || err != nil {
			return err
		}
		if err := clock.Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
	return fmt.Errorf("the connector is not %s after %s. See `curl %s/status`, and the worker's log", what, patience, t.Connector.API.URL())
}

// HasLostItsPlace reports whether the connector has failed since its server has purged its offset.
func (t *Target) HasLostItsPlace(ctx context.Context) bool {
	status, err := t.Connector.API.Status(ctx)
	return err == nil && status.Failure() != nil && lostItsPlace.MatchString(status.Failure().Trace)
}

// Stop returns once the connector has no task. One that has no API is the user's to stop.
func (t *Target) Stop(ctx context.Context) error {
	if t.Connector.API == nil {
		return nil
	}
	if err := t.Connector.API.Stop(ctx); err != nil {
		return err
	}
	return t.await(ctx, "stopped", func(s *connector.Status) (bool, error) { return s.IsStopped(), nil })
}

// Resume returns once the connector has stored a later offset, which it reports, or has kept running for a while.
func (t *Target) Resume(ctx context.Context) (hasMoved bool, err error) {
	api := t.Connector.API
	before, err := t.readAnyOffset(ctx)
	if err != nil {
		return false, err
	}
	status, err := api.Status(ctx)
	if err == nil && status.Failure() != nil { // resuming leaves a failed task as it is
		err = t.Stop(ctx)
	}
	if err == nil {
		err = api.Resume(ctx)
	}
	if err != nil {
		return false, err
	}
	since := time.Now()
	err = t.await(ctx, "running", func(s *connector.Status) (bool, error) {
		if failure := s.Failure(); failure != nil {
			return false, t.explain(failure.Trace, before)
		}
		if !s.IsRunning() {
			since = time.Now()
			return false, nil
		}
		now, err := t.readAnyOffset(ctx)
		hasMoved = err == nil && !now.Offset.IsInSnapshot() && now.Offset.Position != before.Offset.Position
		return hasMoved || time.Since(since) > proof, err
	})
	return hasMoved, err
}

// readAnyOffset also takes one inside a snapshot. A connector may store that again when it is resumed.
func (t *Target) readAnyOffset(ctx context.Context) (*Saved, error) {
	s, err := t.ReadOffset(ctx)
	if errors.Is(err, takeover.ErrInSnapshot) {
		return s, nil
	}
	return s, err
}

var (
	lostItsPlace = regexp.MustCompile(`no longer available|Could not find first log file|purged (required )?binary logs`)
	exception    = regexp.MustCompile(`(?m)^(?:Caused by: )?((?:\w+\.)+\w+)`)

	errStillPurged = &parser.Fault{
		Problem: "the archive doesn't reach the server's oldest binlog",
		Remedy:  "Add the later files, and run the same command again",
	}
)

// explain quotes no message of the trace, since those can hold rows.
func (t *Target) explain(trace string, at *Saved) error {
	if lostItsPlace.MatchString(trace) {
		return errStillPurged.With("the connector has failed at %s, which the server has purged too", at.Offset)
	}
	cause := "an error"
	for _, found := range exception.FindAllStringSubmatch(trace, -1) {
		cause = found[1]
	}
	return fmt.Errorf("the connector has failed with %s. See `curl %s/status`", cause, t.Connector.API.URL())
}
