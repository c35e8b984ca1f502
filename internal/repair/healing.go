package repair

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A Healing is what one topic is to get, besides a hole past the offset.
type Healing struct {
	Topic                 string
	Changes, Rows, Ghosts int64
}

// A trial makes all that a mender would send, and so finds what would be refused. It is a sink that keeps nothing.
type trial struct {
	*mender
	topics  map[string]*Healing
	hasLate bool // facts
	// unmendable counts the ghosts that would get no record.
	unmendable int64
}

func (*trial) Fits(*format.Record) bool      { return true }
func (*trial) Write(*format.Record) error    { return nil }
func (*trial) Boundary() bool                { return false }
func (*trial) Flush(*pipeline.Receipt) error { return nil }

func (t *trial) of(topic string) *Healing {
	t.topics[topic] = cmp.Or(t.topics[topic], &Healing{Topic: topic})
	return t.topics[topic]
}

func (t *trial) healings() (all []Healing) {
	for _, topic := range slices.Sorted(maps.Keys(t.topics)) {
		all = append(all, *t.topics[topic])
	}
	return all
}

func (m *mender) try(ctx context.Context) (*trial, error) {
	t, report := &trial{mender: m, topics: map[string]*Healing{}}, m.lack.Report
	if report.Missing+report.Stale+report.Absent+report.Ghost == 0 {
		return t, nil
	}
	cluster := m.setup.ReadOnlyClient()
	defer cluster.Close()
	router := &sink.Router{Open: func(name string) (*kafka.Topic, error) {
		topic, err := cluster.OpenTopic(ctx, name)
		return topic, cmp.Or(err, cluster.CheckWrite(ctx, name))
	}}
	f, err := m.formats.NewFormat(ctx, router, false)
	if err != nil {
		return nil, err
	}
	filtered := newFilterCheck(m)
	checkShape, err := m.shapeCheck(ctx, cluster)
	counting := func(count func(*Healing)) audit.Output {
		return audit.Output{Format: f, Sink: t, Gate: func(r *format.Record, before *checkpoint.State) (bool, error) {
			count(t.of(r.Topic))
			filtered.see(r, true)
			t.hasLate = t.hasLate || r.Origin.IsEvent || r.Origin.Table == nil && r.Origin.Op != debezium.OpSchemaChange ||
				r.Origin.Table != nil && r.Origin.Table.Map.PrimaryKey == nil
			isDue, err := router.Admit(r, before)
			return isDue, cmp.Or(err, checkShape(r))
		}}
	}
	if err == nil {
		err = m.lack.SendChanges(ctx, counting(func(h *Healing) { h.Changes++ }), func(r *format.Record) { filtered.see(r, false) })
	}
	if err = cmp.Or(err, filtered.refusal()); err == nil {
		err = m.lack.SendRows(ctx, counting(func(h *Healing) { h.Rows++ }))
	}
	if err == nil {
		err = m.eachGhost(ctx, f, func(topic string, records []format.Record) error {
			if len(records) == 0 {
				t.unmendable++
				return nil
			}
			t.of(topic).Ghosts++
			_, err := router.Topic(topic)
			return err
		})
	}
	return t, err
}

// shapeCheck makes sure of the settings where no record of the log's is in a topic to prove them.
func (m *mender) shapeCheck(ctx context.Context, cluster *kafka.Client) (func(*format.Record) error, error) {
	unproved, report := map[string]bool{}, m.lack.Report
	for _, t := range report.Topics {
		unproved[t.Topic] = t.Exists && t.Present == 0 && t.Missing+t.Stale+t.Absent > 0
	}
	if k, _ := m.formats.Predecessor.(*takeover.Takeover); takeover.Applies(m.formats.Job) {
		return k.CheckShapes(ctx, cluster, m.setup.Logger, func(topic string) bool { return !unproved[topic] })
	} else if report.Present == 0 {
		return nil, config.Errorf("no change of the archive is in the topics, so nothing shows that these are the settings of their writer. " +
			"Check the topic and the format's settings, and add a file from before or after the hole")
	}
	return func(*format.Record) error { return nil }, nil
}
