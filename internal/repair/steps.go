package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A step is asked whether it is needed when its turn has come, since the plan can change as the connector stops.
type step struct {
	text     string
	isNeeded func() bool
	do       func(context.Context) error
}

// A stop is what a repair knows of a connector that it has stopped.
type stop struct {
	// isOwed is true until it has been resumed, unless it was found stopped.
	isOwed bool
	// wouldRepeat is true while the topics may have our records from after its offset, and it could send them too.
	wouldRepeat, hasLostItsPlace bool
}

func (p *Repair) hasAPI() bool { return p.target.Connector != nil && p.target.Connector.API != nil }

func (p *Repair) steps() []step {
	plan := &p.Plan
	publishes := func() bool { return plan.Hole != nil || len(plan.Healings) > 0 }
	replays := func() bool { return plan.Hole != nil }
	return []step{
		{"write the schema history anew", func() bool { return plan.history != nil }, p.rewriteHistory},
		{"stop the connector", func() bool { return p.hasAPI() && (publishes() || plan.offsets != nil) }, p.stopConnector},
		{"see that nothing writes the topics", func() bool { return !p.hasAPI() && len(plan.Healings) > 0 }, func(ctx context.Context) error {
			return p.mender.checkStopped(ctx)
		}},
		{"store the connector's offset, with any snapshot to take", func() bool { return plan.offsets != nil }, p.storeOffset},
		{"publish the missing records", publishes, p.publish},
		{"bring the schema history up to date", replays, p.record},
		{"move the connector's offset", replays, p.move},
		{"note in the checkpoint that the connector has been moved", func() bool { return !publishes() && plan.isUnnoted }, p.note},
		{"resume the connector, and see it running", p.hasAPI, p.resume},
		{"audit the topics", func() bool { return p.mender != nil && publishes() }, p.auditAfter},
	}
}

// Steps says what [Repair.Run] does.
func (p *Repair) Steps() []string { return textsOf(p.steps()) }

func textsOf(steps []step) (texts []string) {
	for _, s := range steps {
		if s.isNeeded() {
			texts = append(texts, s.text)
		}
	}
	return texts
}

// Run follows the plan. m may be nil.
func (p *Repair) Run(ctx context.Context, m *metrics.Metrics) error {
	p.setup.Metrics, p.Audit = cmp.Or(m, metrics.New("", time.Now)), p.Plan.Audit
	for steps := p.steps(); len(steps) > 0; steps = steps[1:] {
		if !steps[0].isNeeded() {
			continue
		}
		p.setup.Logger.Info("repairing", "step", steps[0].text)
		if err := steps[0].do(ctx); err != nil {
			p.restore(ctx)
			if err = p.setup.End(ctx, err); failure.IsStop(ctx, err) {
				p.setup.Logger.Warn("the repair is unfinished, and the same command carries on", "left", textsOf(steps))
				return err
			}
			return fmt.Errorf("%w\nThe repair is unfinished, and the same command carries on. It has yet to %s", err, strings.Join(textsOf(steps), "; "))
		}
	}
	return p.setup.End(ctx, nil)
}

// restore leaves a connector as it was found or running, unless it would then repeat records.
func (p *Repair) restore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), setup.Patience)
	defer cancel()
	switch {
	case !p.stop.isOwed:
	case p.stop.wouldRepeat:
		p.setup.Logger.Warn("the connector stays stopped, since it would send again what the repair has published past its offset")
	default:
		if err := p.target.Connector.API.Resume(ctx); err != nil {
			p.setup.Logger.Warn("the connector is still stopped", "cause", err.Error())
		}
	}
}

// stopConnector first reads what the topics have gained, so that little is left to read while it is stopped.
func (p *Repair) stopConnector(ctx context.Context) error {
	if len(p.Plan.Healings) > 0 {
		if _, err := p.mender.catchUp(ctx); err != nil {
			return err
		}
	}
	p.stop = stop{isOwed: p.Plan.State != "stopped", hasLostItsPlace: p.Plan.hasLostItsPlace}
	if err := p.target.Stop(ctx); err != nil {
		return err
	}
	now, err := p.target.Read(ctx)
	if err != nil || now.Equal(p.Plan.saved) && p.Plan.State != "running" {
		return err
	}
	plan, err := p.plan(ctx, p.setup.Quiet(), now)
	if err != nil {
		return err
	}
	p.addFindings(&plan)
	p.Plan = plan
	return p.rewriteHistory(ctx)
}

