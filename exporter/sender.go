package exporter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// shutdownGrace is how long requests may go on after a signal, so that the open transaction can be committed.
const shutdownGrace = 5 * time.Second

var errGraceOver = fmt.Errorf("no answer came from Kafka within %s of the signal", shutdownGrace)

// A run that is behind spends at most a twentieth of its time on commits, as far as five of kafka.commit_interval allow.
const commitSpacing, longestSpacing = 20, 5

// A sender sends parcels in order, and decides when to commit.
type sender struct {
	*publisher
	producer *kafka.Producer
	release  func(*parcel)

	stored      []byte // the committed state
	storedState *state
	uncommitted *receipt // of all that the open transaction holds
	committed   time.Time
	commitTook  time.Duration
	caughtUp    bool
	opened      time.Time
}

func (s *sender) run(ctx context.Context, parcels <-chan *parcel) error {
	requests, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, func() { cancel(errGraceOver) }) })()

	for ctx.Err() == nil {
		var due <-chan time.Time
		if s.uncommitted != nil {
			wait := time.Until(s.commitTime())
			if wait <= 0 {
				if err := s.commit(requests); err != nil {
					return err
				}
				continue
			}
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
		case <-due:
		case p, more := <-parcels:
			if !more && ctx.Err() == nil {
				return s.commit(requests)
			}
			if more {
				if err := s.send(requests, p); err != nil {
					return err
				}
			}
		}
	}
	if s.uncommitted != nil && s.uncommitted.state.Partial == nil {
		return cmp.Or(s.commit(requests), context.Cause(ctx))
	}
	return context.Cause(ctx)
}

// commitTime keeps a source transaction in one Kafka transaction, unless that could time out.
func (s *sender) commitTime() time.Time {
	switch {
	case s.uncommitted.state.Partial != nil:
		return s.opened.Add(s.Config.Kafka.TransactionTimeout / 3)
	case s.caughtUp: // waiting would gather nothing
		return s.committed.Add(s.Config.Kafka.CommitInterval)
	}
	// A commit takes several round trips, in which nothing is sent.
	interval := s.Config.Kafka.CommitInterval
	return s.opened.Add(max(interval, min(commitSpacing*s.commitTook, longestSpacing*interval, s.Config.Kafka.TransactionTimeout/3)))
}

func (s *sender) send(ctx context.Context, p *parcel) error {
	if err := <-p.compressed; err != nil {
		return err
	}
	if p.oversize { // if the topic refuses it, all before it is published
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	if s.uncommitted == nil {
		s.opened = time.Now()
	} else {
		p.receipt.absorb(s.uncommitted)
	}
	for _, batches := range p.rounds {
		if err := s.producer.Send(ctx, batches); errors.Is(err, kafka.ErrRecordTooLarge) {
			return p.tooLarge(err)
		} else if err != nil {
			return err
		}
	}
	s.uncommitted, s.caughtUp = p.receipt, p.isLatest
	s.release(p)
	return nil
}

func (s *sender) commit(ctx context.Context) error {
	done := s.uncommitted
	if s.uncommitted = nil; done == nil {
		return nil
	}
	if !done.state.worthKeeping {
		s.settle(done)
		return nil
	}
	chunks, err := done.state.attachmentsSince(s.storedState)
	if err != nil {
		return err
	}
	stored, err := json.Marshal(&done.state)
	if err != nil {
		return err
	}
	if !bytes.Equal(stored, s.stored) || len(chunks) > 0 {
		began := time.Now()
		if err := s.producer.Commit(ctx, stored, chunks); err != nil {
			s.inDoubt = &commit{done, stored, cmp.Or(context.Cause(ctx), err)}
			return err
		}
		s.committed, s.commitTook = began, time.Since(began)
		s.Metrics.KafkaCommitted(s.commitTook)
	}
	s.stored, s.storedState = stored, &done.state
	s.settle(done)
	return nil
}
