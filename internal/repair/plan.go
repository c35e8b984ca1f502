package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
)

// A Plan says what a repair would do. The exporter's type of that name says what is in it.
type Plan struct {
	Connector, State, Version, Offset, NewOffset string
	Hole                                         *replay.Outlook
	DDL                                          []checkpoint.DDL
	// Audit is nil if none was made.
	Audit                           *audit.Report
	Healings                        []Healing
	Mismatches                      []schema.Mismatch
	Snapshots, NewSchemas, Cautions []string

	saved *target.Saved // that it starts from
	// supersedes is true if the checkpoint is that of a replay that has been handed back, and isUnnoted if that doesn't say so yet.
	supersedes, isUnnoted            bool
	rewritesHistory, hasLostItsPlace bool
	incremental                      *takeover.Incremental
	// history and offsets are what the connector is to get where no replay hands back. They may be nil.
	history []json.RawMessage
	offsets json.RawMessage
}

func (p *Plan) caution(texts ...string) { p.Cautions = append(p.Cautions, texts...) }

// A planner makes the part of a plan that depends on what the connector has saved.
type planner struct {
	Plan
	*parts
	setup *setup.Setup // which may log less
}

func (r *parts) plan(ctx context.Context, s *setup.Setup, saved *target.Saved) (_ Plan, err error) {
	p := planner{parts: r, setup: s, Plan: Plan{Connector: r.target.Connector.Name, Version: s.Config.Output.Debezium.Version, Offset: "none", saved: saved}}
	if saved.HasOffset() {
		p.Offset = saved.Offset.String()
	}
	p.NewOffset = p.Offset
	if p.State, err = r.target.State(ctx); err != nil {
		return p.Plan, err
	}
	p.hasLostItsPlace = p.State == "failed" && r.target.HasLostItsPlace(ctx)
	p.planSnapshot()
	cluster := replay.NewCluster(s.ReadOnlyClient())
	defer cluster.Client.Close()
	stored, err := cluster.Client.Check(ctx)
	earlier, unreadable := checkpoint.Decode(stored.State)
	if err := cmp.Or(err, unreadable, s.Schemas.Check(ctx)); err != nil {
		return p.Plan, err
	}
	p.supersedes = !r.isNew && saved.Offset.IsHandedBack(&earlier)
	if p.isUnnoted = p.supersedes && earlier.Ended != checkpoint.HandedBack; p.supersedes {
		stored = kafka.Checkpoint{}
	}
	switch {
	case r.isNew && p.State != "stopped":
		err = config.Errorf(`the connector is %s, and would take a snapshot of its own. Create it with "initial_state": "STOPPED"`, p.State)
	case !r.isNew && !saved.HasOffset():
		err = p.planOffset()
	case !p.isPastArchive():
		err = p.planReplay(ctx, cluster, &stored)
	}
	if err == nil && p.Hole == nil && r.mender != nil {
		err = p.planAside(ctx)
	}
	return p.Plan, err
}

// isPastArchive is false for a connector that has failed there for want of its place, or with nothing else to mend. That needs later files.
func (p *planner) isPastArchive() bool {
	if p.mender == nil {
		return false
	}
	lack, end := p.mender.lack, takeover.PositionAfter(&p.mender.lack.End)
	if p.hasLostItsPlace || p.State == "failed" && lack.Report.Missing == 0 && p.saved.History.IsWhole() {
		return false
	}
	return !end.Reaches(&p.saved.Offset.Position) || p.State == "running" && lack.IsOvertaken // it stores its offset late
}

// planSnapshot carries an incremental one over, and acts on the signals that the connector has missed.
func (p *planner) planSnapshot() {
	p.incremental = takeover.IncrementalOf(p.saved.Offset, connect.ParseRelease(p.Version))
	if p.mender != nil {
		lack := p.mender.lack
		captured := slices.DeleteFunc(lack.End.Catalog.Tables(), func(name schema.Name) bool { return !p.captures(name) })
		for _, signal := range lack.Signals {
			if signal.IsCutOff && signal.Type == "" {
				p.caution("a hole has cut off an incremental snapshot whose signal is not in the archive: signal it again")
			} else if signal.IsLacking || signal.IsCutOff {
				p.incremental.Take(signal.Type, signal.Data, captured)
			}
		}
	}
	p.Snapshots = p.incremental.Tables()
}

// planOffset is for a connector that has none, and would start from now again if it were stopped.
func (p *planner) planOffset() error {
	if p.mender == nil {
		return config.Errorf("the connector has no stored offset, so only its topics can say what is missing: leave output.debezium.topic_check on")
	}
	lack := p.mender.lack
	at := takeover.PositionAfter(&lack.End)
	if p.State == "running" && lack.Report.Findings == 0 && !p.incremental.IsChanged {
		return nil
	}
	for _, record := range p.saved.History.Records {
		if bool(record.Position.Snapshot) && record.Position.Reaches(&at) {
			at = takeover.Position{File: record.Position.File, Pos: record.Position.Pos, GTIDs: record.Position.GTIDs}
		}
	}
	if p.rewritesHistory = at == takeover.PositionAfter(&lack.End); lack.IsOvertaken && p.State != "running" {
		return config.Errorf("the connector has no stored offset, and its topics have records from after the archive's end. Add the later files")
	}
	p.NewOffset, p.offsets = at.String(), p.incremental.OffsetsAt(p.target.Prefix, jsontext.Write(at))
	return nil
}

// planAside finds what the connector needs besides records, where it is at the archive's end or further.
func (p *planner) planAside(ctx context.Context) (err error) {
	end, log, history := &p.mender.lack.End, p.mender.formats.Log, &p.saved.History
	if p.incremental.IsChanged && p.saved.HasOffset() {
		p.offsets = p.incremental.OffsetsAt(p.target.Prefix, p.saved.Offset.Stored)
	}
	if p.rewritesHistory = p.rewritesHistory || !history.IsWhole(); !p.rewritesHistory && !history.HasSnapshot() && p.hasDump() {
		p.rewritesHistory, err = takeover.TryAdditions(log, history.Records, nil, end) // an earlier try may have been cut off
	}
	if p.rewritesHistory && err == nil {
		p.history = takeover.WholeHistory(end)
		_, err = takeover.TryAdditions(log, history.Records, p.history, end)
	}
	if p.rewritesHistory && p.saved.HasOffset() {
		p.caution(historyExpired, fmt.Sprintf("those are the tables as of %s: if one has been altered since, add the later files first", end.Position()))
	}
	appends := p.history != nil || p.mender.lack.Report.Ghost > 0
	if err != nil || !appends && p.offsets == nil {
		return err
	}
	return p.target.CheckWrite(ctx, p.saved, appends)
}
