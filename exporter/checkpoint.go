package exporter

import (
	"context"
	"encoding/json"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/repair"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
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
	s, err := setup.New(ctx, options.inner(), config.NeedPipeline)
	if err != nil {
		return Checkpoint{}, err
	}
	client := s.CheckpointClient(10 * time.Second)
	defer client.Close()
	stored, err := client.Load(ctx)
	if err != nil {
		return Checkpoint{}, failure.Unreachable(client, err)
	}
	state, err := checkpoint.Decode(stored.State)
	if err == nil && takeover.Applies(state.Job) {
		state, err = sink.LoadState(ctx, client, &stored)
	}
	shown := Checkpoint{
		Pipeline: s.Config.Pipeline(), GTIDs: state.All.String(), EventTime: state.EventTime(), Undecided: state.Undecided.Positions(),
		Settings: state.Job, Generation: stored.Generation, Written: stored.Written.UTC(), HandBack: (*HandBack)(repair.ShownHandBack(ctx, s, state)),
	}
	if state.HasBegun() {
		shown.Position, shown.FirstNeeded = new(state.Shown()), state.FirstNeeded()
	}
	if shown.HandBack != nil && shown.HandBack.Offsets != nil && state.Recorded == nil {
		shown.WholeHistory = takeover.WholeHistory(&state)
	}
	if state.Partial != nil {
		shown.Parts = state.Partial.Parts
	}
	return shown, err
}

// ResetOptions say what [Reset] does. The zero value clears the checkpoint.
type ResetOptions struct {
	// To moves the checkpoint to FILE:OFFSET, and rebuilds its state from the archive.
	To string
	// Schema, without To, replaces the definitions of the tables in source.schema, and keeps the position.
	Schema bool
	// Filter makes the filter of the settings the pipeline's, from the checkpoint on.
	Filter bool
}

// Reset changes the pipeline's checkpoint, and fences a running instance. Records stay in their topic.
func Reset(ctx context.Context, options Options, how ResetOptions) error {
	needs := config.NeedPipeline
	if how.To != "" {
		needs |= config.NeedPaths
	} else if !how.Schema {
		options.Config.Source.Paths = nil
	}
	s, r, err := options.open(ctx, needs)
	if err != nil {
		return err
	}
	client := s.CheckpointClient(0)
	defer client.Close()
	return r.Reset(ctx, client, replay.ResetOptions(how))
}
