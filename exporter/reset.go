package exporter

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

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
	r := newFiniteReplay(options)
	if err := r.open(ctx, needs); err != nil {
		return err
	}
	client := kafka.New(r.kafkaOptions())
	defer client.Close()
	job := &resetter{replay: r, client: client, how: how}
	// A trial finds a wrong position or a wrong file before the running instance is fenced.
	if how != (ResetOptions{}) {
		checkpoint, err := client.Load(ctx)
		if err == nil {
			_, err = job.plan(ctx, &checkpoint)
		}
		if err != nil {
			return err
		}
	}
	return client.Own(ctx, job)
}

type resetter struct {
	*replay
	client *kafka.Client
	how    ResetOptions

	planned    *state
	plannedFor string // the stored state
}

func (*resetter) Accept(*kafka.Checkpoint) error { return nil }

func (r *resetter) Work(ctx context.Context, producer *kafka.Producer, checkpoint *kafka.Checkpoint) error {
	changed := checkpoint.DetachAll()
	if r.how == (ResetOptions{}) {
		producer.Forget()
		return producer.Commit(ctx, nil, changed)
	}
	wanted, err := r.plan(ctx, checkpoint)
	if err != nil {
		return err
	}
	if r.how.To != "" {
		producer.Forget()
	}
	chunks, chunksErr := wanted.attachmentsSince(new(state))
	stored, err := json.Marshal(wanted)
	if err := errors.Join(chunksErr, err); err != nil {
		return err
	}
	maps.Copy(changed, chunks)
	return producer.Commit(ctx, stored, changed)
}

func (r *resetter) plan(ctx context.Context, checkpoint *kafka.Checkpoint) (*state, error) {
	if r.planned != nil && (r.how.To != "" || r.plannedFor == string(checkpoint.State)) {
		return r.planned, nil
	}
	s, err := loadState(ctx, r.client, checkpoint)
	switch {
	case r.how.To != "" && (err == nil || KindOf(err) == Settings):
		s, err = r.moved(ctx, s, err == nil)
	case err == nil && r.how.Schema:
		s, err = r.repaired(ctx, s)
	}
	if err == nil && r.how.Filter {
		err = r.adoptFilter(&s)
	}
	if err != nil {
		return nil, err
	}
	r.planned, r.plannedFor = &s, string(checkpoint.State)
	return r.planned, nil
}

func (r *resetter) adoptFilter(s *state) error {
	changed := s.Job.with("filter.", r.job)
	switch {
	case !s.hasBegun():
		return config.Errorf("pipeline %q has no checkpoint, so run takes any filter", r.Config.Pipeline())
	case !r.keepsCounts(s):
		return filterIsFixed(s)
	}
	r.Logger.Info("changing the filter", "at", s.position().String(), "changes", changed.differences(s.Job))
	matched := func(pattern string) bool {
		return slices.Contains(s.Job.patterns("filter.include"), pattern) && !slices.Contains(s.Unmatched, pattern)
	}
	s.Job, s.Unmatched = changed, slices.DeleteFunc(slices.Clone(r.Config.Filter.Include), matched)
	return nil
}

func (r *resetter) repaired(ctx context.Context, s state) (state, error) {
	if !s.hasBegun() {
		return s, config.Errorf("pipeline %q has no checkpoint to repair: give --schema to run itself", r.Config.Pipeline())
	}
	if len(r.archive.Files) == 0 {
		r.Logger.Warn("the schema is taken as of the checkpoint; if it is newer, give the archive too, so that it can be taken back", "at", s.position().String())
	}
	replacements, err := r.readSchema(ctx, s)
	if err != nil {
		return s, err
	}
	s.redefine(replacements)
	r.Logger.Info("replacing definitions", "tables", len(replacements.Tables()), "at", s.position().String())
	return s, nil
}

// moved reads on from the checkpoint if it can, which needs no earlier files, and else from the archive's start.
func (r *resetter) moved(ctx context.Context, old state, isWhole bool) (s state, err error) {
	if err := r.placeOffset(); err != nil {
		return s, err
	}
	b := bounds{files: r.archive}
	if b.stop.position, err = r.resolve("--to", r.how.To); err != nil {
		return s, err
	}
	if old.Job == nil {
		if err := r.Config.Require(config.NeedTopic); err != nil {
			return s, err
		}
		old.Job, old.Unmatched = r.job, r.Config.Filter.Include
	}
	if s = old; !isWhole || !old.hasBegun() || r.how.Schema || !b.reaches(b.stop.position, old.position()) {
		if old.hasBegun() && len(r.Config.Source.Schema) == 0 && len(old.Schema) > 0 {
			return s, config.Errorf("going back rebuilds the table definitions from the archive's start: give --schema as the first run had it, %q", old.Schema)
		}
		s = state{}
		if err := r.startState(ctx, &s); err != nil {
			return s, err
		}
		if s.hasBegun() && !b.reaches(b.stop.position, s.position()) {
			return s, config.Errorf("--to is before source.start.debezium_offset, at %s", s.position())
		}
		s.crossed, s.Recorded, s.Executed = old.crossed.before(&b, b.stop.position), old.Recorded, old.Executed
	}
	s, err = r.skim(ctx, s, course{bounds: b, survives: func(fault error) bool {
		at := positionOf(fault)
		past := r.archive.Compare(at.File, b.stop.position.File) < 0 && r.archive.Index(b.stop.position.File) >= 0
		if past {
			r.Logger.Warn("going past what can't be read; DDL in it would leave table definitions out of date", "fault", errors.Unwrap(fault).Error(), "at", at.String())
		}
		return past
	}}, nil)
	if err == nil && r.archive.Index(b.stop.position.File) < 0 {
		err = config.Errorf("--to names %s, which is not in the archive", b.stop.position.File)
	}
	s.Job, s.Started, s.Overlap, s.Ended, s.Unmatched, s.Omitted = old.Job, true, nil, "", old.Unmatched, old.Omitted
	if old.Job.isDebezium() && old.hasBegun() && !b.reaches(old.position(), s.position()) {
		s.Omitted.addReason(reasonReset)
	}
	return s, err
}
