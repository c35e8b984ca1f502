package exporter

import (
	"bytes"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/overlap"
)

// A router finds each record's partition, and holds back those that are there already.
type router struct {
	*replay
	book   *ledger
	open   func(name string) (*kafka.Topic, error)
	topics map[string]*kafka.Topic
	latest *kafka.Topic
	sieve  *overlap.Sieve
}

func (r *replay) newRouter(book *ledger, open func(name string) (*kafka.Topic, error)) (*router, error) {
	routes := &router{replay: r, book: book, open: open, topics: map[string]*kafka.Topic{}, sieve: overlap.NewSieve(book.state.Overlap, r.archive.Snapshot().Compare)}
	if r.format.Dialect != nil {
		return routes, nil
	}
	err := routes.turnTo(r.format.Topics.Base)
	if err == nil && r.Config.Output.Oversize == "omit" {
		r.format.OmitAbove = routes.latest.SafeBytes()
	}
	return routes, err
}

func (r *router) turnTo(name string) (err error) {
	if r.latest != nil && r.latest.Name == name {
		return nil
	}
	if r.latest = r.topics[name]; r.latest == nil {
		r.latest, err = r.open(name)
		r.topics[name] = r.latest
	}
	return err
}

func (r *router) admit(record *format.Record) (due bool, err error) {
	switch {
	case !record.IsMessage():
		return false, nil
	case r.format.Dialect == nil:
		record.Topic, record.Partition = r.latest.Name, r.partitionOfPart(record)
		return true, nil
	case record.Standing != format.Due && (record.Standing != format.Doubtful || !r.sieve.Owes(record)):
		return false, nil
	}
	if err := r.turnTo(record.Topic); err != nil {
		return false, err
	}
	if err := checkTakes(r.latest, record); err != nil {
		return false, err
	}
	record.Partition = r.latest.Place(record.Key, kafka.Spread(record.Spread))
	due = !r.sieve.Has(record)
	r.book.state.Overlap = r.sieve.Left()
	return due, nil
}

// checkTakes finds what a broker would refuse with no word of the cause.
func checkTakes(topic *kafka.Topic, record *format.Record) error {
	switch {
	case int(record.Spread.Among) > topic.Partitions:
		return config.Errorf("output.canal.partitions_num is %d, and topic %q has only %d partitions. Add partitions, or correct the setting",
			record.Spread.Among, topic.Name, topic.Partitions)
	case record.Key == nil && topic.NeedsKeys():
		return config.Errorf("topic %q is compacted, so it refuses a record with no key, such as that of the transaction at %s. "+
			"Set its cleanup.policy to delete, or leave the table out with --exclude", topic.Name, Position(record.Transaction.Position))
	}
	return nil
}

// partitionOfPart keeps the log's order by using one partition, unless asked to hash. Then the parts of a transaction stay together.
func (r *router) partitionOfPart(record *format.Record) int32 {
	if r.Config.Kafka.Partitioner != "hash" {
		return 0
	}
	key := record.Key
	if record.Progress.Parts > 1 {
		key = key[:bytes.LastIndexByte(key, '/')]
	}
	return r.latest.PartitionFor(key).Index
}
