package exporter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/shape"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (p *publisher) newShapeChecker(checkpoint *kafka.Checkpoint) (*shape.Checker, error) {
	settings := &p.Config.Output.Debezium
	allowed, err := filter.New(filter.Options{Include: settings.AllowOtherShape, FoldCase: p.foldCase()})
	written := map[string]bool{}
	for topic := range checkpoint.Ends {
		written[topic] = true
	}
	return shape.NewChecker(shape.Options{
		Settings: debeziumOptions(settings, p.format.Topics.Base), Logger: p.Logger,
		Allows:   func(database, table string) bool { return allowed.ChoosesTables() && allowed.Selects(database, table) },
		IsProved: func(topic string) bool { return written[topic] },
		DDL:      []func(context.Context) ([]shape.DDL, error){p.recordedDDL, p.loggedDDL},
	}), err
}

// recordedDDL returns the statements of Debezium's history, if that is among the schema files.
func (r *replay) recordedDDL(ctx context.Context) (statements []shape.DDL, err error) {
	options := r.dumpOptions()
	options.Warn = func(schema.Name, string, string) {}
	dumps, err := schema.ReadDumps(ctx, r.Config.Source.Schema, options)
	for _, dump := range dumps {
		for _, record := range dump.Recorded {
			at := shape.Place{File: record.Position.File, Offset: record.Position.Pos}
			if record.Position.Event == 0 {
				at.Offset--
			}
			if record.Millis > 0 {
				at.Time = time.UnixMilli(record.Millis)
			}
			if !record.Position.Snapshot { // that lists every table, changed or not
				statements = append(statements, shape.DDL{Place: at, Changes: schema.RecordedChanges(&record)})
			}
		}
	}
	return statements, err
}

// loggedDDL returns the archive's statements. It shares nothing with the replay, which may be reading meanwhile.
func (r *replay) loggedDDL(ctx context.Context) ([]shape.DDL, error) {
	own := newFiniteReplay(Options{Config: r.Config})
	if err := own.open(ctx, config.NeedPaths); err != nil {
		return nil, err
	}
	var found ddlList
	_, err := own.skim(ctx, state{}, course{bounds: bounds{files: own.archive}, catalog: &found, survives: func(error) bool { return true }}, nil)
	return found, err
}

// A ddlList is the catalogue that keeps what DDL changes, and drops all rows.
type ddlList []shape.DDL

func (l *ddlList) Apply(group *txn.Header, ddl *txn.Statement) {
	if changes := schema.ChangesOf(ddl); len(changes) > 0 {
		*l = append(*l, shape.DDL{Place: shape.Place{File: group.File, Offset: group.Offset + 1, Time: group.CommitTime()}, Changes: changes})
	}
}

func (*ddlList) Bind(*parser.TableMap) (*parser.TableMap, error) { return nil, nil }

// proveShapes reads ahead to the first row for each topic that has records, and decodes no others.
func (p *publisher) proveShapes(ctx context.Context, b bounds, from state) error {
	p.shapes.Keep(p.selects)
	if p.shapes.IsDone() {
		return nil
	}
	book := &ledger{state: from}
	book.state.History, book.state.Partial = from.Clone(), nil
	source, err := p.openSource(ctx, &book.state, course{bounds: b, quiet: true, wantsTopic: p.shapes.Awaits})
	if err != nil {
		return err
	}
	defer source.close()
	var failure error
	err = p.pump(ctx, source, book, func(record *format.Record) (bool, error) {
		if record.IsMessage() && record.Standing == format.Due {
			failure = p.shapes.Check(ctx, record)
		}
		if failure == nil && p.shapes.IsDone() {
			return false, errStop
		}
		return false, failure
	}, nowhere{})
	if failure != nil || !errors.Is(err, errStop) && KindOf(err) != Input { // damage is for the replay itself to reach
		return err
	}
	return nil
}

// checkingShapes holds each table's first record against its topic, where no dry run has.
func (p *publisher) checkingShapes(ctx context.Context, admit gate) gate {
	if p.shapes == nil {
		return admit
	}
	return func(record *format.Record) (bool, error) {
		due, err := admit(record)
		if due && err == nil {
			err = cmp.Or(p.shapes.Check(ctx, record), p.shapes.Refusal())
		}
		return due, err
	}
}
