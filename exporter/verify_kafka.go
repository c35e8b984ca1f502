package exporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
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
	resumed := newFiniteReplay(Options{Config: options.Config})
	if err := resumed.open(ctx, needs); err != nil {
		return nil, err
	}
	settings := whole.kafkaOptions()
	settings.ReadOnly, settings.Patience = true, verifyPatience
	p, err := resumed.newPublisher(settings)
	if err != nil {
		return nil, err
	}
	defer p.client.Close()
	check := &clusterCheck{publisher: p, checks: map[string]TopicCheck{}}
	if err := check.keep(check.begin(ctx, whole)); err != nil {
		return nil, err
	}
	return whole.verify(ctx, check)
}

// A clusterCheck gathers what a cluster would refuse, so that one try shows it all.
type clusterCheck struct {
	publisher *publisher
	refusals  []error
	checks    map[string]TopicCheck
}

// keep returns an error that is no refusal.
func (c *clusterCheck) keep(err error) error {
	switch {
	case err == nil:
	case KindOf(err) == Other && !c.publisher.client.HasAnswered() && !errors.Is(err, context.Canceled):
		return fmt.Errorf("%w: %w. Check kafka.brokers, and that the cluster is up", ErrUnreachable, err)
	case KindOf(err) == Other:
		return err
	default:
		c.refusals = append(c.refusals, err)
	}
	return nil
}

// begin does what a run does before its first record.
func (c *clusterCheck) begin(ctx context.Context, whole *replay) error {
	p := c.publisher
	checkpoint, err := p.client.Check(ctx)
	if err != nil {
		return err
	}
	if err := p.Accept(&checkpoint); err != nil {
		return err
	}
	from, err := loadState(ctx, p.client, &checkpoint)
	if err != nil {
		return err
	}
	source, err := p.begin(ctx, &from, nil)
	if err != nil {
		return err
	}
	defer source.close()
	p.Logger = whole.Logger // the other reading doesn't say what follows
	return p.surveyTopics(ctx, source.bounds, &from, &checkpoint)
}

// openTopic imagines one that is refused, so that the rest of the archive is read.
func (c *clusterCheck) openTopic(ctx context.Context, name string) (*kafka.Topic, error) {
	p := c.publisher
	c.checks[name] = TopicIsRefused
	if !p.client.HasAnswered() { // it has refused the login
		return p.imagineTopic(name)
	}
	topic, err := p.client.OpenTopic(ctx, name)
	if err == nil {
		err = p.client.CheckWrite(ctx, name)
	}
	switch {
	case err != nil:
		return new(kafka.DefaultTopic(name, p.creation())), c.keep(err)
	case topic.Missing:
		c.checks[name] = TopicIsCreated
	case !p.job.isDebezium():
		c.checks[name] = TopicExists
	case p.shapes != nil && p.shapes.Matches(name):
		c.checks[name] = TopicMatches
	default:
		c.checks[name] = TopicUnchecked
	}
	return topic, nil
}
