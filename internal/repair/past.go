package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
)

// The plan for a hole past the offset, which a replay fills.

// start returns where that begins. A new connector's is after its dump, and a history that has expired in part defines nothing.
func (r *parts) start(saved *target.Saved) takeover.Saved {
	switch {
	case r.isNew:
		return takeover.Saved{}
	case !saved.History.IsWhole():
		return takeover.Saved{Offset: saved.Offset}
	}
	return saved.Saved
}

func (p *planner) planReplay(ctx context.Context, cluster *replay.Cluster, stored *kafka.Checkpoint) error {
	r, err := p.setup.Open(ctx, setup.ToPublish, p.start(p.saved))
	if err != nil {
		return err
	}
	err = r.CheckTopics(ctx, cluster, stored, p.setup.Logger)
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
	p.DDL = slices.DeleteFunc(slices.Clone(hole.Reached.DDL), func(ddl checkpoint.DDL) bool {
		tables := schema.Record{Database: ddl.Database, SQL: ddl.SQL}.Tables()
		return len(tables) > 0 && !slices.ContainsFunc(tables, func(name schema.Name) bool { return r.Log.Filter.Selects(name.Database, name.Table) })
	})
	back := takeover.HandBackAt(&hole.Reached)
	switch {
	case back != nil && back.Offsets == nil:
		return config.Errorf("%s", back.Cautions[len(back.Cautions)-1])
	case back != nil && !p.isNew:
		err = p.planHistory(ctx, r.Log, back)
	}
	p.addCautions(cluster.Findings, back)
	return cmp.Or(err, checkDecided(hole.Reached.Undecided.Positions()), p.target.CheckWrite(ctx, p.saved, len(hole.Reached.DDL) > 0 || p.rewritesHistory))
}

// planHistory tries what the history would get, and decides whether it needs every table.
func (p *planner) planHistory(ctx context.Context, log *binlog.Log, back *takeover.HandBack) error {
	if p.rewritesHistory = p.saved.IsRewriting || !p.saved.History.IsWhole(); !p.rewritesHistory {
		additions, err := p.target.Unrecorded(ctx, back.History)
		if err != nil || len(additions) == 0 && !p.hasDump() {
			return err
		}
		lacksTable, err := takeover.TryAdditions(log, p.saved.History.Records, additions, &p.Hole.Reached)
		if err != nil {
			return err
		}
		p.rewritesHistory = lacksTable && p.hasDump()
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
	if p.State == "running" {
		p.caution("the connector is running, so the hole may be smaller once it has stopped, or there may be none")
	}
	if found.Matches == nil && !p.isNew {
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
}
