package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// A Plan says what a [Repair] would do.
type Plan struct {
	Connector string `json:"connector"`
	State     string `json:"state,omitempty"` // as Kafka Connect says, in lower case
	Version   string `json:"debezium_version"`
	// Offset is where the connector is, and NewOffset where it goes on.
	Offset    string `json:"offset"`
	NewOffset string `json:"new_offset"`
	// Hole is what is left to publish. It is nil if the connector is at the archive's end or further.
	// What lies before the offset is taken for sent, and is not compared.
	Hole *Verification `json:"hole"`
	// PresentRecords are after the offset, and in the topics already.
	PresentRecords int64 `json:"present_records"`
	// DDL is all that the schema history lacked at the offset.
	DDL        []DDL    `json:"ddl"`
	NewSchemas []string `json:"new_schemas"` // the registry's subjects that get one
	Cautions   []string `json:"cautions"`
	Steps      []string `json:"steps"`
}

// DDL is a statement in the hole. Its SQL is empty if that holds a credential.
type DDL struct {
	Position
	Database string `json:"database"`
	SQL      string `json:"sql"`
}

// PlanRepair reads the offset and the history of the connector in the settings, and checks the archive, the topics and the registry.
// It changes nothing. The caller closes the repair.
func PlanRepair(ctx context.Context, options Options) (*Repair, error) {
	r := newFiniteReplay(options)
	switch {
	case r.config.Connector.Config == "":
		return nil, config.Errorf("no connector is given: pass --connector with its URL, such as http://connect:8083/connectors/NAME")
	case r.config.Source.Start != (config.Start{}):
		return nil, config.Errorf("a repair starts at the connector's own offset: leave out source.start, or use `binlog2kafka run`")
	}
	if err := r.require(ctx, config.NeedPaths|config.NeedTopic|config.NeedPipeline); err != nil {
		return nil, err
	}
	p := &Repair{options: r.options, target: r.target()}
	p.target.IsNew = r.config.Source.Snapshot != ""
	err := unreachable(p.target.Cluster, p.followBrokers(ctx))
	if err == nil {
		p.saved, err = p.target.Read(ctx)
	}
	if err == nil {
		err = p.plan(ctx, p.options)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// followBrokers has missing topics created as they would be for the connector, where its settings leave that to the brokers.
func (p *Repair) followBrokers(ctx context.Context) error {
	settings := &p.options.Config
	defaults, err := p.target.Cluster.BrokerDefaults(ctx)
	creates := p.target.Connector.CreatesTopics || defaults.CreatesTopics
	if err != nil || !creates || defaults.Partitions == 0 {
		return err
	}
	return cmp.Or(settings.Suggest("kafka.create.partitions", strconv.Itoa(defaults.Partitions)), settings.Suggest("kafka.create.enabled", "true"))
}

// atOffset returns options that start where the connector was when it was last read.
func (p *Repair) atOffset(options Options) Options {
	if p.target.IsNew {
		return options
	}
	offsets, history := "the connector's offsets", "topic "+p.target.Connector.HistoryTopic
	options.store = storage.WithFiles{Store: options.store, Files: map[string][]byte{offsets: p.saved.Offsets, history: p.saved.History}}
	source := &options.Config.Source
	if source.Start.DebeziumOffset = offsets; len(p.saved.History) > 0 {
		source.Schema = append(slices.Clone(source.Schema), history)
	}
	return options
}

func (p *Repair) plan(ctx context.Context, options Options) (err error) {
	at := p.saved.Offset.String()
	if p.saved.Offset.File == "" {
		at = "none"
	}
	p.Plan = Plan{
		Connector: p.target.Connector.Name, Version: options.Config.Output.Debezium.Version, Offset: at, NewOffset: at,
		DDL: []DDL{}, NewSchemas: []string{}, Cautions: []string{},
	}
	p.Plan.State, err = p.target.State(ctx)
	if err == nil {
		err = p.planReplay(ctx, newReplay(p.atOffset(options)))
	}
	if hole := p.Plan.Hole; at != "none" && (hole == nil && !p.supersedes || hole != nil && hole.First.File == "") {
		p.Plan.Cautions = append(p.Plan.Cautions, "nothing before the connector's offset was compared with the topics. "+
			"If the connector was restarted from now, the hole lies there, and this repair doesn't fill it")
	}
	for _, s := range p.steps() {
		p.Plan.Steps = append(p.Plan.Steps, s.text)
	}
	return err
}

func (p *Repair) planReplay(ctx context.Context, r *replay) error {
	hasDump := len(p.options.Config.Source.Schema) > 0
	if len(p.saved.History) == 0 && !p.target.IsNew && !hasDump {
		return config.Errorf("topic %q has no schema history for the topic.prefix %q. If it has expired, give a dump as --schema, "+
			"and the repair writes the history anew", p.target.Connector.HistoryTopic, p.target.Prefix)
	}
	if err := r.open(ctx, config.NeedPaths|config.NeedTopic|config.NeedPipeline); err != nil {
		return err
	}
	cluster := &clusterCheck{client: r.readOnlyClient(), hasShapes: true, isOfRest: true}
	defer cluster.client.Close()
	stored, err := cluster.client.Check(ctx)
	earlier, unreadable := checkpoint.Decode(stored.State)
	if err := cmp.Or(err, unreadable, r.options.schemas.Check(ctx)); err != nil {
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
	case p.target.IsNew && p.Plan.State != "stopped":
		return config.Errorf(`the connector is %s, and would take a snapshot of its own. Create it with "initial_state": "STOPPED"`, p.Plan.State)
	case p.target.IsNew:
		p.supersedes = false
	case p.supersedes:
		stored = kafka.Checkpoint{}
	}
	err = cluster.checkTopics(ctx, r, &stored)
	// One that has failed there needs a later archive. Any other shows, when it is resumed, that the server has its place.
	if mayGoOn := p.Plan.State != "failed" && p.Plan.State != ""; (p.supersedes || mayGoOn) && errors.Is(err, takeover.ErrOffsetAhead) {
		return nil
	}
	var hole *Verification
	if err == nil {
		hole, err = r.verify(ctx, cluster)
	}
	end := takeover.PositionAfter(&r.progress.reached)
	if err != nil || p.supersedes && end.String() == p.Plan.Offset {
		return cmp.Or(errors.Join(cluster.refusals...), err)
	}
	p.Plan.Hole, p.Plan.NewOffset, p.Plan.PresentRecords = hole, end.String(), r.progress.result.PresentRecords
	p.Plan.NewSchemas = append(p.Plan.NewSchemas, r.options.schemas.Missing()...)
	for _, ddl := range r.progress.reached.DDL {
		p.Plan.DDL = append(p.Plan.DDL, DDL(ddl))
	}
	back := takeover.HandBackAt(&r.progress.reached)
	switch {
	case back != nil && back.Offsets == nil:
		return config.Errorf("%s", back.Cautions[len(back.Cautions)-1])
	case back != nil && !p.target.IsNew:
		err = p.planHistory(ctx, r, back, hasDump)
	}
	p.caution(cluster.topics, back)
	return cmp.Or(err, checkDecided(hole.Undecided), p.target.CheckWrite(ctx, p.saved, len(p.Plan.DDL) > 0 || p.rewritesHistory))
}

// planHistory tries what the history would get, and decides whether it needs every table.
func (p *Repair) planHistory(ctx context.Context, r *replay, back *takeover.HandBack, hasDump bool) error {
	if p.rewritesHistory = p.saved.IsRewriting || len(p.saved.History) == 0; !p.rewritesHistory {
		additions, err := p.target.Unrecorded(ctx, back.History)
		if err != nil || len(additions) == 0 && !hasDump {
			return err
		}
		lacksTable, err := takeover.TryAdditions(r.log, p.saved.History, additions, &r.progress.reached)
		if err != nil {
			return err
		}
		p.rewritesHistory = lacksTable && hasDump
	}
	if p.rewritesHistory {
		back.Cautions = cautionOfHistory(back.Cautions, historyExpired)
	}
	return nil
}

// checkDecided refuses to hand back after a PREPARE whose rows are not published: the connector would never see them.
func checkDecided(undecided []Position) error {
	if len(undecided) == 0 {
		return nil
	}
	return config.Errorf("the XA transaction prepared at %s is undecided where the replay ends, and the connector would never see its rows. "+
		"Add the file that decides it; or, if the server still has that place, pass --stop-position %[1]s", undecided[0])
}

func (p *Repair) caution(check *takeover.Check, back *takeover.HandBack) {
	add := func(format string, args ...any) {
		p.Plan.Cautions = append(p.Plan.Cautions, fmt.Sprintf(format, args...))
	}
	switch p.Plan.State {
	case "":
		add("without its URL the connector can't be stopped: it must be deleted, or its workers stopped, before you go on")
	case "running":
		add("the connector is running, so the hole may be smaller once it has stopped, or there may be none")
	}
	if check == nil && !p.target.IsNew {
		add("output.debezium.topic_check is off, so records that the connector sent after its offset are repeated")
	} else if check != nil {
		outcome := map[string]string{
			"repeat": "These changes are published, and may be repeated or follow newer ones", "skip": "These changes are left out, and may be lost",
		}
		for _, doubt := range check.Doubts {
			add("%s. %s", doubt, outcome[p.options.Config.Output.Debezium.Ambiguous])
		}
	}
	if back != nil {
		p.Plan.Cautions = append(p.Plan.Cautions, back.Cautions...)
	}
	if slices.ContainsFunc(p.Plan.Hole.Topics, func(t TopicLoad) bool { return t.Records > 0 }) {
		add("consumers need isolation.level=read_committed, or they see the records of an interrupted try twice")
	}
}
