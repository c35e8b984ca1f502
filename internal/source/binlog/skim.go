package binlog

import (
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Skim reads on from a state, decodes no rows, and returns the state where it stops. until, if set, is one more stop.
func (l *Log) Skim(ctx context.Context, from checkpoint.State, o ReadOptions, until func(*checkpoint.State) bool,
) (checkpoint.State, error) {
	o.Quiet, o.stateOnly, o.Bounds.start, from = true, true, point{}, from.WithoutPartial()
	r, err := l.NewReader(ctx, &from, o)
	if err != nil {
		return from, err
	}
	defer r.Close()
	k := skimmer{checkpoint.NewTracker(from), until}
	err = r.Read(ctx, k)
	return *k.tracker.State(), err
}

// SkimTo skims up to a position in the archive, and goes past damage in the files before that one's.
func (l *Log) SkimTo(ctx context.Context, from checkpoint.State, to config.Position, annotate Annotator) (checkpoint.State, error) {
	isThere := l.Files.Index(to.File) >= 0
	s, err := l.Skim(ctx, from, ReadOptions{Bounds: UpTo(to), Annotate: annotate, Survives: func(fault error) bool {
		at := source.PositionOf(fault)
		past := isThere && l.Files.Compare(at.File, to.File) < 0
		if past {
			l.Logger.Warn("going past what can't be read; DDL in it would leave table definitions out of date",
				"fault", errors.Unwrap(fault).Error(), "at", at.String())
		}
		return past
	}}, nil)
	if err == nil && !isThere {
		err = config.Errorf("--to names %s, which is not in the archive", to.File)
	}
	return s, err
}

// A skimmer is the handler that only keeps the state.
type skimmer struct {
	tracker *checkpoint.Tracker
	until   func(*checkpoint.State) bool
}

func (skimmer) Idle() error                                            { return nil }
func (k skimmer) Publish(t *txn.Transaction, m *checkpoint.Mark) error { return k.Skip(&t.Header, m) }

func (k skimmer) Skip(t *txn.Header, m *checkpoint.Mark) error {
	if m.Ended != "" { // that would say that a replay is finished
		return nil
	}
	k.tracker.Pass(t, m)
	if k.until != nil && k.until(k.tracker.State()) {
		return source.ErrStop
	}
	return nil
}

// OnDDL is the catalogue that drops all rows, and shows each DDL statement to a function.
type OnDDL func(group *txn.Header, ddl *txn.Statement)

// Apply calls the function.
func (f OnDDL) Apply(group *txn.Header, ddl *txn.Statement) { f(group, ddl) }

// Bind drops the table.
func (OnDDL) Bind(*parser.TableMap) (*parser.TableMap, error) { return nil, nil }
