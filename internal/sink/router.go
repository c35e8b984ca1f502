package sink

import (
	"iter"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A Router finds each record's partition.
type Router struct {
	// Open is called once for each topic.
	Open func(name string) (*kafka.Topic, error)
	// Prepare, if set, is first shown the topics of the records that are about to come.
	Prepare func(iter.Seq[string])
	// KeysMatter is true if a key can come again, and must then be on the same partition.
	KeysMatter bool

	coming iter.Seq[string]

	topics map[string]*kafka.Topic
	latest *kafka.Topic
}

// Expect takes the topics of the records that come next.
func (r *Router) Expect(topics iter.Seq[string]) { r.coming = topics }

// Topic returns the one of a name.
func (r *Router) Topic(name string) (_ *kafka.Topic, err error) {
	if r.latest != nil && r.latest.Name == name {
		return r.latest, nil
	}
	if r.topics == nil {
		r.topics = map[string]*kafka.Topic{}
	}
	if r.topics[name] == nil {
		if r.Prepare != nil && r.coming != nil {
			r.Prepare(r.coming)
		}
		r.topics[name], err = r.Open(name)
	}
	r.latest = r.topics[name]
	return r.latest, err
}

// Admit is a [pipeline.Gate]. It finds what a broker would refuse with no word of the cause.
func (r *Router) Admit(record *format.Record, _ *checkpoint.State) (due bool, err error) {
	if !record.IsMessage() || record.Resumed {
		return false, nil
	}
	topic, err := r.Topic(record.Topic)
	switch {
	case err != nil:
		return false, err
	case int(record.Spread.Among) > topic.Partitions:
		return false, config.Errorf("output.canal.partitions_num is %d, and topic %q has only %d partitions. "+
			"Add partitions, or correct the setting", record.Spread.Among, topic.Name, topic.Partitions)
	case record.Spread.IsPartition && (record.Spread.Hash < 0 || int(record.Spread.Hash) >= topic.Partitions):
		return false, config.Errorf("a transform of the connector puts a record of the transaction at %s on a partition that topic %q, "+
			"which has %d, lacks. Add partitions", config.Position(record.Transaction.Position), topic.Name, topic.Partitions)
	case topic.EarlierPartitions > 0 && r.KeysMatter && kafka.Spread(record.Spread).DependsOnCount():
		return false, config.Errorf("topic %q had %d partitions for this pipeline's earlier records, and now has %d, so keys would move "+
			"and consumers could see their changes out of order. Once every consumer has read the topic to its end, set kafka.allow_new_partitions; "+
			"a compacted topic then keeps a moved key's old value too", topic.Name, topic.EarlierPartitions, topic.Partitions)
	case record.Key == nil && topic.NeedsKeys():
		return false, config.Errorf("topic %q is compacted, so it refuses a record with no key, such as that of the transaction at %s. "+
			"Set its cleanup.policy to delete, or leave the table out with --exclude",
			topic.Name, config.Position(record.Transaction.Position))
	}
	record.Partition = topic.Place(record.Key, kafka.Spread(record.Spread))
	return true, nil
}
