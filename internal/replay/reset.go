package replay

import (
	"cmp"
	"context"
	"maps"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
)

// ResetOptions are as the exporter's. The zero value clears the checkpoint.
type ResetOptions struct {
	To             string
	Schema, Filter bool
}

// Reset changes the pipeline's checkpoint, and fences a running instance.
func (r *Replay) Reset(ctx context.Context, client *kafka.Client, how ResetOptions) error {
	job := &resetter{replay: r, client: client, how: how}
	// A trial finds a wrong position or a wrong file before the running instance is fenced.
	if how != (ResetOptions{}) {
		stored, err := client.Load(ctx)
		if err == nil {
			_, err = job.plan(ctx, &stored)
		}
		if err != nil {
			return err
		}
	}
	return client.Own(ctx, job)
}

// Clearing returns the job that clears a checkpoint.
func Clearing() kafka.Job { return new(resetter) }

type resetter struct {
	replay *Replay
	client *kafka.Client
	how    ResetOptions

	planned    *checkpoint.State
	plannedFor string // the stored state
}

func (*resetter) Accept(*kafka.Checkpoint) error { return nil }

func (j *resetter) Work(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint) error {
	changed := stored.DetachAll()
	if j.how == (ResetOptions{}) {
		producer.Forget()
		return producer.Commit(ctx, nil, changed)
	}
	wanted, err := j.plan(ctx, stored)
	if err != nil {
		return err
	}
	if j.how.To != "" {
		producer.Forget()
	}
	state, chunks, err := wanted.Encode(new(checkpoint.State))
	if err != nil {
		return err
	}
	maps.Copy(changed, chunks)
	return producer.Commit(ctx, state, changed)
}

func (j *resetter) plan(ctx context.Context, stored *kafka.Checkpoint) (*checkpoint.State, error) {
	if j.planned != nil && (j.how.To != "" || j.plannedFor == string(stored.State)) {
		return j.planned, nil
	}
	s, err := sink.LoadState(ctx, j.client, stored)
	if err == nil {
		err = j.replay.Log.Files.Adopt(ctx, &s.After, &s.History)
	}
	switch {
	case j.how.To != "" && (err == nil || failure.KindOf(err) == failure.Settings):
		s, err = j.replay.moved(ctx, s, j.how.To, err != nil || j.how.Schema)
	case err == nil && j.how.Schema:
		s, err = j.replay.redefined(ctx, s)
	}
	if err == nil && j.how.Filter {
		s, err = j.replay.refiltered(s)
	}
	if err != nil {
		return nil, err
	}
	j.planned, j.plannedFor = &s, string(stored.State)
	return j.planned, nil
}

func (r *Replay) refiltered(old checkpoint.State) (checkpoint.State, error) {
	if !old.HasBegun() {
		return old, config.Errorf("pipeline %q has no checkpoint, so run takes any filter", r.Config.Pipeline())
	}
	s, err := old.Refiltered(r.Job, r.Log.Filter.Selects)
	if err == nil {
		r.Log.Logger.Info("changing the filter", "at", s.Position().String(), "changes", s.Job.Differences(old.Job))
	}
	return s, err
}

func (r *Replay) redefined(ctx context.Context, s checkpoint.State) (checkpoint.State, error) {
	if !s.HasBegun() {
		return s, config.Errorf("pipeline %q has no checkpoint to repair: give --schema to run itself", r.Config.Pipeline())
	}
	logger := r.Log.Logger.With("at", s.Position().String())
	if len(r.Log.Files.Files) == 0 {
		logger.Warn("the schema is taken as of the checkpoint; if it is newer, give the archive too, so that it can be taken back")
	}
	replacements, err := r.Predecessor.Tables(ctx, s)
	if err != nil {
		return s, err
	}
	logger.Info("replacing definitions", "tables", len(replacements.Tables()))
	return s.Redefined(replacements), nil
}

// moved reads on from the checkpoint if it can, which needs no earlier files, and else from the archive's start.
func (r *Replay) moved(ctx context.Context, old checkpoint.State, to string, rebuilds bool) (checkpoint.State, error) {
	target, err := r.Log.Resolve("--to", to)
	if old.Job == nil {
		err, old = cmp.Or(err, r.Config.Require(config.NeedTopic)), old.AsStart(r.Job, r.Config, "")
	}
	if err := cmp.Or(r.Predecessor.Place(), err); err != nil {
		return old, err
	}
	if old.Snapshot != nil && (rebuilds || old.Snapshot.IsUnfinished() || !old.IsInLog() || !r.Log.Reaches(target, old.Position())) {
		return old, config.Errorf("this pipeline began with a dump, so --to can only move it forward in the log after that. " +
			"To start over, delete the topics and run `binlog2kafka reset`")
	}
	s := old
	if rebuilds || !old.HasBegun() || !r.Log.Reaches(target, old.Position()) {
		if old.HasBegun() && len(r.Config.Source.Schema) == 0 && len(old.Schema) > 0 {
			return s, config.Errorf("going back rebuilds the table definitions from the archive's start: "+
				"give --schema as the first run had it, %q", old.Schema)
		}
		s, err = r.firstState(ctx)
		if err == nil && s.HasBegun() && !r.Log.Reaches(target, s.Position()) {
			err = config.Errorf("--to is before source.start.debezium_offset, at %s", s.Position())
		}
		s = s.Rewound(&old, func(ddl checkpoint.DDL) bool { return r.Log.Reaches(ddl.Position, target) })
	}
	if err == nil {
		s, err = r.Log.SkimTo(ctx, s, target, r.Predecessor.Annotator(&s))
	}
	return s.InPlaceOf(&old, old.HasBegun() && !r.Log.Reaches(old.Position(), s.Position())), err
}
