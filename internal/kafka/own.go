package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
)

// A Job is what an owner of the pipeline does.
type Job interface {
	// Accept may refuse a checkpoint. It is asked before a running instance is fenced, and again after.
	Accept(checkpoint *Checkpoint) error
	// Work publishes from the checkpoint on. It must return the producer's
	// errors: after those that leave a doubt it is called again, with what was committed.
	Work(ctx context.Context, producer *Producer, checkpoint *Checkpoint) error
}

// maxUnknownErrors is how many errors of unknown kinds are borne between two commits.
const maxUnknownErrors = 5

// Own takes over the pipeline, and does the job. It outlasts any outage of Kafka.
func (c *Client) Own(ctx context.Context, job Job) error {
	for {
		err := c.try(ctx, job)
		doubt, inDoubt := errors.AsType[*inDoubtError](err)
		if !inDoubt || ctx.Err() != nil {
			return err
		}
		if err := c.recover(ctx, doubt.cause); err != nil {
			return err
		}
	}
}

func (c *Client) try(ctx context.Context, job Job) error {
	if !c.hasLoaded {
		if err := c.prepare(ctx, job); err != nil {
			return err
		}
	}
	producer, checkpoint, err := c.claim(ctx, job)
	c.absentBefore = 0
	if _, inDoubt := errors.AsType[*inDoubtError](err); inDoubt && ctx.Err() != nil {
		return context.Cause(ctx) // a claim changes no state, so its outcome doesn't matter to one who stops
	}
	if err != nil {
		return err
	}
	err = job.Work(ctx, producer, &checkpoint)
	if _, inDoubt := errors.AsType[*inDoubtError](err); !inDoubt || ctx.Err() != nil {
		producer.close(ctx)
	}
	return err
}

func (c *Client) prepare(ctx context.Context, job Job) error {
	var meanwhile sync.WaitGroup
	defer meanwhile.Wait()
	meanwhile.Go(func() { // any error comes again with the claim
		if address, err := c.transport.coordinator(ctx); err == nil {
			_, _ = c.transport.connection(ctx, route{address, true})
		}
	})
	if _, err := c.openCheckpointTopic(ctx); err != nil {
		return err
	}
	checkpoint, err := c.load(ctx, -1)
	if err == nil {
		err = job.Accept(&checkpoint)
	}
	if err != nil || c.options.Topic == "" && !c.options.AnyTopic {
		return err
	}
	if err = c.checkWritten(ctx, &checkpoint); err == nil && !c.options.AnyTopic {
		_, err = c.OpenTopic(ctx, c.options.Topic)
	}
	return err
}

// claim fences the earlier owner, and commits a checkpoint that names this instance.
func (c *Client) claim(ctx context.Context, job Job) (*Producer, Checkpoint, error) {
	// This also settles the earlier owner's open transaction.
	producer, err := c.newProducer(ctx)
	if err != nil {
		return nil, Checkpoint{}, err
	}
	first, err := c.loadAsOwner(ctx)
	if err == nil {
		err = job.Accept(&first)
	}
	if err != nil {
		return nil, first, err
	}
	producer.adopt(&first)
	began := time.Now()
	claimedAt, err := producer.writeCheckpoint(ctx, first.State)
	producer.ClaimTook = time.Since(began)
	if err != nil {
		return nil, first, err
	}
	// A deposed leader serves an old checkpoint with no error, but it can't have the claim.
	second, err := c.load(ctx, claimedAt)
	if err != nil {
		return nil, first, err
	}
	if second.offset != first.offset {
		if !c.hasOwned {
			c.seenGeneration = second.Generation
		}
		return nil, first, &inDoubtError{fmt.Errorf("claiming the pipeline: %w", errLagging)}
	}
	if err := producer.end(ctx, true); err != nil {
		return nil, first, err
	}
	c.hasOwned, c.seenGeneration = true, producer.generation
	return producer, first, nil
}

// loadAsOwner fails if another instance has claimed the pipeline since this one last looked.
func (c *Client) loadAsOwner(ctx context.Context) (Checkpoint, error) {
	checkpoint, err := c.load(ctx, -1)
	switch {
	case err != nil:
		return checkpoint, err
	case c.hasLoaded && checkpoint.Owner != c.instance && checkpoint.Generation > c.seenGeneration:
		return checkpoint, fmt.Errorf("%w, %q, and goes on from its checkpoint. If both were meant to run, give each its own --name",
			ErrFenced, c.options.Pipeline)
	case c.hasOwned && checkpoint.Generation == 0:
		return checkpoint, config.Errorf("the checkpoint of pipeline %q is gone from topic %q. "+
			"Another run would publish everything again: find out what deleted it",
			c.options.Pipeline, c.options.CheckpointTopic)
	}
	c.hasLoaded, c.seenGeneration = true, max(c.seenGeneration, checkpoint.Generation)
	return checkpoint, nil
}

// recover watches the checkpoint for a while, to see whether a successor claims it.
func (c *Client) recover(ctx context.Context, cause error) error {
	if reactionTo(cause) == unknownError {
		if c.unknownErrors++; c.unknownErrors > maxUnknownErrors {
			return fmt.Errorf("giving up after %d tries with no commit: %w", c.unknownErrors, cause)
		}
	}
	c.options.Observer.KafkaRecovering(cause)
	c.options.Logger.Warn("the open Kafka transaction is in doubt; going back to the checkpoint", "cause", cause.Error())
	if errors.Is(cause, kafkago.OutOfOrderSequenceNumber) {
		c.options.Logger.Error("a broker has lost records that it acknowledged: " +
			"check min.insync.replicas and unclean.leader.election.enable")
	}
	c.transport.close()
	c.absentBefore = 0

	wait := min(100*time.Millisecond<<min(c.recoveries, 8), 5*time.Second)
	if isAny(cause, kafkago.InvalidProducerEpoch, kafkago.ProducerFenced) {
		// Starting again would abort a successor's claim, and the two could fence each other without end.
		wait = 5 * time.Second
	}
	c.recoveries++
	for deadline := time.Now().Add(wait + rand.N(wait)); time.Now().Before(deadline); {
		if err := clock.Sleep(ctx, min(time.Until(deadline), time.Second)); err != nil {
			return err
		}
		if !c.hasLoaded {
			continue
		}
		_, err := c.loadAsOwner(ctx)
		if _, inDoubt := errors.AsType[*inDoubtError](err); inDoubt {
			deadline = time.Now().Add(wait) // starting again blind could fence a successor
		} else if err != nil {
			return err
		}
	}
	return nil
}
