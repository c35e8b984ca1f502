// Package repair fills the hole in a Debezium connector's topics, and hands back.
package repair

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A Repair keeps no state of its own. The connector's offset, its history and the pipeline's checkpoint show what an earlier try has done.
type Repair struct {
	Plan Plan
	// These are set as far as [Repair.Run] has got.
	Published *replay.Progress
	HandBack  *takeover.HandBack

	setup  *setup.Setup
	target target.Target
}

// New reads what the connector has saved, and makes the plan. It changes nothing. The caller closes the repair.
func New(ctx context.Context, o setup.Options) (*Repair, error) {
	switch o.Config.Source.Follow = false; {
	case o.Config.Connector.Config == "":
		return nil, config.Errorf("no connector is given: pass --connector with its URL, such as http://connect:8083/connectors/NAME")
	case o.Config.Source.Start != (config.Start{}):
		return nil, config.Errorf("a repair starts at the connector's own offset: leave out source.start, or use `binlog2kafka run`")
	}
	s, err := setup.New(ctx, o, setup.ToPublish)
	if err != nil {
		return nil, err
	}
	p := &Repair{setup: s, target: targetOf(s)}
	p.target.IsNew = s.Config.Source.Snapshot != ""
	var saved *target.Saved
	if err = failure.Unreachable(p.target.Cluster, p.followBrokers(ctx)); err == nil {
		saved, err = p.target.Read(ctx)
	}
	if err == nil {
		p.Plan, err = newPlan(ctx, s, &p.target, saved)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// followBrokers has missing topics created as they would be for the connector, where its settings leave that to the brokers.
func (p *Repair) followBrokers(ctx context.Context) error {
	settings := &p.setup.Config
	defaults, err := p.target.Cluster.BrokerDefaults(ctx)
	creates := p.target.Connector.CreatesTopics || defaults.CreatesTopics
	if err != nil || !creates || defaults.Partitions == 0 {
		return err
	}
	return cmp.Or(settings.Suggest("kafka.create.partitions", strconv.Itoa(defaults.Partitions)), settings.Suggest("kafka.create.enabled", "true"))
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
	add(p.Plan.Hole == nil && p.Plan.isUnnoted, "note in the checkpoint that the connector has been moved", p.note)
	add(hasAPI, "resume the connector, and see it running", p.resume)
	return steps
}

// Steps says what [Repair.Run] does.
func (p *Repair) Steps() (texts []string) {
	for _, s := range p.steps() {
		texts = append(texts, s.text)
	}
	return texts
}

// Run follows the plan. m may be nil.
func (p *Repair) Run(ctx context.Context, m *metrics.Metrics) error {
	p.setup.Metrics = cmp.Or(m, metrics.New("", time.Now))
	texts := p.Steps()
	for i, s := range p.steps() {
		p.setup.Logger.Info("repairing", "step", s.text)
		if err := s.do(ctx); err != nil {
			if err = p.setup.End(ctx, err); failure.IsStop(ctx, err) {
				p.setup.Logger.Warn("the repair is unfinished, and the same command carries on", "left", texts[i:])
				return err
			}
			return fmt.Errorf("%w\nThe repair is unfinished, and the same command carries on. It has yet to %s", err, strings.Join(texts[i:], "; "))
		}
	}
	return p.setup.End(ctx, nil)
}

// replay plans again if the connector has stored more on its way to stopping.
func (p *Repair) replay(ctx context.Context) error {
	now, err := p.target.Read(ctx)
	if err == nil && !now.Equal(p.Plan.saved) {
		p.setup.Logger.Info("the connector has moved since the plan", "to", now.Offset.String())
		p.Plan, err = newPlan(ctx, p.setup.Quiet(), &p.target, now)
	}
	if err != nil || p.Plan.Hole == nil {
		return err
	}
	if p.Plan.supersedes {
		if err := p.own(ctx, func(*kafka.Client) kafka.Job { return replay.Clearing() }); err != nil {
			return err
		}
	}
	if p.Published, err = p.setup.Publish(ctx, p.target.Start(p.Plan.saved)); err != nil {
		return err
	}
	end := &p.Published.Reached
	if p.HandBack = HandBackAt(ctx, p.setup, end); p.HandBack == nil || p.HandBack.Offsets == nil {
		return config.Errorf("the replay has ended where no connector can go on. See `binlog2kafka status`")
	}
	if p.Plan.rewritesHistory {
		p.HandBack.History = takeover.WholeHistory(end)
	}
	return checkDecided(end.UndecidedPositions())
}

// record stops the connector once more, in case an operator has started it.
func (p *Repair) record(ctx context.Context) error {
	if p.HandBack == nil {
		return nil
	}
	if err := p.target.Stop(ctx); err != nil {
		return err
	}
	if err := p.target.CheckUnmoved(ctx, p.Plan.saved); err != nil {
		return err
	}
	if p.target.IsNew {
		writer := kafka.New(p.setup.Quiet().KafkaOptions(setup.Patience))
		defer writer.Close()
		if err := writer.CreateLog(ctx, p.target.Connector.HistoryTopic); err != nil {
			return err
		}
	}
	return p.target.Record(ctx, p.HandBack.History)
}

func (p *Repair) move(ctx context.Context) error {
	if p.HandBack == nil {
		return nil
	}
	if err := p.target.Move(ctx, p.Plan.saved, p.HandBack.Offsets); err != nil {
		return err
	}
	p.HandBack.Done = true
	return p.note(ctx)
}

// note keeps `status` from advising a hand-back that would rewind the connector.
func (p *Repair) note(ctx context.Context) error {
	return p.own(ctx, func(client *kafka.Client) kafka.Job { return handedBack{client} })
}

// own does a job as the pipeline's owner.
func (p *Repair) own(ctx context.Context, job func(*kafka.Client) kafka.Job) error {
	client := p.setup.Quiet().CheckpointClient(0)
	defer client.Close()
	return client.Own(ctx, job(client))
}

func (p *Repair) resume(ctx context.Context) error {
	hasMoved, err := p.target.Resume(ctx)
	if err == nil && !hasMoved {
		p.setup.Logger.Warn("the connector runs, and has stored no later offset yet; see that it does after the next write, "+
			"since some versions stay running while they retry a position that is purged", "with", "curl "+p.target.Connector.API.URL()+"/offsets")
	}
	return err
}
