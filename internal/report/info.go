package report

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A describer says what an event is in the words of SHOW BINLOG EVENTS, less credentials and the values of variables.
type describer struct {
	tables cache.Map[string, string] // their names, by their maps
}

func (d *describer) appendInfo(dst []byte, e *parser.Event) ([]byte, error) {
	if e.Type.IsRows() {
		rows, err := e.Rows()
		if dst = jsontext.AppendUint(append(dst, "table_id: "...), rows.TableID); rows.EndsStatement {
			dst = append(dst, " flags: STMT_END_F"...)
		}
		return dst, err
	}
	switch e.Type {
	case parser.EventTableMap:
		return d.appendTable(dst, e)
	case parser.EventQuery, parser.EventQueryCompressed, parser.EventExecuteLoadQuery:
		return appendQuery(dst, e)
	case parser.EventGTID, parser.EventAnonymousGTID, parser.EventTaggedGTID, parser.EventMariaDBGTID:
		return appendGTID(dst, e)
	case parser.EventXID:
		xid, err := e.XID()
		return append(jsontext.AppendUint(append(dst, "COMMIT /* xid="...), xid), " */"...), err
	}
	text, err := rareInfo(e)
	return append(dst, text...), err
}

func (d *describer) appendTable(dst []byte, e *parser.Event) ([]byte, error) {
	id, description, _ := e.TableID() // decoding the map fails too
	name, isKnown := cache.GetBytes(&d.tables, description)
	if !isKnown {
		table, err := e.TableMap()
		if table == nil || err != nil && !errors.Is(err, parser.ErrUnsupported) {
			return dst, err
		}
		name, d.tables.Limit = " ("+table.Database+"."+table.Table+")", 8<<20
		d.tables.Put(string(description), name, len(description))
	}
	return append(jsontext.AppendUint(append(dst, "table_id: "...), id), name...), nil
}

func rareInfo(e *parser.Event) (string, error) {
	switch e.Type {
	case parser.EventFormatDescription:
		return fmt.Sprintf("Server ver: %s, Binlog ver: 4", e.Format.ServerVersion), nil
	case parser.EventPreviousGTIDs, parser.EventGTIDList:
		set, err := e.PreviousGTIDs()
		text, _ := set.MarshalText()
		if e.Type == parser.EventGTIDList {
			return "[" + string(text) + "]", err
		}
		return string(text), err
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

func appendQuery(dst []byte, e *parser.Event) ([]byte, error) {
	const suppressUse = 0x08
	if query, err := e.Query(); err != nil || string(query.SQL) == "BEGIN" && e.Flags&suppressUse != 0 { // each transaction has one
		return append(dst, query.SQL...), err
	}
	statement, err := txn.DecodeStatement(e)
	if err != nil {
		return dst, err
	} else if statement.Database != "" && e.Flags&suppressUse == 0 {
		dst = append(dst, "use "+sqltext.QuoteName(statement.Database)+"; "...)
	}
	return append(dst, cmp.Or(statement.Withheld, statement.SQL)...), nil
}

func appendGTID(dst []byte, e *parser.Event) ([]byte, error) {
	switch start, err := e.GroupStart(); {
	case start.GTID.IsZero() && !start.GTID.MariaDB:
		return append(dst, "SET @@SESSION.GTID_NEXT= 'ANONYMOUS'"...), err
	case !start.GTID.MariaDB:
		return append(start.GTID.Append(append(dst, "SET @@SESSION.GTID_NEXT= '"...)), '\''), err
	case start.Standalone:
		return start.GTID.Append(append(dst, "GTID "...)), err
	default:
		return start.GTID.Append(append(dst, "BEGIN GTID "...)), err
	}
}
