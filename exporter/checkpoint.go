package exporter

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A Checkpoint is how far a pipeline has published.
type Checkpoint struct {
	Pipeline string `json:"pipeline"`
	// Position is nil if the pipeline has published nothing.
	Position  *Position `json:"position"`
	GTIDs     string    `json:"gtids"`
	EventTime time.Time `json:"event_time,omitzero"`
	// Parts is how many records of the transaction at Position are published.
	Parts     int        `json:"parts,omitempty"`
	Undecided []Position `json:"undecided_xa,omitempty"`
	// FirstNeeded is the oldest file that a resumed run reads.
	FirstNeeded string            `json:"first_needed_file,omitempty"`
	Settings    map[string]string `json:"settings,omitempty"`
	// HandBack is set in the debezium format.
	HandBack *HandBack `json:"hand_back,omitempty"`
	// WholeHistory takes the place of its History for a history topic that is empty. It is set if the replay was not given the history.
	WholeHistory []json.RawMessage `json:"whole_history,omitempty"`

	Generation int64     `json:"generation"` // how many times an instance has claimed the pipeline
	Written    time.Time `json:"written,omitzero"`
}

// ReadCheckpoint returns the pipeline's checkpoint, and disturbs no running instance.
func ReadCheckpoint(ctx context.Context, options Options) (Checkpoint, error) {
	r := newReplay(options)
	if err := r.require(ctx, config.NeedPipeline); err != nil {
		return Checkpoint{}, err
	}
	client := r.checkpointClient(10 * time.Second)
	defer client.Close()
	stored, err := client.Load(ctx)
	if err != nil {
		if KindOf(err) == Other && ctx.Err() == nil {
			err = fmt.Errorf("%w. Check kafka.brokers, and that the cluster is up", err)
		}
		return Checkpoint{}, err
	}
	s, err := checkpoint.Decode(stored.State)
	if err == nil && takeover.Applies(s.Job) {
		s, err = sink.LoadState(ctx, client, &stored)
	}
	shown := Checkpoint{
		Pipeline: r.config.Pipeline(), GTIDs: s.All.String(), EventTime: s.EventTime(), Undecided: s.UndecidedPositions(),
		Settings: s.Job, Generation: stored.Generation, Written: stored.Written.UTC(), HandBack: r.shownHandBack(ctx, s),
	}
	if s.HasBegun() {
		shown.Position, shown.FirstNeeded = new(s.Shown()), s.FirstNeeded()
	}
	if shown.HandBack != nil && shown.HandBack.Offsets != nil && s.Recorded == nil {
		shown.WholeHistory = takeover.WholeHistory(&s)
	}
	if s.Partial != nil {
		shown.Parts = s.Partial.Parts
	}
	return shown, err
}
