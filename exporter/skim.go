package exporter

import (
	"context"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// skim reads on from a state, decodes no rows, and returns the state where it stops. until, if set, is one more stop.
func (r *replay) skim(ctx context.Context, from state, c course, until func(*state) bool) (state, error) {
	c.quiet, c.nothing, c.start = true, true, point{}
	from.History, from.Partial = from.Clone(), nil
	s, err := r.openSource(ctx, &from, c)
	if err != nil {
		return from, err
	}
	defer s.close()
	k := skimmer{ledger{state: from}, until}
	err = s.read(ctx, &k)
	return k.book.state, err
}

// A skimmer is the taker that only keeps the state.
type skimmer struct {
	book  ledger
	until func(*state) bool
}

func (k *skimmer) load(t *txn.Transaction, m *mark) error { return k.pass(&t.Header, m) }

func (k *skimmer) pass(t *txn.Header, m *mark) error {
	if k.book.pass(t, m, false); k.until != nil && k.until(&k.book.state) {
		return errStop
	}
	return nil
}

func (*skimmer) idle() error { return nil }

// ddlOnly is the catalogue that drops all rows, and may keep the DDL.
type ddlOnly struct{ history *schema.History }

func (d ddlOnly) Apply(group *txn.Header, ddl *txn.Statement) {
	if d.history != nil {
		d.history.Add(group, ddl)
	}
}

func (ddlOnly) Bind(*parser.TableMap) (*parser.TableMap, error) { return nil, nil }
