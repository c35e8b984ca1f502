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
	outer := gjson.ParseBytes(value).Map()
	block := outer["source"].Map()
	op, table, status, id := outer["op"].Str, block["table"].Str, outer["status"].Str, outer["id"].Str
	s = format.Source{
		File: block["file"].Str, Pos: block["pos"].Int(), GTID: block["gtid"].Str, ServerID: uint32(block["server_id"].Uint()),
		Time: time.UnixMilli(cmp.Or(block["ts_ms"].Int(), outer["ts_ms"].Int())),
	}
	switch {
	case op != "" && table != "":
		s.Op, s.Table, s.IsSnapshot, s.IsDelete = op[0], block["db"].Str+"."+table, op[0] == OpSnapshot, op == "d"
		if s.Op != 't' { // a statement has the number of whichever row came before it
			s.Row = int(block["row"].Int())
		}
	case outer["ddl"].Str != "" && s.File != "":
		s.Op = OpSchemaChange
	case outer["event_count"].Exists() && (status == "BEGIN" || status == "END"):
		s.Op, s.GTID = status[0], id
		if name, offset, isPosition := strings.Cut(strings.TrimPrefix(id, "file="), ",pos="); isPosition {
			s.File, s.GTID = name, ""
			s.Pos, _ = strconv.ParseInt(offset, 10, 64) // zero is as good as any other wrong place
		}
	}
	return s, s.Op != 0
}
