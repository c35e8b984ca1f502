package serve

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// traits are the settings that the latest events show of their server.
type traits struct {
	format    parser.Format
	serverID  uint32
	uuid      string // empty unless one of its own transactions has a GTID
	collation uint16
	domain    uint32 // of MariaDB's GTIDs

	transactions                                 int
	hasRows, hasStatements, hasNames, hasGTIDs   bool
	lacksColumns, hasPartialJSON, hasCompression bool
}

// enough transactions show whether a server logs statements, or leaves columns out.
const enough = 1000

// read goes back ever further until it has met rows.
func (t *traits) read(ctx context.Context, log *binlog.Log) error {
	for back, first := 1, 1; first > 0 && !t.hasRows; back *= 2 {
		*t, first = traits{}, max(len(log.Files.Files)-back, 0)
		_, err := skim(ctx, log, checkpoint.State{Started: true}, binlog.ReadOptions{
			FirstFile: first, Catalog: t, OnEvent: t.seeEvent, Annotate: t.seeTransaction, StopsBefore: func(*txn.Header) bool { return t.transactions == enough },
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (*traits) Apply(*txn.Header, *txn.Statement) {}

func (t *traits) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	t.hasNames = t.hasNames || table.HasNames
	if table.Readable() != nil {
		return nil, nil //nolint:nilerr // its rows are not needed
	}
	return table, nil
}

func (t *traits) seeEvent(_ string, e *parser.Event) error {
	switch e.Type {
	case parser.EventFormatDescription:
		t.format, t.serverID = *e.Format, e.ServerID
	case parser.EventTransactionPayload:
		t.hasCompression = true
	case parser.EventQuery:
		if query, err := e.Query(); err == nil {
			t.collation = cmp.Or(query.Session().ServerCollation, t.collation)
		}
	}
	return nil
}

func (t *traits) seeTransaction(own *txn.Transaction, _ *checkpoint.Mark) error {
	if t.transactions++; own.ServerID == t.serverID && !own.GTID.IsZero() && !own.GTID.MariaDB {
		t.uuid = uuid.UUID(own.GTID.UUID).String()
	}
	t.hasStatements, t.hasGTIDs, t.domain = t.hasStatements || own.HasDML, !own.GTID.IsZero(), own.GTID.Domain
	return own.Each(func(change *txn.Change) error {
		if change.Table != nil {
			t.hasRows, t.lacksColumns = true, t.lacksColumns || !change.Rows.IsWhole(change.Table)
			t.hasPartialJSON = t.hasPartialJSON || change.Type == parser.EventPartialUpdateRows
		}
		return nil
	})
}
