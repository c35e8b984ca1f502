package debezium

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// How a connector's records are read back.

const (
	ownHeader     = "__debezium."
	contextHeader = ownHeader + "context."
	// RunHeader changes each time that a connector starts.
	RunHeader = contextHeader + "runId"
	// StatesHeader is no connector's. [Options.ShowsStates] asks for it.
	StatesHeader = ownHeader + "states"
)

// The ops of records, besides c, u, d and t. Only the first is one of Debezium's own letters.
const (
	OpSnapshot  = 'r'
	OpTombstone = 'T'
	OpBegin     = 'B'
	OpEnd       = 'E'
	// OpSchemaChange is that of a record on the schema change topic.
	OpSchemaChange = 'S'
)

// FileName returns a file's name as its server knows it, with no label.
func FileName(file string) string { return path.Base(file) }

func (f *Format) readBack() format.ReadBack {
	return format.ReadBack{
		SourceFields: sourceFields[:], SourceOf: sourceOf, IsUnsteady: f.isUnsteady, IsOfWriter: isOfWriter, RunHeader: RunHeader,
		Leap:      &format.Leap{From: []byte(`"before":`), To: []byte(`,"source":{"version":"`), Over: []string{"before", "after"}},
		RowFields: rowFields, WithRowOf: func(blank *format.Record, earlier *format.Earlier) ([]byte, bool, error) {
			return f.options.WithRowOf(blank, earlier, rowFields(blank.Origin.Table))
		},
	}
}

func rowFields(t *format.Table) []string {
	p := t.Plan.(*plan)    //nolint:forcetypeassert // the table is this format's
	_, _ = p.program(read) // it has made a record
	return p.compiler().rowFields
}

// unsteady has what a connector counts or dates anew when it is restarted, and its own reading of DDL, in which it makes mistakes.
var unsteady = regexp.MustCompile(`(total_order|data_collection_order|[._]thread|^source\.row|^ts_ms|^event_count|^data_collections|^tableChanges)$`)

func (f *Format) isUnsteady(path, value string) bool {
	return value == f.version() || unsteady.MatchString(path)
}

func (f *Format) version() string { return f.options.Release.String() + ".1.Final" }

func isOfWriter(header string) bool {
	return strings.HasPrefix(header, ownHeader) || strings.HasPrefix(header, "apicurio.")
}

// The fields of an envelope and of a frame, and then those that add.fields and add.headers give a flattened record.
const (
	inFile = iota
	inPos
	inGTID
	inServer
	inTime
	inDatabase
	inTable
	inRow
	inSnapshot
	inOp
	inDDL
	inStatus
	inID
	inCount
	inFrameTime
	addedFile
	addedPos
	addedGTID
	addedOp
	addedSnapshot
	addedDeleted
	headerOp
)

var sourceFields = [...]string{
	inFile: "source.file", inPos: "source.pos", inGTID: "source.gtid", inServer: "source.server_id", inTime: "source.ts_ms",
	inDatabase: "source.db", inTable: "source.table", inRow: "source.row", inSnapshot: "source.snapshot", inOp: "op", inDDL: "ddl",
	inStatus: "status", inID: "id", inCount: "event_count", inFrameTime: "ts_ms",
	addedFile: "__source_file", addedPos: "__source_pos", addedGTID: "__source_gtid", addedOp: "__op", addedSnapshot: "__source_snapshot",
	addedDeleted: "__deleted", headerOp: "header.__op",
}

func isTrue(mark []byte) bool {
	switch string(mark) {
	case ``, `""`, `null`, `"null"`, `false`, `"false"`:
		return false
	}
	return true
}

// sourceOf gives BEGIN and END a GTID or a position, and no table.
func sourceOf(fields [][]byte, s *format.Source) {
	*s = format.Source{File: s.File, GTID: s.GTID, Database: s.Database, Table: s.Table}
	jsontext.Update(&s.Database, fields[inDatabase])
	jsontext.Update(&s.Table, fields[inTable])
	file, pos, gtid, millis := fields[inFile], fields[inPos], fields[inGTID], fields[inTime]
	s.ServerID, s.IsSnapshot = uint32(jsontext.Natural(fields[inServer])), isTrue(fields[inSnapshot]) || isTrue(fields[addedSnapshot])
	switch op, status := jsontext.Unquoted(fields[inOp]), string(fields[inStatus]); {
	case len(op) > 0 && s.Table != "":
		if s.Op = op[0]; s.Op != 't' { // a statement has the number of whichever row came before it
			s.Row = int(jsontext.Natural(fields[inRow]))
		}
	case len(fields[inDDL]) > 0 && file != nil:
		s.Op, s.Database, s.Table = OpSchemaChange, "", ""
		s.IsAside = txn.CanCarryCredential(jsontext.Read[string](fields[inDDL]))
	case fields[inCount] != nil && (status == `"BEGIN"` || status == `"END"`):
		s.Op, gtid, millis = status[1], fields[inID], fields[inFrameTime]
		if name, offset, isPosition := bytes.Cut(bytes.TrimPrefix(gtid, []byte(`"file=`)), []byte(",pos=")); isPosition {
			file, pos, gtid = slices.Concat([]byte(`"`), name, []byte(`"`)), offset, nil
		}
	default:
		file, pos, gtid, millis, s.Database, s.Table = nil, nil, nil, nil, "", ""
		if op = jsontext.Unquoted(fields[addedOp]); len(op) == 0 {
			op = bytes.Trim(fields[headerOp], `"`)
		}
		// With no op, a snapshot's row would pass for a change.
		if len(op) == 1 && fields[addedFile] != nil && fields[addedPos] != nil {
			file, pos, gtid = fields[addedFile], fields[addedPos], fields[addedGTID]
		}
		if len(op) == 1 {
			s.Op = op[0]
		}
	}
	jsontext.Update(&s.File, file)
	jsontext.Update(&s.GTID, gtid)
	if s.Pos = jsontext.Natural(pos); millis != nil {
		s.Time = time.UnixMilli(jsontext.Natural(millis))
	}
	s.IsPlaced, s.IsSnapshot, s.IsDelete = s.HasPosition(), s.IsSnapshot || s.Op == OpSnapshot, s.Op == 'd' || isTrue(fields[addedDeleted])
}
