package kafka

import (
	"context"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// An attachment is a record of its own in the checkpoint topic. The offset
// spares a search; the sum proves that it is the one that was committed.
type attachment struct {
	Offset int64  `json:"at"`
	Sum    uint32 `json:"sum"`
}

func (c *Client) attachmentKey(name string) string { return c.options.Pipeline + "#" + name }

func (p *Producer) attach(ctx context.Context, changed map[string][]byte) error {
	for names := slices.Sorted(maps.Keys(changed)); len(names) > 0; {
		var records []Record
		for size := 0; len(records) < len(names); {
			name := names[len(records)]
			if size += len(changed[name]); size > storedBatchBytes && len(records) > 0 {
				break
			}
			records = append(records, Record{Key: []byte(p.client.attachmentKey(name)), Value: changed[name]})
		}
		if err := p.store(ctx, records); err != nil {
			return err
		}
		first := p.ends[p.checkpointPartition()] - int64(len(records))
		for i, record := range records {
			if p.attachments[names[i]] = (attachment{first + int64(i), crc32.ChecksumIEEE(record.Value)}); record.Value == nil {
				delete(p.attachments, names[i])
			}
		}
		names = names[len(records):]
	}
	return nil
}

// Attachments reads what a checkpoint has attached, by name.
func (c *Client) Attachments(ctx context.Context, checkpoint *Checkpoint) (map[string][]byte, error) {
	found := map[string][]byte{}
	missing := func() (keys []string) {
		for name := range checkpoint.Attachments {
			if found[name] == nil {
				keys = append(keys, c.attachmentKey(name))
			}
		}
		return keys
	}
	take := func(values map[string]stored) {
		for name, wanted := range checkpoint.Attachments {
			if value := values[c.attachmentKey(name)].value; value != nil && crc32.ChecksumIEEE(value) == wanted.Sum {
				found[name] = value
			}
		}
	}
	err := c.retry(ctx, "reading the checkpoint's attachments", func() error {
		for name, wanted := range checkpoint.Attachments {
			if found[name] != nil || wanted.Offset > checkpoint.offset {
				continue
			}
			s := newScan(wanted.Offset, missing())
			if err := c.advance(ctx, s); err != nil && reactionTo(err) == giveUp {
				return err
			}
			for _, values := range s.pending {
				take(values)
			}
			take(s.committed)
		}
		if len(missing()) == 0 {
			return nil
		}
		// Offsets change when a topic is copied to another cluster.
		values, err := c.latest(ctx, checkpoint.offset, missing()...)
		take(values)
		return err
	})
	if keys := missing(); err == nil && len(keys) > 0 {
		err = config.Errorf("topic %q has lost the record %q, which the checkpoint needs. "+
			"Rebuild the checkpoint from the archive with `binlog2kafka reset --to`",
			c.options.CheckpointTopic, slices.Min(keys))
	}
	return found, err
}

// DetachAll returns the changes that remove every attachment.
func (c *Checkpoint) DetachAll() map[string][]byte {
	changed := map[string][]byte{}
	for name := range c.Attachments {
		changed[name] = nil
	}
	return changed
}
