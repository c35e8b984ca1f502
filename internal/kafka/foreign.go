package kafka

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// Topics that another program keeps its state in.

// ReadAll visits a topic's committed records, a partition at a time. It returns how many partitions there are: zero if the topic is missing.
func (c *Client) ReadAll(ctx context.Context, topic string, visit func(Partition, *Fetched) error) (partitions int, err error) {
	counts, err := c.countPartitions(ctx, topic)
	partitions = counts[topic]
	for index := 0; index < partitions && err == nil; index++ {
		var first, end int64
		p := Partition{topic, int32(index)}
		if first, end, err = c.Extent(ctx, p); err == nil {
			var stop error // which may be io.EOF
			_, err = c.Read(ctx, p, first, end, func(r *Fetched) error {
				stop = visit(p, r)
				return stop
			})
			err = cmp.Or(err, stop)
		}
	}
	if errors.Is(err, ErrMayNotRead) {
		err = config.Errorf("this client may not read topic %q. Allow Read on it", topic)
	}
	return partitions, err
}

// Append writes one record outside any transaction, for readers that stall at a transaction's marker.
// It tries once: after an error the record may be there or not.
func (c *Client) Append(ctx context.Context, to Partition, key, value []byte) error {
	record := kafkago.Record{Key: kafkago.NewBytes(key), Value: kafkago.NewBytes(value)}
	response, err := c.api.Produce(ctx, &kafkago.ProduceRequest{
		Topic: to.Topic, Partition: int(to.Index), RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(record),
	})
	if err != nil {
		return err
	}
	return response.Error
}

// BrokerDefaults say what becomes of a topic that a producer finds missing.
type BrokerDefaults struct {
	Partitions    int // zero if this client may not ask
	CreatesTopics bool
}

// BrokerDefaults asks one broker.
func (c *Client) BrokerDefaults(ctx context.Context) (defaults BrokerDefaults, err error) {
	err = c.retry(ctx, "describing a broker", func() error {
		cluster, err := c.api.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{}})
		if err != nil || len(cluster.Brokers) == 0 {
			return err
		}
		response, err := c.api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
			ResourceType: kafkago.ResourceTypeBroker, ResourceName: strconv.Itoa(cluster.Brokers[0].ID),
			ConfigNames: []string{"num.partitions", "auto.create.topics.enable"},
		}}})
		if err != nil || len(response.Resources) == 0 {
			return err
		}
		for _, entry := range response.Resources[0].ConfigEntries { // a refusal has none
			switch entry.ConfigName {
			case "num.partitions":
				defaults.Partitions, _ = strconv.Atoi(entry.ConfigValue)
			case "auto.create.topics.enable":
				defaults.CreatesTopics = entry.ConfigValue == "true"
			}
		}
		return nil
	})
	return defaults, err
}

// CreateLog creates a topic that is missing with one partition, which keeps its records for ever.
func (c *Client) CreateLog(ctx context.Context, name string) error {
	forEver := allLike(config.Create{Partitions: 1, Configs: map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}})
	_, err := c.openTopics(ctx, []string{name}, func(ctx context.Context, names []string) (shapes, error) {
		return forEver, c.createTopics(ctx, names, forEver)
	})
	return err
}
