package debezium

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

const contextHeader = "__debezium.context."

// RunHeader changes each time that a connector starts.
const RunHeader = contextHeader + "runId"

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

// A Source is where a connector's record came from. BEGIN and END have a GTID or a position, and no table.
type Source struct {
	File     string
	Pos      int64
	GTID     parser.GTIDSet // of one, or empty
	ServerID uint32
	Time     time.Time

	Table     string // database.table
	Row       int
	Op        byte // as in the envelope, or the first letter of BEGIN or END
	HasSchema bool
}

// The errors of [ReadSource].
var (
	ErrAvro        = errors.New("its records are in a schema registry's format, such as Avro, and these settings write JSON")
	ErrNotEnvelope = errors.New("its records are not Debezium's envelopes as JSON, and these settings have no transforms")
)

type envelope struct {
	Payload *envelope `json:"payload"`
	Source  struct {
		File     string `json:"file"`
		Pos      int64  `json:"pos"`
		Row      int    `json:"row"`
		GTID     string `json:"gtid"`
		ServerID uint32 `json:"server_id"`
		Millis   int64  `json:"ts_ms"`
		Database string `json:"db"`
		Table    string `json:"table"`
	} `json:"source"`
	Op  string `json:"op"`
	DDL string `json:"ddl"`

	Status string `json:"status"`
	ID     string `json:"id"`
	Millis int64  `json:"ts_ms"`
}

// ReadSource reads a record's value. Its errors never quote it. A schema change has an error, and a source too.
func ReadSource(value []byte) (Source, error) {
	if bytes.HasPrefix(value, []byte{0}) {
		return Source{}, ErrAvro
	}
	var outer envelope
	if json.Unmarshal(value, &outer) != nil {
		return Source{}, ErrNotEnvelope
	}
	e := cmp.Or(outer.Payload, &outer)
	from := &e.Source
	s := Source{
		File: from.File, Pos: from.Pos, Row: from.Row, ServerID: from.ServerID, Time: time.UnixMilli(cmp.Or(from.Millis, e.Millis)),
		HasSchema: outer.Payload != nil,
	}
	s.GTID, _ = parser.ParseGTIDSet(cmp.Or(from.GTID, e.ID)) // an id needn't be one
	switch {
	case e.Op != "" && from.Table != "":
		s.Op, s.Table = e.Op[0], from.Database+"."+from.Table
	case e.Status != "" && e.ID != "":
		s.Op = e.Status[0]
		if file, pos, ok := strings.Cut(strings.TrimPrefix(e.ID, "file="), ",pos="); ok {
			s.File = file
			s.Pos, _ = strconv.ParseInt(pos, 10, 64) // zero is as good as any other wrong place
		}
	case e.DDL != "" && from.File != "": // no row's topic has one
		s.Op = OpSchemaChange
		return s, ErrNotEnvelope
	default:
		return Source{}, ErrNotEnvelope
	}
	return s, nil
}
