package exporter

import (
	"context"
	"fmt"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/repair"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A Repair fills the hole in a Debezium connector's topics, and hands back. [PlanRepair] makes one.
//
// It keeps no state of its own. The connector's offset, its history and the pipeline's checkpoint show what an earlier try has done.
type Repair struct {
	Plan Plan

	options Options
	target  repair.Target
	saved   *repair.Saved
	// supersedes is true if the checkpoint is that of a replay that has been handed back.
	supersedes bool
	// isUnnoted is true if that checkpoint doesn't say so yet.
	isUnnoted       bool
	rewritesHistory bool
	result          Result
}

// Close drops the connections.
func (p *Repair) Close() { p.target.Cluster.Close() }

type step struct {
	text string
	do   func(context.Context) error
}

func (p *Repair) steps() (steps []step) {
	hasAPI := p.target.Connector.API != nil
	add := func(isNeeded bool, text string, do func(context.Context) error) {
		if isNeeded {
			steps = append(steps, step{text, do})
		}
	}
	if p.Plan.Hole != nil {
		add(hasAPI, "stop the connector", p.target.Stop)
		add(true, "publish the missing records", p.replay)
		add(true, "bring the schema history up to date", p.record)
		add(true, "move the connector's offset", p.move)
	}
	add(p.Plan.Hole == nil && p.isUnnoted, "note in the checkpoint that the connector has been moved", p.note)
	add(hasAPI, "resume the connector, and see it running", p.resume)
	return steps
}

// Run follows the plan. After an error, or if it is killed, another repair with the same settings carries on. m may be nil.
func (p *Repair) Run(ctx context.Context, m *metrics.Metrics) (Result, error) {
	p.options.Metrics = m
	if m == nil {
		p.options.Metrics = newReplay(p.options).options.Metrics
	}
	steps := p.steps()
	for i, s := range steps {
		p.options.Logger.Info("repairing", "step", s.text)
		err := s.do(ctx)
		if err == nil {
			continue
		}
		var left []string
		for _, later := range steps[i:] {
			left = append(left, later.text)
		}
		if isStop(ctx, err) {
			p.options.Logger.Warn("the repair is unfinished, and the same command carries on", "left", left)
			return p.result, context.Cause(ctx)
		}
		if p.options.Metrics.Status().Phase != metrics.Stopped { // or the replay has counted it
			p.options.Metrics.Failed(KindOf(err).String(), err)
			p.options.Metrics.Ended(metrics.Stopped)
		}
		return p.result, fmt.Errorf("%w\nThe repair is unfinished, and the same command carries on. It has yet to %s", err, strings.Join(left, "; "))
	}
	p.options.Metrics.Ended(metrics.Done)
	return p.result, nil
}

// replay plans again if the connector has stored more on its way to stopping.
func (p *Repair) replay(ctx context.Context) error {
	now, err := p.target.Read(ctx)
	if err == nil && !now.Equal(p.saved) {
		p.options.Logger.Info("the connector has moved since the plan", "to", now.Offset.String())
		again := *p
		again.saved = now
		err = again.plan(ctx, p.options.quiet())
		p.saved, p.supersedes, p.rewritesHistory, p.Plan.Hole = now, again.supersedes, again.rewritesHistory, again.Plan.Hole
	}
	if err != nil || p.Plan.Hole == nil {
		return err
	}
	if p.supersedes {
		if err := Reset(ctx, p.options.quiet(), ResetOptions{}); err != nil {
			return err
		}
	}
	r := newReplay(p.atOffset(p.options))
	p.result, err = r.runToEnd(ctx)
	switch back := p.result.HandBack; {
	case err != nil:
		return err
	case back == nil || back.Offsets == nil:
		return config.Errorf("the replay has ended where no connector can go on. See `binlog2kafka status`")
	}
	if p.rewritesHistory {
		p.result.HandBack.History = takeover.WholeHistory(&r.progress.reached)
	}
	return checkDecided(p.result.Undecided)
}

// record stops the connector once more, in case an operator has started it.
func (p *Repair) record(ctx context.Context) error {
	if p.result.HandBack == nil {
		return nil
	}
	if err := p.target.Stop(ctx); err != nil {
		return err
	}
	if err := p.target.CheckUnmoved(ctx, p.saved); err != nil {
		return err
	}
	if p.target.IsNew {
		writer := kafka.New(newReplay(p.options.quiet()).kafkaOptions(verifyPatience))
		defer writer.Close()
		if err := writer.CreateHistory(ctx, p.target.Connector.HistoryTopic); err != nil {
			return err
		}
	}
	return p.target.Record(ctx, p.result.HandBack.History)
}

func (p *Repair) move(ctx context.Context) error {
	if p.result.HandBack == nil {
		return nil
	}
	if err := p.target.Move(ctx, p.saved, p.result.HandBack.Offsets); err != nil {
		return err
	}
	p.result.HandBack.Done = true
	return p.note(ctx)
}

// note keeps `status` from advising a hand-back that would rewind the connector.
func (p *Repair) note(ctx context.Context) error {
	client := newReplay(p.options.quiet()).checkpointClient(0)
	defer client.Close()
	return client.Own(ctx, handedBack{client})
}

func (p *Repair) resume(ctx context.Context) error {
	hasMoved, err := p.target.Resume(ctx)
	if err == nil && !hasMoved {
		p.options.Logger.Warn("the connector runs, and has stored no later offset yet; see that it does after the next write, "+
			"since some versions stay running while they retry a position that is purged", "with", "curl "+p.target.Connector.API.URL()+"/offsets")
	}
	return err
}
