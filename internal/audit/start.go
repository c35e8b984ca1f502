package audit

import (
	"context"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A start is where a check begins to read the log, and what a connector's history says of the stretch after that.
type start struct {
	state     checkpoint.State
	beginning *takeover.Position // the same, as a connector would have it
	isFirst   bool               // it is not after an earlier check
	// hasBegun is true if the writer is known to have met all from there on, or from its birth.
	hasBegun  bool
	snapshots []takeover.Snapshot
	// birth is the first of those, for as long as the topics have nothing older.
	birth *takeover.Snapshot
}

// clone returns one that a reading may change.
func (s start) clone() start {
	s.state.History = s.state.Clone()
	return s
}

// A historyCache spares reading a topic again that has not grown.
type historyCache struct {
	takeover.History
	end int64

	snapshots []takeover.Snapshot
	begins    *takeover.Position
	isRead    bool
}

func (a *Audit) readHistory(ctx context.Context) (err error) {
	h, end := &a.history, int64(0)
	if c := a.target.Connector; c != nil && c.HistoryTopic != "" {
		topic, err := a.cluster.Describe(ctx, c.HistoryTopic)
		if topic != nil {
			_, end, err = a.cluster.Extent(ctx, kafka.Partition{Topic: topic.Name})
		}
		if err != nil {
			return err
		}
	}
	if h.isRead && end == h.end {
		return nil
	} else if h.History = (takeover.History{}); end > 0 {
		if h.History, err = a.target.History(ctx); err != nil {
			return err
		}
	}
	a.takeover.History = h.History
	h.snapshots, h.begins, err = a.takeover.Snapshots(ctx)
	h.end, h.isRead = end, err == nil
	return err
}

// findStart takes nil for the archive's beginning.
func (a *Audit) findStart(ctx context.Context, after *checkpoint.State) (s start, err error) {
	log := a.replay.Log
	if err := a.readHistory(ctx); err != nil {
		return s, err
	}
	if s.isFirst = after == nil; s.isFirst {
		s.state, err = a.firstState(ctx)
	} else {
		s.state = *after
		s.state.History = after.Clone()
		err = log.Files.Adopt(ctx, &s.state.After, &s.state.History)
	}
	if err != nil {
		return s, err
	}
	beginning, begins := takeover.Beginning(ctx, log, &s.state), a.history.begins
	s.beginning = beginning
	s.snapshots = slices.DeleteFunc(slices.Clone(a.history.snapshots), func(taken takeover.Snapshot) bool { return !taken.Reaches(beginning) })
	s.hasBegun = !s.isFirst || a.Config.Source.Start != config.Start{} || begins != nil && !begins.Reaches(beginning)
	if !s.hasBegun && len(s.snapshots) > 0 && s.snapshots[0].IsFirst && s.snapshots[0].Position == *begins {
		s.birth, s.hasBegun = &s.snapshots[0], true
	}
	return s, nil
}

// firstState takes the definitions of the files that are given before those of a history that is newer than the log, or has expired in part.
// The dump serves where there are no others.
func (a *Audit) firstState(ctx context.Context) (s checkpoint.State, err error) {
	log, h := a.replay.Log, &a.history
	isWhole := h.IsWhole()
	if dump := a.Config.Source.Snapshot; dump != "" && len(a.Config.Source.Schema) == 0 && !isWhole {
		log.Settings.Schema = []string{dump}
		defer func() { log.Settings.Schema = nil }()
	}
	if len(log.Settings.Schema) > 0 && (!isWhole || h.Records[0].Position.Reaches(takeover.Beginning(ctx, log, &s))) {
		a.takeover.History = takeover.History{}
		defer func() { a.takeover.History = h.History }()
	}
	if s, a.bounds, err = a.replay.Begin(ctx, s, false); err == nil && a.Config.Source.Snapshot != "" && a.dump == nil {
		a.dump, err = a.openDump(ctx)
	}
	return s, err
}
