package exporter

import (
	"context"
	"encoding/json"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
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
	// Hole is what is left to publish past the offset. It is nil if the connector is at the archive's end or further.
	Hole *Verification `json:"hole"`
	// Audit is the report on all that lies behind the offset, as `audit --output json` prints it. It is null if none was made.
	Audit json.RawMessage `json:"audit"`
	// Healings are what the topics get of that, and of a dump.
	Healings []Healing `json:"healings"`
	// Mismatches can leave a topic unlike its table, which only a dump mends.
	Mismatches []Mismatch `json:"mismatches"`
	// Snapshots are the tables whose incremental snapshot the connector goes on with, or begins.
	Snapshots []string `json:"incremental_snapshots"`
	// PresentRecords are after the offset, and in the topics already.
	PresentRecords int64 `json:"present_records"`
	// DDL is what the schema history lacked at the offset, but for that of tables which the connector doesn't capture.
	DDL        []DDL    `json:"ddl"`
	NewSchemas []string `json:"new_schemas"` // the registry's subjects that get one
	Cautions   []string `json:"cautions"`
	Steps      []string `json:"steps"`
}

// A Healing is what one topic gets, besides a hole past the offset.
type Healing struct {
	Topic   string `json:"topic"`
	Changes int64  `json:"changes"` // that are missing
	Rows    int64  `json:"rows"`    // of a dump, that are stale or absent
	Ghosts  int64  `json:"ghosts"`
}

// A Mismatch is something that changes a table's rows, with none of those in the log.
type Mismatch struct {
	Table string `json:"table"`
	Cause string `json:"cause"`
	At    string `json:"at,omitempty"` // where that was last
}

// DDL is a statement in the hole. Its SQL is empty if that holds a credential.
type DDL struct {
	Position
	Database string `json:"database"`
	SQL      string `json:"sql"`
}

// A Repair mends the topics of a Debezium connector, and hands back; or those of Maxwell or Canal. [PlanRepair] makes one.
//
// It keeps no state of its own. The topics, the connector's offset, its history and the pipeline's checkpoint show what an earlier try has done.
type Repair struct {
	Plan Plan
	// Findings are those that are left after [Repair.Run], and Audit is their report, as in a plan.
	Findings int64
	Audit    json.RawMessage

	inner *repair.Repair
}

// PlanRepair audits the topics, reads the offset and the history of the connector in the settings, and checks the archive and the registry.
// It changes nothing. The caller closes the repair.
func PlanRepair(ctx context.Context, options Options) (*Repair, error) {
	inner, err := repair.New(ctx, options.inner())
	if err != nil {
		return nil, err
	}
	p := &inner.Plan
	plan := Plan{
		Connector: p.Connector, State: p.State, Version: p.Version, Offset: p.Offset, NewOffset: p.NewOffset, Hole: verificationOf(p.Hole, nil),
		DDL: []DDL{}, NewSchemas: append([]string{}, p.NewSchemas...), Cautions: append([]string{}, p.Cautions...), Steps: append([]string{}, inner.Steps()...),
		Audit: jsontext.Write(p.Audit), Healings: []Healing{}, Mismatches: []Mismatch{}, Snapshots: append([]string{}, p.Snapshots...),
	}
	if p.Hole != nil {
		plan.PresentRecords = p.Hole.Counts.PresentRecords
	}
	for _, ddl := range p.DDL {
		plan.DDL = append(plan.DDL, DDL(ddl))
	}
	for _, healing := range p.Healings {
		plan.Healings = append(plan.Healings, Healing(healing))
	}
	for _, m := range p.Mismatches {
		plan.Mismatches = append(plan.Mismatches, Mismatch{m.Table.String(), m.Cause, m.At})
	}
	return &Repair{Plan: plan, inner: inner}, nil
}

// Run follows the plan. After an error, or if it is killed, another repair with the same settings carries on. m may be nil.
func (p *Repair) Run(ctx context.Context, m *metrics.Metrics) (result Result, err error) {
	if err = p.inner.Run(ctx, m); p.inner.Audit != nil {
		p.Findings, p.Audit = p.inner.Audit.Findings, jsontext.Write(p.inner.Audit)
	}
	if p.Plan.Hole = verificationOf(p.inner.Plan.Hole, nil); p.inner.Published != nil {
		result = resultOf(p.inner.Published)
		result.HandBack = (*HandBack)(p.inner.HandBack)
	}
	return result, err
}

// Close drops the connections.
func (p *Repair) Close() { p.inner.Close() }
