package report

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// info describes an event in the words of SHOW BINLOG EVENTS, less credentials and the values of variables.
func info(e *parser.Event) (string, error) {
	if e.Type.IsRows() {
		rows, err := e.Rows()
		if rows.EndsStatement {
			return fmt.Sprintf("table_id: %d flags: STMT_END_F", rows.TableID), err
		}
		return fmt.Sprintf("table_id: %d", rows.TableID), err
	}
	switch e.Type {
	case parser.EventFormatDescription:
		return fmt.Sprintf("Server ver: %s, Binlog ver: 4", e.Format.ServerVersion), nil
	case parser.EventQuery, parser.EventQueryCompressed, parser.EventExecuteLoadQuery:
		return queryInfo(e)
	case parser.EventGTID, parser.EventAnonymousGTID, parser.EventTaggedGTID, parser.EventMariaDBGTID:
		return gtidInfo(e)
	case parser.EventPreviousGTIDs, parser.EventGTIDList:
		set, err := e.PreviousGTIDs()
		text, _ := set.MarshalText()
		if e.Type == parser.EventGTIDList {
			return "[" + string(text) + "]", err
		}
		return string(text), err
	case parser.EventTableMap:
		id, _, _ := e.TableID()
		table, err := e.TableMap()
		if table == nil || err != nil && !errors.Is(err, parser.ErrUnsupported) {
			return "", err
		}
		return fmt.Sprintf("table_id: %d (%s.%s)", id, table.Database, table.Table), nil
	case parser.EventXID:
		xid, err := e.XID()
		return fmt.Sprintf("COMMIT /* xid=%d */", xid), err
	case parser.EventXAPrepare:
		prepare, err := e.XAPrepare()
		if prepare.OnePhase {
			return fmt.Sprintf("XA COMMIT %s ONE PHASE", prepare.ID), err
		}
		return fmt.Sprintf("XA PREPARE %s", prepare.ID), err
	case parser.EventRotate:
		rotate, err := e.Rotate()
		return fmt.Sprintf("%s;pos=%d", rotate.File, rotate.Position), err
	case parser.EventBinlogCheckpoint:
		return e.BinlogCheckpoint()
	case parser.EventRowsQuery:
		sql, err := e.RowsQuery()
		return "# " + string(sql), err
	case parser.EventAnnotateRows:
		sql, err := e.RowsQuery()
		return string(sql), err
	case parser.EventIntVar:
		id, err := e.IntVar()
		if id.Last {
			return fmt.Sprintf("LAST_INSERT_ID=%d", id.Value), err
		}
		return fmt.Sprintf("INSERT_ID=%d", id.Value), err
	case parser.EventRand:
		seeds, err := e.Rand()
		return fmt.Sprintf("rand_seed1=%d,rand_seed2=%d", seeds.Seed1, seeds.Seed2), err
	case parser.EventUserVar:
		variable, err := e.UserVar()
		return "@" + sqltext.QuoteName(variable.Column.Name), err
	case parser.EventIncident:
		incident, err := e.Incident()
		return fmt.Sprintf("#%d: %s", incident.Code, incident.Message), err
	}
	return "", nil
}

func queryInfo(e *parser.Event) (string, error) {
	const suppressUse = 0x08
	statement, err := txn.DecodeStatement(e)
	if err != nil {
		return "", err
	}
	sql := cmp.Or(statement.Withheld, statement.SQL)
	if statement.Database != "" && e.Flags&suppressUse == 0 {
		sql = "use " + sqltext.QuoteName(statement.Database) + "; " + sql
	}
	return sql, nil
}

func gtidInfo(e *parser.Event) (string, error) {
	switch start, err := e.GroupStart(); {
	case !start.GTID.MariaDB:
		return fmt.Sprintf("SET @@SESSION.GTID_NEXT= '%s'", cmp.Or(start.GTID.String(), "ANONYMOUS")), err
	case start.Standalone:
		return "GTID " + start.GTID.String(), err
	default:
		return "BEGIN GTID " + start.GTID.String(), err
	}
}
