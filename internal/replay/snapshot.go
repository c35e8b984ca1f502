package replay

import (
	"cmp"
	"context"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/source/snapshot"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func (r *Replay) openDump(ctx context.Context) (err error) {
	if r.dump == nil {
		r.dump, err = snapshot.Open(ctx, snapshot.Options{
			Settings: r.Config.Source, Schema: r.Log.DumpOptions(), Filter: r.Log.Filter, Store: r.Log.Store, Logger: r.Log.Logger, Notices: r.Log.Notices,
			NeedsWholeRows: r.Config.Output.HasRowRecords(), Shows: r.Shows,
		})
	}
	return err
}

// withDump returns a state that has the job's dump, and the place in the log where that was taken. A finished dump is not needed.
func (r *Replay) withDump(ctx context.Context, from checkpoint.State, bounds binlog.Bounds) (_ checkpoint.State, err error) {
	isFirst, files := from.Snapshot == nil, r.Log.Files.Files
	if isFirst || from.Snapshot.IsUnfinished() {
		err = r.openDump(ctx)
	}
	if err == nil && isFirst && r.survey == nil {
		r.survey, err = r.dump.Survey(ctx)
	}
	if err != nil {
		return from, err
	} else if isFirst {
		return r.beforeDump(ctx, bounds)
	}
	if from.IsInLog() || len(files) == 0 {
		return from, nil
	}
	found, err := r.Log.SeekDump(ctx, from.Snapshot, bounds)
	return from.InLogAt(&found, files[0].Name), err
}

func (r *Replay) beforeDump(ctx context.Context, bounds binlog.Bounds) (s checkpoint.State, err error) {
	start, files := r.survey.Start, r.Log.Files.Files
	var found checkpoint.State
	if len(files) > 0 {
		found, err = r.Log.SeekDump(ctx, &start, bounds)
		if start.Origin.File == "" || r.Config.Source.Start != (config.Start{}) {
			start.Origin = found.Position()
		}
		start.Seconds = cmp.Or(found.CommitMicros/1e6, r.Log.OpenedAt(ctx, &found).Unix())
	}
	if r.Config.Source.Start != (config.Start{}) {
		start.GTIDs = found.All.Clone()
	}
	var definitions *schema.Catalog
	if err == nil && len(r.Config.Source.Schema) > 0 {
		definitions, err = r.Predecessor.Tables(ctx, found)
	}
	if err == nil {
		definitions, err = r.dump.Plan(r.survey, definitions)
	}
	var history []checkpoint.DDL
	if r.Predecessor.Annotator(&checkpoint.State{Job: r.Job}) != nil {
		history = r.survey.DDL
	}
	s = s.AsStart(r.Job, r.Config, "").WithDump(start, definitions, history)
	if len(files) > 0 {
		s = s.InLogAt(&found, files[0].Name)
	}
	return s, err
}

// OpenSource opens the source after a state. The caller closes its log.
func (r *Replay) OpenSource(ctx context.Context, from *checkpoint.State, how binlog.ReadOptions) (source.Source, *binlog.Reader, error) {
	if from.Snapshot != nil {
		r.Log.CountToo(from.Snapshot.Bytes)
	}
	if !from.Snapshot.IsUnfinished() {
		log, err := r.Log.Resume(ctx, from, how)
		return log, log, err
	}
	log, err := r.Log.Resume(ctx, new(from.WithoutPartial()), how)
	if err != nil {
		return nil, nil, err
	}
	both, err := r.dump.NewReader(ctx, log)
	if err != nil {
		log.Close()
	}
	return both, log, err
}

func (r *Replay) topicsOfDump(f format.Format, isFirst bool) (map[string]bool, error) {
	topics := map[string]bool{}
	for i := 0; isFirst && r.survey != nil && i < len(r.survey.Tables); i++ {
		topic, err := r.TopicOf(f, r.survey.Tables[i])
		if err != nil {
			return nil, err
		} else if topic != "" {
			topics[topic] = true
		}
	}
	return topics, nil
}

// TopicOf returns where a table's rows go, or "" if that depends on the row.
func (r *Replay) TopicOf(f format.Format, described *parser.TableMap) (string, error) {
	rules, err := r.Log.Filter.Columns(described)
	if err != nil {
		return "", err
	}
	table, err := format.NewPlanner(f).Plan(described, rules)
	if err != nil {
		return "", err
	}
	return table.FinalTopic, nil
}
