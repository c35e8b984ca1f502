package debezium_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestWhereAConnectorsRecordCameFrom(t *testing.T) {
	for value, want := range map[string]format.Source{
		`{"source":{"db":"d","table":"t","file":"f.000001","pos":7,"row":2},"op":"u"}`: {File: "f.000001", Pos: 7, Database: "d", Table: "t", Row: 2, Op: 'u', IsPlaced: true},
		`{"status":"END","id":"file=f.000001,pos=4","event_count":1}`:                  {File: "f.000001", Pos: 4, Op: debezium.OpEnd, IsPlaced: true},
		`{"status":"BEGIN","id":"a-flattened-row"}`:                                    {},
		`{"id":1,"__op":"r"}`:                                                            {Op: 'r', IsSnapshot: true},
		`{"id":1,"__deleted":"true"}`:                                                    {IsDelete: true},
		`{"__op":"c","__source_file":"f.000001","__source_pos":7}`:                       {File: "f.000001", Pos: 7, Op: 'c', IsPlaced: true},
		`{"source":{"file":"f.000001","pos":7},"ddl":"CREATE USER a IDENTIFIED BY 'b'"}`: {File: "f.000001", Pos: 7, Op: 'S', IsPlaced: true, IsAside: true},
		"\x00\x00\x00\x00\x01":                                                           {}, "text": {},
	} {
		assert.Equal(t, want, testrun.SourceOf(t, value), value)
	}
}
