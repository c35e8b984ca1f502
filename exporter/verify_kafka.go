package exporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A TopicCheck is what [VerifyWithKafka] has found of a topic.
type TopicCheck string

// The findings.
const (
	TopicExists    TopicCheck = "exists"
	TopicMatches   TopicCheck = "exists, and its records have this shape"
	TopicUnchecked TopicCheck = "exists, and its shape is unchecked"
	TopicIsCreated TopicCheck = "would be created"
	TopicIsRefused TopicCheck = "refused"
)

// ErrUnreachable says that no broker has answered.
var ErrUnreachable = errors.New("the brokers don't answer")

// verifyPatience outlasts the election of a leader, and soon shows a wrong address.
const verifyPatience = 5 * time.Second

// VerifyWithKafka is [Verify], and makes all of [Run]'s checks of the checkpoint, the topics
// and the permissions too. It writes nothing, creates no topic and fences no instance.
func VerifyWithKafka(ctx context.Context, options Options) (*Verification, error) {
	const needs = config.NeedPaths | config.NeedTopic | config.NeedPipeline
	whole := newFiniteReplay(options)
	if err := whole.open(ctx, needs); err != nil {
		return nil, err
	}
	// What run checks first depends on the checkpoint, so it takes a reading of its own.
	resumed := newFiniteReplay(whole.options.quiet())
	if err := resumed.open(ctx, needs); err != nil {
		return nil, err
	}
	client := whole.readOnlyClient()
	defer client.Close()
	resumed.logger = whole.logger // the other reading doesn't say what the check of the topics finds
	cluster := &clusterCheck{client: client, hasShapes: takeover.Applies(whole.job)}
	if err := cluster.keep(cluster.begin(ctx, resumed)); err != nil {
		return nil, err
	}
	return whole.verify(ctx, cluster)
}

// A clusterCheck gathers what a cluster would refuse, so that one try shows it all.
type clusterCheck struct {
	client    *kafka.Client
	hasShapes bool
	// isOfRest is true to measure only what a run has left to publish, and not the whole archive.
	isOfRest bool
	from     checkpoint.State
	topics   *takeover.Check
	refusals []error
}

// unreachable says so if an error comes from a cluster that has never answered.
func unreachable(client *kafka.Client, err error) error {
	if err != nil && KindOf(err) == Other && !client.HasAnswered() && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: %w. Check kafka.brokers, and that the cluster is up", ErrUnreachable, err)
	}
	return err
}

// keep returns an error that is no refusal.
func (c *clusterCheck) keep(err error) error {
	switch {
	case err == nil:
	case KindOf(err) == Other:
		return unreachable(c.client, err)
	default:
		c.refusals = append(c.refusals, err)
	}
	return nil
}

// begin does what a run does before its first record.
func (c *clusterCheck) begin(ctx context.Context, r *replay) error {
	stored, err := c.client.Check(ctx)
	if err != nil {
		return err
	}
	return c.checkTopics(ctx, r, &stored)
}

func (c *clusterCheck) checkTopics(ctx context.Context, r *replay, stored *kafka.Checkpoint) (err error) {
	if err := r.accept(stored); err != nil {
		return err
	}
	c.from, err = sink.LoadState(ctx, c.client, stored)
	if err != nil {
		return err
	}
	reader, from, err := r.begin(ctx, c.from, binlog.ReadOptions{}, false)
	if err == nil {
		reader.Close()
		c.topics, err = r.checkTopics(ctx, c.client, stored, from)
	}
	return err
}

// rest returns where a verification starts, and what it leaves out.
func (c *clusterCheck) rest() (checkpoint.State, *takeover.Check) {
	if c == nil || !c.isOfRest {
		return checkpoint.State{}, nil
	}
	return c.from, c.topics
}

// openTopic replaces a default topic with the cluster's. If that is refused the default stays, so that the rest of the archive is read.
func (c *clusterCheck) openTopic(ctx context.Context, topic *kafka.Topic) (TopicCheck, error) {
	if !c.client.HasAnswered() { // it has refused the login
		return TopicIsRefused, nil
	}
	opened, err := c.client.OpenTopic(ctx, topic.Name)
	if err == nil {
		err = c.client.CheckWrite(ctx, topic.Name)
	}
	if err != nil {
		return TopicIsRefused, c.keep(err)
	}
	*topic = *opened
	switch {
	case topic.Missing:
		return TopicIsCreated, nil
	case !c.hasShapes:
		return TopicExists, nil
	case c.topics.Matches(topic.Name):
		return TopicMatches, nil
	}
	return TopicUnchecked, nil
}
