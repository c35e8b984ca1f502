package repair

import (
	"cmp"
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
)

// A Plan says what a repair would do. The exporter's type of that name says what is in it.
type Plan struct {
	Connector, State, Version, Offset, NewOffset string
	Hole                                         *replay.Outlook
	NewSchemas, Cautions                         []string

	saved *target.Saved // that it starts from
	// supersedes is true if the checkpoint is that of a replay that has been handed back, and isUnnoted if that doesn't say so yet.
	supersedes, isUnnoted bool
	rewritesHistory       bool
}

// A planner makes one plan.
type planner struct {
	Plan
	setup   *setup.Setup
	target  *target.Target
	hasDump bool
}

func newPlan(ctx context.Context, s *setup.Setup, of *target.Target, saved *target.Saved) (_ Plan, err error) {
	at := saved.Offset.String()
	if saved.Offset.File == "" {
		at = "none"
	}
	p := planner{setup: s, target: of, hasDump: len(s.Config.Source.Schema) > 0}
	p.Plan = Plan{Connector: of.Connector.Name, Version: s.Config.Output.Debezium.Version, Offset: at, NewOffset: at, saved: saved}
	if p.State, err = of.State(ctx); err == nil {
		err = p.planReplay(ctx)
	}
	if at != "none" && (p.Hole == nil && !p.supersedes || p.Hole != nil && p.Hole.Meter.First.File == "") {
		p.caution("nothing before the connector's offset was compared with the topics. " +
			"If the connector was restarted from now, the hole lies there, and this repair doesn't fill it")
	}
	return p.Plan, err
}

func (p *planner) caution(texts ...string) { p.Cautions = append(p.Cautions, texts...) }

func (p *planner) planReplay(ctx context.Context) error {
	if len(p.saved.History.Records) == 0 && !p.target.IsNew && !p.hasDump {
		return config.Errorf("topic %q has no schema history for the topic.prefix %q. If it has expired, give a dump as --schema, "+
			"and the repair writes the history anew", p.target.Connector.HistoryTopic, p.target.Prefix)
	}
	r, err := p.setup.Open(ctx, setup.ToPublish, p.target.Start(p.saved))
	if err != nil {
		return err
	}
	cluster := replay.NewCluster(p.setup.ReadOnlyClient())
	defer cluster.Client.Close()
	stored, err := cluster.Client.Check(ctx)
	earlier, unreadable := checkpoint.Decode(stored.State)
	if err := cmp.Or(err, unreadable, p.setup.Schemas.Check(ctx)); err != nil {
		return err
	}
	p.supersedes = p.saved.Offset.IsHandedBack(&earlier)
	p.isUnnoted = p.supersedes && earlier.Ended != checkpoint.HandedBack
	switch hasOffset := p.saved.Offset.File != ""; {
	case p.target.IsNew && hasOffset && p.supersedes && earlier.Snapshot != nil:
		return nil
	case p.target.IsNew && hasOffset:
		return config.Errorf("the connector has an offset, so it is not new. To fill a hole, leave out --snapshot. " +
			"To build its topics anew, stop it, and delete its offsets, its history and its topics")
	case p.target.IsNew && p.State != "stopped":
		return config.Errorf(`the connector is %s, and would take a snapshot of its own. Create it with "initial_state": "STOPPED"`, p.State)
	case p.target.IsNew:
		p.supersedes = false
	case p.supersedes:
		stored = kafka.Checkpoint{}
	}
	err = r.CheckTopics(ctx, cluster, &stored, p.setup.Logger)
	// One that has failed there needs a later archive. Any other shows, when it is resumed, that the server has its place.
	if mayGoOn := p.State != "failed" && p.State != ""; (p.supersedes || mayGoOn) && errors.Is(err, takeover.ErrOffsetAhead) {
		return nil
	}
	if err != nil {
		return err
	} else if cluster.Findings.IsOvertaken {
		return config.Errorf("the topics have records from after the archive's end, which the connector would send again if it were moved there. " +
			"Was it restarted past the hole? If not, add the later files")
	}
	hole, err := r.VerifyRest(ctx, cluster)
	if err != nil {
		return cmp.Or(errors.Join(cluster.Refusals...), err)
	}
	end := takeover.PositionAfter(&hole.Reached)
	if p.supersedes && end.String() == p.Offset {
		return nil
	}
	p.Hole, p.NewOffset, p.NewSchemas = hole, end.String(), p.setup.Schemas.Missing()
	back := takeover.HandBackAt(&hole.Reached)
	switch {
	case back != nil && back.Offsets == nil:
		return config.Errorf("%s", back.Cautions[len(back.Cautions)-1])
	case back != nil && !p.target.IsNew:
		err = p.planHistory(ctx, r.Log, back)
	}
	p.addCautions(cluster.Findings, back)
	return cmp.Or(err, checkDecided(hole.Reached.UndecidedPositions()), p.target.CheckWrite(ctx, p.saved, len(hole.Reached.DDL) > 0 || p.rewritesHistory))
}

// planHistory tries what the history would get, and decides whether it needs every table.
func (p *planner) planHistory(ctx context.Context, log *binlog.Log, back *takeover.HandBack) error {
	if p.rewritesHistory = p.saved.IsRewriting || len(p.saved.History.Records) == 0; !p.rewritesHistory {
		additions, err := p.target.Unrecorded(ctx, back.History)
		if err != nil || len(additions) == 0 && !p.hasDump {
			return err
		}
		lacksTable, err := takeover.TryAdditions(log, p.saved.History.Records, additions, &p.Hole.Reached)
		if err != nil {
			return err
		}
		p.rewritesHistory = lacksTable && p.hasDump
	}
	if p.rewritesHistory {
		back.Cautions = cautionOfHistory(back.Cautions, historyExpired)
	}
	return nil
}

// checkDecided refuses to hand back after a PREPARE whose rows are not published: the connector would never see them.
func checkDecided(undecided []config.Position) error {
	if len(undecided) == 0 {
		return nil
	}
	return config.Errorf("the XA transaction prepared at %s is undecided where the replay ends, and the connector would never see its rows. "+
		"Add the file that decides it; or, if the server still has that place, pass --stop-position %[1]s", undecided[0])
}

func (p *planner) addCautions(found *replay.Findings, back *takeover.HandBack) {
	switch p.State {
	case "":
		p.caution("without its URL the connector can't be stopped: it must be deleted, or its workers stopped, before you go on")
	case "running":
		p.caution("the connector is running, so the hole may be smaller once it has stopped, or there may be none")
	}
	if found.Matches == nil && !p.target.IsNew {
		p.caution("output.debezium.topic_check is off, so records that the connector sent after its offset are repeated")
	}
	outcome := map[string]string{
		"repeat": "These changes are published, and may be repeated or follow newer ones", "skip": "These changes are left out, and may be lost",
	}
	for _, doubt := range found.Doubts {
		p.caution(doubt + ". " + outcome[p.setup.Config.Output.Debezium.Ambiguous])
	}
	if back != nil {
		p.caution(back.Cautions...)
	}
	if p.Hole.Counts.Records > 0 {
		p.caution("consumers need isolation.level=read_committed, or they see the records of an interrupted try twice")
	}
}
