package compare

import (
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// mostTokens bounds the memory. Past that, comparing anew costs little more.
const mostTokens = 1 << 19

// ErrOutgrown says that the topics have changed too much for [Comparison.Since].
var ErrOutgrown = errors.New("the topics have outgrown their comparison")

// Since reads what the topics have gained since they were last read, adds the tokens of that, and counts it. It may follow Close.
func (c *Comparison) Since(ctx context.Context, tokens map[uint64]bool) (gained int64, err error) {
	now, err := c.all.options.Cluster.ListTopics(ctx, func(name string) bool { return c.topics[name] != nil })
	for _, described := range now {
		if t := c.topics[described.Name]; t.Missing || t.Partitions != described.Partitions {
			return 0, ErrOutgrown
		}
	}
	if err != nil {
		return 0, err
	}
	err = c.eachPartition(ctx, func(r *reader, ctx context.Context) error {
		p := r.partition
		_, end, err := c.all.options.Cluster.Extent(ctx, p.Partition)
		if err != nil {
			return err
		} else if end < p.end {
			return ErrOutgrown
		}
		_, err = p.read(ctx, c.all.options.Cluster, p.end, end, func(fetched *kafka.Fetched) error {
			c.lock.Lock()
			defer c.lock.Unlock()
			if gained++; len(tokens) > mostTokens {
				return ErrOutgrown
			}
			return r.digester.each(r.stream.topic.trees, fetched, func([]byte) {
				e := r.stream.entryOf(r.digester)
				tokens[e.token(false)], tokens[e.token(true)] = true, true
			})
		})
		p.end = end
		return err
	})
	return gained, err
}

// TableOf returns the one that a record of a compared topic names, if it does.
func (c *Comparison) TableOf(topic string, r *kafka.Fetched) (database, table string, err error) {
	err = c.digester.each(c.topics[topic].trees, r, func([]byte) { database, table = c.digester.source.Database, c.digester.source.Table })
	return database, table, err
}
