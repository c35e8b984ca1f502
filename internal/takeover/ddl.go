package takeover

import (
	"context"
	"log/slog"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/shape"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// DDL finds the statements that could explain why a table's records differ from earlier ones.
type DDL struct {
	// finders are the cheapest first.
	finders []func(context.Context) ([]shape.DDL, error)
	found   []shape.DDL
	allowed *filter.Filter
}

// NewDDL reads nothing yet.
func (k *Takeover) NewDDL() *DDL {
	settings, log := k.Config, k.Log
	allowed, _ := filter.New(filter.Options{ // the settings are valid
		Include: settings.Output.Debezium.AllowOtherShape, FoldCase: settings.Source.LowerCaseTableNames != 0,
	})
	// The replay may be reading when DDL is looked for, so that shares nothing with it.
	own := log.Options
	own.Settings.Follow, own.Logger, own.Metrics = false, slog.New(slog.DiscardHandler), metrics.New("", time.Now)
	return &DDL{allowed: allowed, finders: []func(context.Context) ([]shape.DDL, error){
		k.recordedDDL,
		func(ctx context.Context) ([]shape.DDL, error) { return loggedDDL(ctx, own) },
	}}
}

func (d *DDL) allows(database, table string) bool {
	return d.allowed.ChoosesTables() && d.allowed.Chooses(database, table)
}

// MayBeNew reports whether a record may have a schema that its subject lacks.
func (d *DDL) MayBeNew(ctx context.Context, s *connect.Subject, r *format.Record) (bool, error) {
	if r.Origin.Table == nil {
		return false, nil
	}
	name := schema.Name{Database: r.Origin.Table.Map.Database, Table: r.Origin.Table.Map.Table}
	if s.OfRow || d.allows(name.Database, name.Table) {
		return true, nil
	}
	for _, find := range d.finders {
		if shape.Touches(d.found, name) {
			break
		}
		more, err := find(ctx)
		if err != nil {
			return false, err
		}
		d.found = append(d.found, more...)
	}
	return shape.Touches(d.found, name), nil
}

// recordedDDL returns the statements of the connector's history, if that is among the schema files.
func (k *Takeover) recordedDDL(ctx context.Context) (statements []shape.DDL, err error) {
	_, histories, err := k.readSchema(ctx, quietOptions(k.Log))
	for _, h := range histories {
		for _, record := range h.Records {
			at := shape.Place{File: record.Position.File, Offset: record.Position.Pos}
			if record.Position.Event == 0 {
				at.Offset--
			}
			if record.Millis > 0 {
				at.Time = time.UnixMilli(record.Millis)
			}
			if !record.Position.Snapshot { // that lists every table, changed or not
				statements = append(statements, shape.DDL{Place: at, Changes: schema.RecordedChanges(record.statement())})
			}
		}
	}
	return statements, err
}

func loggedDDL(ctx context.Context, options binlog.Options) (statements []shape.DDL, err error) {
	log, err := binlog.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	keep := binlog.OnDDL(func(group *txn.Header, ddl *txn.Statement) {
		if changes := schema.ChangesOf(ddl); len(changes) > 0 {
			at := shape.Place{File: group.File, Offset: group.Offset + 1, Time: group.CommitTime()}
			statements = append(statements, shape.DDL{Place: at, Changes: changes})
		}
	})
	_, err = log.Skim(ctx, checkpoint.State{}, binlog.ReadOptions{Catalog: keep, Survives: func(error) bool { return true }}, nil)
	return statements, err
}
