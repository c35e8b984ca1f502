package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A sizedPlan has its size at the time that it was stored.
type sizedPlan struct {
	*format.Table
	size int
}

// A planner keeps the plan for writing each table map's rows.
type planner struct {
	options *Options
	traits  format.Traits
	plans   cache.Map[*parser.TableMap, sizedPlan]
	tables  *format.Planner
	owners  map[string][]schema.Name // of topics
	noTable parser.TableMap
	made    int // bytes of plans, since the loader last asked
}

func newPlanner(o *Options) *planner {
	p := &planner{options: o, traits: o.Format.Traits(), tables: format.NewPlanner(o.Format), owners: map[string][]schema.Name{}}
	p.plans.Limit = int(o.Config.Memory.Budget) * planThirds / 3
	if !o.From.HasBegun() || p.traits.Topics.Template == "" {
		return p
	}
	// Any table that is known where a run resumes may have had records before.
	for _, name := range o.From.Catalog.Tables() {
		if o.Filter.Selects(name.Database, name.Table) {
			p.rival(p.traits.Topics.For(name.Database, name.Table), name)
		}
	}
	return p
}

func (p *planner) plan(change *txn.Change, guide format.Guide, definitions *schema.View) (_ *format.Table, err error) {
	if change.Statement != nil && p.traits.NeedsRows {
		return p.planStatement(change.Statement, guide, definitions)
	}
	bound := cmp.Or(change.Table, &p.noTable)
	known, isKnown := p.plans.Get(bound)
	if !isKnown {
		if known.Table, err = p.planTable(bound); err != nil {
			return nil, err
		}
		p.made += known.Size()
	}
	if size := known.Size(); size != known.size {
		p.plans.Put(bound, sizedPlan{known.Table, size}, size)
	}
	return known.Table, nil
}

// planStatement plans for the first table that DDL names.
func (p *planner) planStatement(ddl *txn.Statement, guide format.Guide, definitions *schema.View) (*format.Table, error) {
	tables, database := schema.Subjects(ddl)
	name := append(tables, schema.Name{Database: database})[0]
	if p.options.Config.Source.LowerCaseTableNames == 1 {
		name = schema.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	if guide == nil || !guide.NeedsColumns(ddl) || !p.options.Filter.Selects(name.Database, name.Table) {
		return p.planTable(&parser.TableMap{Database: name.Database, Table: name.Table})
	}
	described, err := definitions.Describe(name, ddl.MariaDB)
	if err != nil {
		return nil, err
	}
	return p.planTable(described)
}

func (p *planner) planTable(bound *parser.TableMap) (*format.Table, error) {
	if bound.Width() == 0 {
		return p.tables.Plan(bound, filter.ColumnRules{})
	}
	rules, err := p.options.Filter.Columns(bound)
	if err != nil {
		return nil, err
	}
	table, err := p.tables.Plan(bound, rules)
	if err != nil {
		return nil, err
	}
	name := schema.Name{Database: bound.Database, Table: bound.Table}
	for _, warning := range table.Warnings {
		p.options.Notices.WarnOfTable(name, warning.Message, warning.Detail)
	}
	if p.traits.Topics.Template == "" {
		return table, nil
	}
	if rival := p.rival(table.Topic, name); rival != nil && !p.options.Config.Output.AllowSharedTopics {
		return nil, config.Errorf("the tables %q and %q would share the topic %q. "+
			"If the connector has them so, set output.allow_shared_topics; else leave one out with --exclude", *rival, name, table.Topic)
	}
	return table, nil
}

// rival notes a topic's table, and returns another that has the topic only because their names look alike there.
// It keeps the first table and one rival of that: any other differs from one of these two.
func (p *planner) rival(topic string, name schema.Name) *schema.Name {
	owners, topics := p.owners[topic], &p.traits.Topics
	at := slices.IndexFunc(owners, func(owner schema.Name) bool {
		return topics.Meant(owner.Database, owner.Table) != topics.Meant(name.Database, name.Table)
	})
	if len(owners) == 0 || len(owners) == 1 && at == 0 {
		p.owners[topic] = append(owners, name)
	}
	if at < 0 {
		return nil
	}
	return &owners[at]
}
