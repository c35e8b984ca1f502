package replay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// An Outlook is what a run would find, and publish.
type Outlook struct {
	*Progress
	Meter  *sink.Meter
	Files  int
	Bytes  int64
	Gaps   []string
	Faults []error // gaps aside
	// Cluster is nil if none was looked at.
	Cluster *Cluster
}

// A Cluster gathers what Kafka would refuse, so that one try shows it all.
type Cluster struct {
	Client   *kafka.Client
	Findings *Findings // nil if the check was refused
	Refusals []error
	// Refused has the topics that are among those.
	Refused map[string]bool

	committed checkpoint.State
}

// NewCluster takes a client that changes nothing.
func NewCluster(client *kafka.Client) *Cluster {
	return &Cluster{Client: client, Refused: map[string]bool{}}
}

// Keep returns an error that is no refusal.
func (c *Cluster) Keep(err error) error {
	if err != nil && failure.KindOf(err) != failure.Other {
		c.Refusals = append(c.Refusals, err)
		return nil
	}
	return failure.Unreachable(c.Client, err)
}

// CheckTopics does what a run does from a checkpoint before its first record.
func (r *Replay) CheckTopics(ctx context.Context, c *Cluster, stored *kafka.Checkpoint, logger *slog.Logger) (err error) {
	if err := r.accept(stored); err != nil {
		return err
	}
	if c.committed, err = sink.LoadState(ctx, c.Client, stored); err != nil {
		return err
	}
	o, err := r.open(ctx, r.newProgress(), c.committed, binlog.ReadOptions{}, toVerify)
	if err != nil {
		return err
	}
	o.log.Close()
	o.Cluster, o.Ends, o.Logger = c.Client, stored.Ends, logger
	c.Findings, err = r.Predecessor.Check(ctx, o.Reading)
	return err
}

// openTopic replaces a default topic with the cluster's. If that is refused the default stays, so that the rest of the archive is read.
func (c *Cluster) openTopic(ctx context.Context, topic *kafka.Topic) error {
	if c.Refused[topic.Name] = true; !c.Client.HasAnswered() { // it has refused the login
		return nil
	}
	opened, err := c.Client.OpenTopic(ctx, topic.Name)
	if err == nil {
		err = c.Client.CheckWrite(ctx, topic.Name)
	}
	if err == nil {
		*topic, c.Refused[topic.Name] = *opened, false
	}
	return c.Keep(err)
}

// Verify measures the whole archive, and goes on past gaps. With no cluster it takes default topics. It returns the error that a run would.
func (r *Replay) Verify(ctx context.Context, c *Cluster) (*Outlook, error) {
	return r.verify(ctx, c, checkpoint.State{}, nil)
}

// VerifyRest measures what is left to publish after [Replay.CheckTopics].
func (r *Replay) VerifyRest(ctx context.Context, c *Cluster) (*Outlook, error) {
	return r.verify(ctx, c, c.committed, c.Findings)
}

func (r *Replay) verify(ctx context.Context, c *Cluster, committed checkpoint.State, findings *Findings) (*Outlook, error) {
	v := &Outlook{Progress: r.newProgress(), Cluster: c}
	var firstGap error
	o, err := r.open(ctx, v.Progress, committed, binlog.ReadOptions{Survives: func(fault error) bool {
		if !errors.Is(fault, archive.ErrGap) {
			return false
		}
		v.Gaps = append(v.Gaps, source.PositionOf(fault).String()+": "+errors.Unwrap(fault).Error())
		if !r.Config.Source.AllowGaps {
			firstGap = cmp.Or(firstGap, fault)
		}
		return true
	}}, toVerify)
	if err != nil {
		return nil, err
	}
	defer o.log.Close()
	if v.Meter, err = sink.NewMeter(ctx, r.Config, v.add); err != nil {
		return nil, err
	}
	router := &sink.Router{Open: func(name string) (topic *kafka.Topic, err error) {
		if topic = new(r.DefaultTopic(name)); c != nil {
			err = c.openTopic(ctx, topic)
		}
		v.Meter.AddTopic(topic)
		return topic, err
	}}
	stopped := r.pump(ctx, o, output{v.Meter, router, findings})
	v.Faults = []error{v.Meter.Close(), cmp.Or(stopped, r.Log.CheckIncluded(&v.Reached))}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c != nil {
		v.Faults = slices.Concat(c.Refusals, v.Faults)
	}
	if v.Files, v.Bytes = len(r.Log.Files.Files), r.Log.Files.Size(); r.dump != nil {
		files, bytes := r.dump.Size()
		v.Files, v.Bytes = v.Files+files, v.Bytes+bytes
	}
	return v, cmp.Or(firstGap, cmp.Or(v.Faults...))
}
