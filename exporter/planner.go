package exporter

import (
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

const maxPlannedColumns = 1 << 17

// A planner keeps the plan for writing each table map's rows.
type planner struct {
	source *source
	plans  cache.Map[*parser.TableMap, *format.Table]
	twins  cache.Map[*parser.Column, *format.Table] // by the columns that they share
	owners map[string][]schema.Name                 // of topics
}

func newPlanner(from *source) planner {
	p := planner{source: from, owners: map[string][]schema.Name{}}
	p.plans.Limit, p.twins.Limit = maxPlannedColumns, maxPlannedColumns/16
	if from.format.Dialect == nil || from.mark.after.File == "" {
		return p
	}
	// Any table that is known where a run resumes may have had records before.
	for _, name := range from.mark.catalog.Tables() {
		if from.selects(name.Database, name.Table) {
			p.own(from.format.Topics.For(name.Database, name.Table), name)
		}
	}
	return p
}

// plan returns nil for a statement in the transaction format.
func (p *planner) plan(change *txn.Change) (*format.Table, error) {
	bound := change.Table
	if bound == nil {
		return p.planStatement(change.Statement)
	}
	if table, ok := p.plans.Get(bound); ok {
		return table, nil
	}
	table, err := p.planTable(bound)
	if err != nil {
		return nil, err
	}
	p.plans.Put(bound, table, table.Weight())
	return table, nil
}

func (p *planner) planTable(bound *parser.TableMap) (*format.Table, error) {
	s, name := p.source, schema.Name{Database: bound.Database, Table: bound.Table}
	rules, err := s.filter.Columns(bound)
	if err != nil {
		return nil, err
	}
	if s.format.Dialect == nil && rules.KeepAll() {
		return p.planPlain(bound)
	}
	table, err := format.NewTable(bound, rules, s.format)
	if err != nil || s.format.Dialect == nil {
		return table, err
	}
	for _, warning := range table.Warnings {
		s.warnOfTable(name, warning.Message, warning.Detail)
	}
	return table, p.claim(table.Topic, name)
}

// planPlain plans for a table whose name has no bearing on its values.
func (p *planner) planPlain(bound *parser.TableMap) (*format.Table, error) {
	if twin, ok := p.twins.Get(&bound.Columns[0]); ok {
		return twin.Twin(bound), nil
	}
	table, err := format.NewTable(bound, filter.ColumnRules{}, p.source.format)
	if err == nil {
		p.twins.Put(&bound.Columns[0], table, table.Weight())
	}
	return table, err
}

// claim keeps two tables from sharing a topic only because their names look alike there.
func (p *planner) claim(topic string, name schema.Name) error {
	topics := &p.source.format.Topics
	for _, owner := range p.owners[topic] {
		if topics.Meant(owner.Database, owner.Table) != topics.Meant(name.Database, name.Table) && !p.source.Config.Output.AllowSharedTopics {
			return config.Errorf("the tables %q and %q would share the topic %q. If the connector has them so, set output.allow_shared_topics; else leave one out with --exclude",
				owner, name, topic)
		}
	}
	p.own(topic, name)
	return nil
}

// own keeps a topic's first table, and one more that isn't meant to share it. Any other differs from one of these two.
func (p *planner) own(topic string, name schema.Name) {
	owners, topics := p.owners[topic], &p.source.format.Topics
	if len(owners) == 0 || len(owners) == 1 && topics.Meant(owners[0].Database, owners[0].Table) != topics.Meant(name.Database, name.Table) {
		p.owners[topic] = append(owners, name)
	}
}

// planStatement plans for the first table that DDL names.
func (p *planner) planStatement(ddl *txn.Statement) (*format.Table, error) {
	s := p.source
	if s.format.Dialect == nil {
		return nil, nil
	}
	tables, database := schema.Subjects(ddl)
	name := append(tables, schema.Name{Database: database})[0]
	if s.Config.Source.LowerCaseTableNames == 1 {
		name = schema.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	if !s.job.isDebezium() || !s.Config.Output.Debezium.Schemas {
		return format.NewTable(&parser.TableMap{Database: name.Database, Table: name.Table}, filter.ColumnRules{}, s.format)
	}
	described, err := s.tracker.Describe(name, ddl.MariaDB)
	if err != nil {
		return nil, err
	}
	return p.planTable(described)
}

var errPartialImage = &parser.Fault{
	Problem: "a row image leaves out columns, as binlog_row_image=MINIMAL and NOBLOB do, and this format needs whole rows",
	Remedy:  "The transaction format publishes what the log has. Otherwise leave the table out with --exclude, and take a snapshot of it",
}

// checkRows finds what would stop a dialect inside a transaction, before any of that goes out.
func (p *planner) checkRows(t *txn.Transaction) error {
	if p.source.format.Dialect == nil {
		return nil
	}
	return t.Each(func(change *txn.Change) error {
		if keep, _ := p.source.keeps(change); !keep || change.Statement != nil && change.Statement.DML {
			return nil
		}
		table, err := p.plan(change)
		if err == nil && change.Table != nil && !change.Rows.IsWhole(change.Table) {
			err = errPartialImage.With("%q", table.Name)
		}
		if err != nil {
			return change.Wrap(err)
		}
		return nil
	})
}
