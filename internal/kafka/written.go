package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// An identity is what a topic was when the pipeline wrote to it.
type identity struct {
	ID         string `json:"id,omitempty"` // empty if the cluster gives none
	Partitions int    `json:"partitions"`
}

// triesBeforeLoss is how often an answer must come before it is believed: a broker that lags, or a deposed leader, is soon found out.
const triesBeforeLoss = 8

// checkWritten refuses to go on after records that a topic no longer has.
// One of many topics may have been deleted with its table, so that stops only a run that has more for it.
func (c *Client) checkWritten(ctx context.Context, checkpoint *Checkpoint) error {
	c.written, c.isDeleted = map[string]identity{}, map[string]bool{}
	for name := range checkpoint.Ends {
		c.written[name] = checkpoint.Topics[name]
	}
	placed, err := c.checkIdentities(ctx, c.written, !c.options.AnyTopic)
	if err != nil {
		return err
	}
	var written []Partition
	for name, p := range placed {
		if c.isDeleted[name] = p.err != nil; c.isDeleted[name] {
			c.options.Logger.Warn("a topic that this pipeline has written to is gone; the run stops if more is due there", "topic", name)
			continue
		}
		c.written[name] = identity{p.id, cmp.Or(c.written[name].Partitions, len(p.leaders))}
		for index, end := range checkpoint.Ends[name] {
			if int(index) >= len(p.leaders) {
				return recordsGone(Partition{name, index}, 0, end)
			}
			written = append(written, Partition{name, index})
		}
	}
	tries := 0
	return c.retry(ctx, "reading the ends of the topics", func() error {
		ends, err := c.ends(ctx, written)
		for p, end := range ends {
			if was := checkpoint.Ends[p.Topic][p.Index]; end < was {
				if tries++; tries < triesBeforeLoss {
					return errLagging
				}
				return recordsGone(p, end, was)
			}
		}
		return err
	})
}

// checkIdentities asks anew for some topics, and refuses one that has been made again. If they are needed, it refuses a missing one too.
func (c *Client) checkIdentities(ctx context.Context, topics map[string]identity, areNeeded bool) (placed map[string]placement, err error) {
	names, tries := slices.Sorted(maps.Keys(topics)), 0
	if placed = map[string]placement{}; len(names) == 0 {
		return placed, nil
	}
	return placed, c.retry(ctx, "looking for topic "+names[0], func() error {
		if err := c.transport.placeAnew(ctx, names, placed); err != nil {
			return err
		}
		var loss error
		for _, name := range names {
			switch p, was := placed[name], topics[name].ID; {
			case c.isMissing(p) && areNeeded:
				loss = topicGone(name, "was deleted")
			case c.isMissing(p):
			case p.err != nil:
				return p.err
			case p.id != was && p.id != "" && was != "":
				loss = topicGone(name, fmt.Sprintf("was deleted and made again, since its id was %s and is now %s", was, p.id))
			}
		}
		if tries++; loss != nil && tries < triesBeforeLoss {
			return errLagging
		}
		return loss
	})
}

// checkPresent refuses to go on with partitions whose topic is not the one that was opened.
func (p *Producer) checkPresent(ctx context.Context, topics map[string]identity) error {
	_, err := p.client.checkIdentities(ctx, topics, true)
	return err
}

// topicsInTransaction leaves out the checkpoint's.
func (p *Producer) topicsInTransaction() map[string]identity {
	found := map[string]identity{}
	for partition := range p.open {
		if partition != p.checkpointPartition() {
			found[partition.Topic] = p.topics[partition.Topic]
		}
	}
	return found
}

// CheckTopics is for a run that is idle, and so would not notice that its records are gone.
func (p *Producer) CheckTopics(ctx context.Context) error {
	_, err := p.client.checkIdentities(ctx, p.topics, !p.client.options.AnyTopic)
	return err
}

const startOver = "To publish everything again, empty the pipeline's other topics and run `binlog2kafka reset`; " +
	"to go on without the lost records, run `binlog2kafka reset --to` with the position that `binlog2kafka status` shows"

func topicGone(name, how string) error {
	return config.Errorf("topic %q %s, so it lacks the records that this pipeline had written. %s", name, how, startOver)
}

func recordsGone(p Partition, end, was int64) error {
	return config.Errorf("partition %d of topic %q ends at offset %d, and this pipeline had written up to %d: "+
		"the topic was deleted and made again, or lost records. %s", p.Index, p.Topic, end, was, startOver)
}
