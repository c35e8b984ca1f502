package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
)

// shutdownGrace is how long requests may go on after a signal, so that the open transaction can be committed.
const shutdownGrace = 5 * time.Second

var errGraceOver = fmt.Errorf("no answer came from Kafka within %s of the signal", shutdownGrace)

// idleCheckEvery is how often a run with nothing to send looks whether its topics are still there.
const idleCheckEvery = 5 * time.Second

// A run that is behind spends at most a twentieth of its time on commits, as far as five of kafka.commit_interval allow.
const commitSpacing, longestSpacing = 20, 5

// A sender sends requests in order, and decides when to commit. It lasts for one try.
type sender struct {
	publisher *Publisher
	settings  *config.Kafka
	producer  *kafka.Producer
	batcher   *batcher

	stored      []byte // the committed state
	storedState *checkpoint.State
	uncommitted *pipeline.Receipt // of all that the open transaction holds
	committed   time.Time
	commitTook  time.Duration
	opened      time.Time
}

func (s *sender) run(ctx context.Context) error {
	graceful, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, func() { cancel(errGraceOver) }) })()

	idle := time.NewTicker(idleCheckEvery)
	defer idle.Stop()
	for ctx.Err() == nil {
		var due <-chan time.Time
		if s.uncommitted != nil {
			wait := time.Until(s.commitTime())
			if wait <= 0 {
				if err := s.commit(graceful); err != nil {
					return err
				}
				continue
			}
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
		case <-due:
		case <-idle.C:
			if err := s.producer.CheckTopics(ctx); err != nil && ctx.Err() == nil {
				return err
			}
		case q, more := <-s.batcher.requests:
			if !more && ctx.Err() == nil {
				return s.commit(graceful)
			}
			if more {
				idle.Reset(idleCheckEvery)
				if err := s.send(graceful, q); err != nil {
					return err
				}
			}
		}
	}
	// Half a source transaction is committed too: consumers that read aborted records would get it twice.
	return cmp.Or(s.commit(graceful), context.Cause(ctx))
}

// commitTime keeps a source transaction in one Kafka transaction, unless that could time out.
func (s *sender) commitTime() time.Time {
	switch {
	case s.uncommitted.State.Partial != nil:
		return s.opened.Add(s.settings.TransactionTimeout / 3)
	case s.uncommitted.Idle: // waiting would gather nothing
		return s.committed.Add(s.settings.CommitInterval)
	}
	// A commit takes several round trips, in which nothing is sent.
	interval := s.settings.CommitInterval
	return s.opened.Add(max(interval, min(commitSpacing*s.commitTook, longestSpacing*interval, s.settings.TransactionTimeout/3)))
}

func (s *sender) send(ctx context.Context, q *request) error {
	if err := <-q.compressed; err != nil {
		return err
	}
	if q.oversize { // if the topic refuses it, all before it is published
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	if s.uncommitted == nil {
		s.opened = time.Now()
	} else {
		q.receipt.Tally.Add(&s.uncommitted.Tally)
	}
	for _, batches := range q.rounds {
		err := s.producer.Send(ctx, batches)
		if err == nil && q.oversize { // so that a refusal names its transaction
			err = s.producer.Drain(ctx)
		}
		if errors.Is(err, kafka.ErrRecordTooLarge) {
			return q.tooLarge(err)
		} else if err != nil {
			return err
		}
	}
	s.uncommitted, q.rounds = q.receipt, nil
	s.batcher.release(q)
	return nil
}

func (s *sender) commit(ctx context.Context) error {
	done := s.uncommitted
	if done == nil {
		return nil
	}
	s.uncommitted = nil
	if done.State.WorthKeeping || done.Tally.Counts.Records > 0 {
		if err := s.store(ctx, done); err != nil {
			return err
		}
	}
	s.publisher.Published(done)
	return nil
}

func (s *sender) store(ctx context.Context, done *pipeline.Receipt) error {
	stored, chunks, err := done.State.Encode(s.storedState)
	if err != nil || bytes.Equal(stored, s.stored) && len(chunks) == 0 && done.Tally.Counts.Records == 0 {
		return err
	}
	if err := s.producer.Drain(ctx); err != nil { // which leaves no doubt about a commit
		return err
	}
	began := time.Now()
	if err := s.producer.Commit(ctx, stored, chunks); err != nil {
		if s.publisher.inDoubt = (&commit{done, stored, cmp.Or(context.Cause(ctx), err)}); bytes.Equal(stored, s.stored) {
			s.publisher.inDoubt.stored = nil
		}
		return err
	}
	s.stored, s.storedState, s.committed, s.commitTook = stored, &done.State, began, time.Since(began)
	s.publisher.Metrics.KafkaCommitted(s.commitTook)
	return nil
}
