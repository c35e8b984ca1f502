package repair

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
)

// HandBackAt returns nil outside the debezium format. With the connector's own settings it allows for a history that has expired.
func HandBackAt(ctx context.Context, with *setup.Setup, s *checkpoint.State) *takeover.HandBack {
	back := takeover.HandBackAt(s)
	if back == nil || back.Offsets == nil || s.Recorded != nil || s.Snapshot != nil {
		return back
	}
	connector := targetOf(with)
	defer connector.Cluster.Close()
	switch isEmpty := connector.Connector != nil && connector.HasNoHistory(ctx); {
	case isEmpty && len(s.Schema) == 0:
		back.History = []json.RawMessage{}
		back.Cautions = cautionOfHistory(back.Cautions, "the schema history is empty, and the replay had no dump as --schema "+
			"to write it from. Before you resume the connector, set its snapshot.mode to recovery (before 2.7, schema_only_recovery). "+
			"That is right only if no table was altered after this offset")
	case isEmpty:
		back.History = takeover.WholeHistory(s)
		back.Cautions = cautionOfHistory(back.Cautions, historyExpired)
	case s.Job["source.start.debezium_offset"] != "":
		back.Cautions = append(back.Cautions, "if the history topic has expired or is lost, the connector needs every table: "+
			"append the whole_history of `binlog2kafka status --output json` in place of any other records")
	}
	return back
}

// cautionOfHistory adds one in place of that for a history that nobody has seen.
func cautionOfHistory(cautions []string, caution string) []string {
	return append(slices.DeleteFunc(cautions, func(c string) bool { return c == takeover.HistoryNotGiven }), caution)
}

const historyExpired = "the schema history is lost or lacks tables, so it gets records that define every table. " +
	"Set retention.ms and retention.bytes of its topic to -1, or they will expire too"

// targetOf has a connector only if the settings name one. The caller closes its cluster.
func targetOf(s *setup.Setup) target.Target {
	return target.Target{Connector: s.Connector, Prefix: s.Config.Kafka.Topic, Cluster: s.ReadOnlyClient()}
}

// ShownHandBack also asks a connector that has an API whether it has been moved.
func ShownHandBack(ctx context.Context, with *setup.Setup, s checkpoint.State) *takeover.HandBack {
	connector := targetOf(with)
	defer connector.Cluster.Close()
	if connector.Connector != nil && connector.Connector.API != nil {
		if now, err := connector.ReadOffset(ctx); err == nil && now.Offset.IsHandedBack(&s) { // one with no offset is yet to get it
			s.Ended = checkpoint.HandedBack
		}
	}
	return HandBackAt(ctx, with, &s)
}

// A handedBack is the job of noting in the checkpoint that the connector has been moved.
type handedBack struct{ client *kafka.Client }

func (handedBack) Accept(*kafka.Checkpoint) error { return nil }

func (j handedBack) Work(ctx context.Context, producer *kafka.Producer, stored *kafka.Checkpoint) error {
	s, err := sink.LoadState(ctx, j.client, stored)
	if err != nil {
		return err
	}
	s.Ended = checkpoint.HandedBack
	state, chunks, err := s.Encode(&s)
	if err != nil {
		return err
	}
	return producer.Commit(ctx, state, chunks)
}
