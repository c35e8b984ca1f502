package exporter

import (
	"context"

	"github.com/binlog2kafka/binlog2kafka/internal/repair"
	"github.com/binlog2kafka/binlog2kafka/metrics"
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

// A Repair fills the hole in a Debezium connector's topics, and hands back. [PlanRepair] makes one.
//
// It keeps no state of its own. The connector's offset, its history and the pipeline's checkpoint show what an earlier try has done.
type Repair struct {
	Plan Plan

	inner *repair.Repair
}

// PlanRepair reads the offset and the history of the connector in the settings, and checks the archive, the topics and the registry.
// It changes nothing. The caller closes the repair.
func PlanRepair(ctx context.Context, options Options) (*Repair, error) {
	inner, err := repair.New(ctx, options.inner())
	if err != nil {
		return nil, err
	}
	p := &inner.Plan
	plan := Plan{
		Connector: p.Connector, State: p.State, Version: p.Version, Offset: p.Offset, NewOffset: p.NewOffset, Hole: verificationOf(p.Hole, nil),
		DDL: []DDL{}, NewSchemas: append([]string{}, p.NewSchemas...), Cautions: append([]string{}, p.Cautions...), Steps: inner.Steps(),
	}
	if p.Hole != nil {
		plan.PresentRecords = p.Hole.Counts.PresentRecords
		for _, ddl := range p.Hole.Reached.DDL {
			plan.DDL = append(plan.DDL, DDL(ddl))
		}
	}
	return &Repair{plan, inner}, nil
}

// Run follows the plan. After an error, or if it is killed, another repair with the same settings carries on. m may be nil.
func (p *Repair) Run(ctx context.Context, m *metrics.Metrics) (result Result, err error) {
	err = p.inner.Run(ctx, m)
	if p.Plan.Hole = verificationOf(p.inner.Plan.Hole, nil); p.inner.Published != nil {
		result = resultOf(p.inner.Published)
		result.HandBack = (*HandBack)(p.inner.HandBack)
	}
	return result, err
}

// Close drops the connections.
func (p *Repair) Close() { p.inner.Close() }