func (p *Repair) rewriteHistory(ctx context.Context) (err error) {
	if p.Plan.history != nil {
		err = p.addToHistory(ctx, p.Plan.history)
	}
	return err
}

func (p *Repair) addToHistory(ctx context.Context, records []json.RawMessage) error {
	if p.isNew || p.Plan.rewritesHistory {
		writer := kafka.New(p.setup.Quiet().KafkaOptions(setup.Patience))
		defer writer.Close()
		if err := writer.CreateLog(ctx, p.target.Connector.HistoryTopic); err != nil {
			return err
		}
	}
	return p.target.Record(ctx, records)
}

// storeOffset comes before the records, since the signals are known to be missing only until those are there.
func (p *Repair) storeOffset(ctx context.Context) error {
	return p.target.Move(ctx, p.Plan.saved, p.Plan.offsets)
}

func (p *Repair) publish(ctx context.Context) (err error) {
	if p.Plan.supersedes {
		if err := p.own(ctx, func(*kafka.Client) kafka.Job { return replay.Clearing() }); err != nil {
			return err
		}
	}
	if p.Plan.Hole == nil {
		return p.heal(ctx)
	}
	var prelude replay.Prelude
	if len(p.Plan.Healings) > 0 {
		prelude = p.mender.prelude
	}
	p.stop.wouldRepeat = p.Plan.Hole.Counts.Records > 0 && !p.stop.hasLostItsPlace
	if p.Published, err = p.setup.Publish(ctx, p.start(p.Plan.saved), prelude); err != nil {
		return err
	}
	end := &p.Published.Reached
	if p.HandBack = HandBackAt(ctx, p.setup, end); p.HandBack == nil || p.HandBack.Offsets == nil {
		return config.Errorf("the replay has ended where no connector can go on. See `binlog2kafka status`")
	}
	if len(p.Plan.Snapshots) > 0 {
		p.HandBack.Offsets = p.Plan.incremental.OffsetsAt(p.target.Prefix, jsontext.Write(takeover.PositionAfter(end)))
	}
	if p.Plan.rewritesHistory {
		p.HandBack.History = takeover.WholeHistory(end)
	}
	return checkDecided(end.Undecided.Positions())
}

// heal publishes what lies behind the offset, with no replay.
func (p *Repair) heal(ctx context.Context) error {
	client := kafka.New(p.setup.KafkaOptions(0))
	defer client.Close()
	r := p.mender.formats
	r.Log.Metrics = p.setup.Metrics
	done, err := r.PublishAside(ctx, client, p.mender.prelude)
	if done.Reached = p.mender.lack.End; p.Published == nil {
		p.Published = done
	} else {
		p.Published.Add(&done.Tally)
	}
	return err
}

// record stops the connector once more, in case an operator has started it.
func (p *Repair) record(ctx context.Context) error {
	if err := p.target.Stop(ctx); err != nil {
		return err
	} else if err := p.target.CheckUnmoved(ctx, p.Plan.saved); err != nil {
		return err
	}
	return p.addToHistory(ctx, p.HandBack.History)
}

func (p *Repair) move(ctx context.Context) error {
	if err := p.target.Move(ctx, p.Plan.saved, p.HandBack.Offsets); err != nil {
		return err
	}
	p.HandBack.Done, p.stop.wouldRepeat = true, false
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
	if p.stop.isOwed = err != nil && p.stop.isOwed; err == nil && !hasMoved {
		p.setup.Logger.Info("the connector runs, and stores a later offset after the next write to a table that it captures")
	}
	return err
}

// auditAfter mends once more what a dump shows, since a key that lacked changes of the log was left to those.
func (p *Repair) auditAfter(ctx context.Context) (err error) {
	if err := p.mender.look(ctx); err != nil {
		return err
	}
	if p.Audit = p.mender.lack.Report; p.dump == "" {
		return nil
	} else if p.trial, err = p.mender.try(ctx); err != nil || len(p.trial.topics) == 0 {
		return err
	}
	p.setup.Logger.Info("the dump shows more, now that the log's changes are there")
	if p.stop.isOwed = p.hasAPI(); p.hasAPI() {
		err = p.target.Stop(ctx)
	}
	if err == nil {
		err = p.heal(ctx)
	}
	if err == nil && p.hasAPI() {
		err = p.resume(ctx)
	}
	if err == nil {
		err = p.mender.look(ctx)
	}
	p.Audit = p.mender.lack.Report
	return err
}
