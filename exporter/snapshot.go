package exporter

import (
	"cmp"
	"context"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/source/snapshot"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A reading is an open source: the log, perhaps with a dump before it.
type reading struct {
	source.Source
	log *binlog.Reader
}

func (r reading) Close() { r.log.Close() }

func (r *replay) openDump(ctx context.Context) (err error) {
	if r.dump == nil {
		r.dump, err = snapshot.Open(ctx, snapshot.Options{
			Settings: r.config.Source, Schema: r.log.DumpOptions(), Filter: r.log.Filter, Store: r.options.store, Logger: r.logger, Notices: r.notices,
			NeedsWholeRows: r.config.Output.HasRowRecords(), Shows: r.shaping().Columns.Keeps,
		})
	}
	return err
}

// withDump returns a state that has the job's dump, and the place in the log where that was taken. A finished dump is not needed.
func (r *replay) withDump(ctx context.Context, from checkpoint.State) (_ checkpoint.State, err error) {
	isFirst, files := from.Snapshot == nil, r.log.Files.Files
	if isFirst || from.Snapshot.IsUnfinished() {
		err = r.openDump(ctx)
	}
	if err == nil && isFirst && r.survey == nil {
		r.survey, err = r.dump.Survey(ctx)
	}
	if err != nil {
		return from, err
	} else if isFirst {
		return r.beforeDump(ctx)
	}
	r.survey = nil
	if from.IsInLog() || len(files) == 0 {
		return from, nil
	}
	found, err := r.log.SeekDump(ctx, from.Snapshot, r.bounds)
	return from.InLogAt(&found, files[0].Name), err
}

func (r *replay) beforeDump(ctx context.Context) (s checkpoint.State, err error) {
	start, files := r.survey.Start, r.log.Files.Files
	var found checkpoint.State
	if len(files) > 0 {
		found, err = r.log.SeekDump(ctx, &start, r.bounds)
		if start.Origin.File == "" || r.config.Source.Start != (config.Start{}) {
			start.Origin = found.Position()
		}
		start.Seconds = cmp.Or(found.CommitMicros/1e6, r.log.OpenedAt(ctx, &found).Unix())
	}
	if r.config.Source.Start != (config.Start{}) {
		start.GTIDs = found.All.Clone()
	}
	var definitions *schema.Catalog
	if err == nil && len(r.config.Source.Schema) > 0 {
		definitions, err = takeover.Tables(ctx, r.log, found)
	}
	if err == nil {
		definitions, err = r.dump.Plan(r.survey, definitions)
	}
	var history []checkpoint.DDL
	if takeover.Applies(r.job) {
		history = r.survey.DDL
	}
	s = s.AsStart(r.job, r.config, "").WithDump(start, definitions, history)
	if len(files) > 0 {
		s = s.InLogAt(&found, files[0].Name)
	}
	return s, err
}

// openSource opens the source after a state.
func (r *replay) openSource(ctx context.Context, from *checkpoint.State, how binlog.ReadOptions) (reading, error) {
	how.Bounds = how.Bounds.AfterDump(from)
	if from.Snapshot != nil {
		r.log.CountToo(from.Snapshot.Bytes)
	}
	if !from.Snapshot.IsUnfinished() {
		log, err := r.log.Resume(ctx, from, how)
		return reading{log, log}, err
	}
	log, err := r.log.Resume(ctx, new(from.WithoutPartial()), how)
	if err != nil {
		return reading{}, err
	}
	both, err := r.dump.NewReader(ctx, log)
	if err != nil {
		log.Close()
	}
	return reading{both, log}, err
}

// checkEmpty keeps a dump's rows out of topics that a connector has written to, where they would pass for the latest.
func (r *replay) checkEmpty(ctx context.Context, client *kafka.Client, f format.Format) error {
	if r.survey == nil || r.config.Output.Debezium.TopicCheck == "off" {
		return nil
	}
	wanted, err := r.topicsOfDump(f)
	if err != nil {
		return err
	}
	topics, err := client.ListTopics(ctx, func(name string) bool { return wanted[name] })
	for i := 0; i < len(topics) && err == nil; i++ {
		err = takeover.CheckEmpty(ctx, client, topics[i])
	}
	return err
}

// topicsOfDump returns those that are known beforehand, and none once the pipeline has begun.
func (r *replay) topicsOfDump(f format.Format) (map[string]bool, error) {
	topics := map[string]bool{}
	for i := 0; r.survey != nil && i < len(r.survey.Tables); i++ {
		rules, err := r.log.Filter.Columns(r.survey.Tables[i])
		if err != nil {
			return nil, err
		}
		table, err := format.NewTable(f, r.survey.Tables[i], rules)
		if err != nil {
			return nil, err
		} else if table.FinalTopic != "" {
			topics[table.FinalTopic] = true
		}
	}
	return topics, nil
}
