// Package repair mends a connector's topics. It sends what an audit finds lacking behind the offset, replays what lies past that, and hands back.
package repair

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Repair keeps no state of its own. The topics, the connector's offset, its history and the pipeline's checkpoint show what an earlier try has done.
type Repair struct {
	Plan Plan
	// These are set as far as [Repair.Run] has got. Audit is that of the topics afterwards.
	Published *replay.Progress
	HandBack  *takeover.HandBack
	Audit     *audit.Report

	parts
	stop stop
}

// parts last for all of a repair's plans.
type parts struct {
	setup  *setup.Setup
	target target.Target // with no connector for Maxwell and Canal
	// isNew is true for a connector that is to start after a dump, with topics that have no records.
	isNew bool
	dump  string // that the topics are held against

	// mender is nil where there is no audit, and unaudited then says why.
	mender    *mender
	unaudited string
	trial     *trial
	untraced  schema.Untraced
}

// New audits the topics, reads what the connector has saved, and makes the plan. It changes nothing. The caller closes the repair.
func New(ctx context.Context, o setup.Options) (*Repair, error) {
	o.Config.Source.Follow = false
	if o.Config.Connector.Config == "" && tools[o.Config.Output.Format] == "" {
		return nil, config.Errorf("no connector is given: pass --connector with its URL, such as http://connect:8083/connectors/NAME; " +
			"or --format maxwell or canal, with --topic")
	}
	s, err := setup.New(ctx, o, setup.ToPublish)
	if err != nil {
		return nil, err
	}
	p := &Repair{parts: parts{setup: s, target: targetOf(s), dump: s.Config.Source.Snapshot}}
	if s.Connector == nil {
		err = p.planTool(ctx, o)
	} else {
		err = p.planConnector(ctx, o)
	}
	if err != nil {
		p.Close()
		return nil, failure.Unreachable(p.target.Cluster, err)
	}
	p.addFindings(&p.Plan)
	return p, nil
}

// Close drops the connections.
func (p *Repair) Close() {
	p.mender.close()
	p.target.Cluster.Close()
}

func (p *Repair) planConnector(ctx context.Context, o setup.Options) error {
	if err := p.followBrokers(ctx); err != nil {
		return err
	}
	saved, err := p.target.Read(ctx)
	if err != nil {
		return err
	}
	if p.isNew = p.dump != "" && saved.IsNew(); p.isNew {
		if p.Plan, err = p.plan(ctx, p.setup, saved); !errors.Is(err, takeover.ErrHasRecords) {
			return err
		}
	}
	own := &p.setup.Config.Source
	if p.isNew, own.Start, own.Snapshot = false, (config.Start{}), ""; !saved.History.HasSnapshot() && len(own.Schema) == 0 && p.dump != "" {
		own.Schema = []string{p.dump}
	}
	if !saved.History.IsWhole() && !p.hasDump() {
		return config.Errorf("topic %q, the schema history of the topic.prefix %q, is lost or has expired: give a dump as --schema, and the repair writes it anew. "+
			"If it is on another cluster, save it, give it as --schema to `binlog2kafka run`, and hand back by hand. If the connector is new, pass --snapshot",
			p.target.Connector.HistoryTopic, p.target.Prefix)
	}
	switch err := p.audit(ctx, o, saved.History); {
	case source.IsBadInput(err) && p.dump == "" && saved.HasOffset():
		if p.Plan, _ = p.plan(ctx, p.setup.Quiet(), saved); p.Plan.Hole == nil { // all that can be wrong lies behind the offset
			return err
		}
		p.unaudited = "the audit has failed: " + err.Error()
	case err != nil:
		return err
	}
	p.Plan, err = p.plan(ctx, p.setup, saved)
	return err
}

// tools are the writers that the user stops and starts, by their formats.
var tools = map[string]string{"maxwell": "Maxwell", "canal": "Canal"}

func (p *Repair) planTool(ctx context.Context, o setup.Options) error {
	if err := p.audit(ctx, o, takeover.History{}); err != nil {
		return err
	}
	p.Plan = Plan{Connector: tools[o.Config.Output.Format]}
	if lack := p.mender.lack; !lack.IsOvertaken && lack.Report.Offset == "" && len(p.trial.topics) > 0 {
		p.Plan.NewOffset = new(takeover.PositionAfter(&lack.End)).String()
	}
	return nil
}

// audit takes the options as they were given.
func (r *parts) audit(ctx context.Context, o setup.Options, history takeover.History) (err error) {
	if r.setup.Connector != nil && r.setup.Config.Output.Debezium.TopicCheck == "off" && r.dump == "" {
		r.unaudited = "output.debezium.topic_check is off"
		return nil
	}
	r.setup.Logger.Info("auditing the topics")
	r.mender, err = newMender(ctx, r.setup, &r.target, audit.Options{Options: o, OnDDL: r.seeDefinitions(history)}, history)
	if err != nil {
		return err
	} else if !history.HasSnapshot() {
		r.seeDumps(ctx)
	}
	r.trial, err = r.mender.try(ctx)
	return err
}

// seeDefinitions takes a history's statements, and returns what takes the log's.
func (r *parts) seeDefinitions(history takeover.History) func(config.Position, *txn.Statement) {
	for _, record := range history.Records {
		r.untraced.See(schema.Record{Database: record.Database, SQL: record.SQL}, "")
	}
	return func(at config.Position, ddl *txn.Statement) {
		r.untraced.See(schema.Record{Database: ddl.Database, SQL: ddl.SQL}, at.String())
	}
}

func (r *parts) seeDumps(ctx context.Context) {
	options := r.mender.formats.Log.DumpOptions()
	options.Warn, options.Defined = func(schema.Name, string, string) {}, func(name schema.Name, sql []byte) {
		r.untraced.See(schema.Record{Database: name.Database, SQL: string(sql)}, "")
	}
	_, _ = schema.ReadDumps(ctx, r.setup.Config.Source.Schema, options) // the audit has read them; a history among them has no more to say
}

func (r *parts) hasDump() bool { return len(r.setup.Config.Source.Schema) > 0 }

func (r *parts) captures(name schema.Name) bool {
	return r.mender.formats.Log.Filter.Selects(name.Database, name.Table)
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
