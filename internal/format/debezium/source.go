package debezium

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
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

// unsteady has what a connector counts anew when it is restarted.
var unsteady = regexp.MustCompile(`(total_order|data_collection_order|[._]thread|^\.source\.row|\.event_count|\.data_collections)$`)

func (f *Format) isUnsteady(path, value string) bool {
	return value == f.version() || unsteady.MatchString(path)
}

func (f *Format) version() string { return f.options.Release.String() + ".1.Final" }

func isOfWriter(header string) bool {
	return strings.HasPrefix(header, ownHeader) || strings.HasPrefix(header, "apicurio.")
}

// ReadSource takes a value with no schema. BEGIN and END have a GTID or a position, and no table.
func ReadSource(value []byte) (s format.Source, isThere bool) {
	var block, op, ddl, status, id, count, millis gjson.Result
	readMembers(gjson.ParseBytes(value), map[string]*gjson.Result{
		"source": &block, "op": &op, "ddl": &ddl, "status": &status, "id": &id, "event_count": &count, "ts_ms": &millis,
	})
	var file, pos, row, gtid, server, logged, database, table gjson.Result
	readMembers(block, map[string]*gjson.Result{
		"file": &file, "pos": &pos, "row": &row, "gtid": &gtid, "server_id": &server, "ts_ms": &logged, "db": &database, "table": &table,
	})
	s = format.Source{
		File: file.Str, Pos: pos.Int(), GTID: gtid.Str, ServerID: uint32(server.Uint()), Time: time.UnixMilli(cmp.Or(logged.Int(), millis.Int())),
	}
	switch {
	case op.Str != "" && table.Str != "":
		s.Op, s.Table, s.IsSnapshot, s.IsDelete = op.Str[0], database.Str+"."+table.Str, op.Str[0] == OpSnapshot, op.Str == "d"
		if s.Op != 't' { // a statement has the number of whichever row came before it
			s.Row = int(row.Int())
		}
	case ddl.Str != "" && file.Str != "":
		s.Op = OpSchemaChange
	case count.Exists() && (status.Str == "BEGIN" || status.Str == "END"):
		s.Op, s.GTID = status.Str[0], id.Str
		if name, offset, isPosition := strings.Cut(strings.TrimPrefix(id.Str, "file="), ",pos="); isPosition {
			s.File, s.GTID = name, ""
			s.Pos, _ = strconv.ParseInt(offset, 10, 64) // zero is as good as any other wrong place
		}
	}
	return s, s.Op != 0
}

func readMembers(object gjson.Result, into map[string]*gjson.Result) {
	object.ForEach(func(name, member gjson.Result) bool {
		if wanted := into[name.Str]; wanted != nil {
			*wanted = member
		}
		return true
	})
}
