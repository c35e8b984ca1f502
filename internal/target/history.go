package target

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// History returns no records for one that is lost, or is kept outside these brokers.
func (t *Target) History(ctx context.Context) (h takeover.History, err error) {
	if h.Name = "topic " + t.Connector.HistoryTopic; t.Connector.HistoryTopic == "" {
		return h, nil
	}
	err = t.readWithNotes(ctx, func(record *takeover.HistoryRecord) error {
		if record.Line = len(h.Records) + 1; !record.IsNote() {
			h.Records = append(h.Records, *record)
		} else if record.Dump.Reaches(&h.Mended) {
			h.Mended = record.Dump
		}
		return nil
	})
	return h, err
}

// NoteDump has the history say that ghosts are deleted by one. Once compaction has taken their tombstones, nothing else tells them from rows that were never sent.
func (t *Target) NoteDump(ctx context.Context, dump *checkpoint.State) error {
	h, err := t.History(ctx)
	if err != nil || h.Mended == takeover.PositionAfter(dump) {
		return err
	}
	return t.appendToHistory(ctx, takeover.DumpNote(t.Prefix, dump))
}

func (t *Target) readHistory(ctx context.Context, visit func(*takeover.HistoryRecord) error) error {
	return t.readWithNotes(ctx, func(record *takeover.HistoryRecord) error {
		if record.IsNote() {
			return nil
		}
		return visit(record)
	})
}

func (t *Target) readWithNotes(ctx context.Context, visit func(*takeover.HistoryRecord) error) error {
	topic := t.Connector.HistoryTopic
	_, err := t.Cluster.ReadAll(ctx, topic, func(in kafka.Partition, r *kafka.Fetched) error {
		var record takeover.HistoryRecord
		switch {
		case r.Value == nil:
			return nil
		case in.Index > 0 || json.Unmarshal(r.Value, &record) != nil || record.Position.File == "":
			return config.Errorf("the record at offset %d of partition %d of topic %q is no part of Debezium's schema history. "+
				"Check that these are the connector's brokers", r.Offset, in.Index, topic)
		case record.Source.Server != t.Prefix: // as the connector passes it over
			return nil
		}
		record.Millis = cmp.Or(record.Millis, r.Time.UnixMilli())
		return visit(&record)
	})
	return err
}

// HasNoHistory reports whether the history topic is on these brokers, and has no record of the connector's.
func (t *Target) HasNoHistory(ctx context.Context) bool {
	if t.Connector.HistoryTopic == "" {
		return false
	}
	topic, _ := t.Cluster.Describe(ctx, t.Connector.HistoryTopic) // one that can't be seen may be anywhere
	return topic != nil && t.readHistory(ctx, func(*takeover.HistoryRecord) error { return io.EOF }) == nil
}

// Unrecorded returns those of a hand-back's history records that the topic lacks.
func (t *Target) Unrecorded(ctx context.Context, records []json.RawMessage) (missing []json.RawMessage, err error) {
	type statement struct{ at, sql string }
	present := map[statement]int{}
	err = t.readHistory(ctx, func(record *takeover.HistoryRecord) error {
		if record.Replayed != "" {
			present[statement{record.Replayed, record.SQL}]++
		}
		return nil
	})
	for i := 0; i < len(records) && err == nil; i++ {
		var record takeover.HistoryRecord
		err = json.Unmarshal(records[i], &record)
		own := statement{record.Replayed, record.SQL}
		present[own]--
		if present[own] < 0 {
			missing = append(missing, records[i])
		}
	}
	return missing, err
}

// Record appends those of a hand-back's history records that the topic lacks.
func (t *Target) Record(ctx context.Context, records []json.RawMessage) error {
	missing, err := t.Unrecorded(ctx, records)
	for i := 0; i < len(missing) && err == nil; i++ {
		err = t.appendToHistory(ctx, missing[i])
	}
	return err
}

func (t *Target) appendToHistory(ctx context.Context, record json.RawMessage) error {
	if err := t.Cluster.Append(ctx, kafka.Partition{Topic: t.Connector.HistoryTopic}, nil, record); err != nil {
		return fmt.Errorf("appending to topic %q: %w", t.Connector.HistoryTopic, err)
	}
	return nil
}
