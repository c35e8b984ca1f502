package debezium

import (
	"cmp"
	"path"
	"regexp"
	"slices"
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
	outer := pick(gjson.ParseBytes(value), "source", "op", "ddl", "status", "id", "event_count", "ts_ms")
	block := pick(outer[0], "file", "pos", "gtid", "server_id", "ts_ms", "db", "table", "row")
	op, ddl, status, id, count := outer[1].Str, outer[2].Str, outer[3].Str, outer[4].Str, outer[5]
	database, table, row := block[5].Str, block[6].Str, block[7]
	s = format.Source{
		File: block[0].Str, Pos: block[1].Int(), GTID: block[2].Str, ServerID: uint32(block[3].Uint()),
		Time: time.UnixMilli(cmp.Or(block[4].Int(), outer[6].Int())),
	}
	switch {
	case op != "" && table != "":
		s.Op, s.Table, s.IsSnapshot, s.IsDelete = op[0], database+"."+table, op[0] == OpSnapshot, op == "d"
		if s.Op != 't' { // a statement has the number of whichever row came before it
			s.Row = int(row.Int())
		}
	case ddl != "" && s.File != "":
		s.Op = OpSchemaChange
	case count.Exists() && (status == "BEGIN" || status == "END"):
		s.Op, s.GTID = status[0], id
		if name, offset, isPosition := strings.Cut(strings.TrimPrefix(id, "file="), ",pos="); isPosition {
			s.File, s.GTID = name, ""
			s.Pos, _ = strconv.ParseInt(offset, 10, 64) // zero is as good as any other wrong place
		}
	}
	return s, s.Op != 0
}

// pick returns some members in one pass over their object.
func pick(object gjson.Result, names ...string) (members [8]gjson.Result) {
	for name, member := range object.ForEach {
		if at := slices.Index(names, name.Str); at >= 0 {
			members[at] = member
		}
	}
	return members
}
