package debezium_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
)

func TestWhereAConnectorsRecordCameFrom(t *testing.T) {
	for value, want := range map[string]format.Source{
		`{"source":{"db":"d","table":"t","file":"f.000001","pos":7,"row":2},"op":"u"}`: {File: "f.000001", Pos: 7, Table: "d.t", Row: 2, Op: 'u'},
		`{"status":"END","id":"file=f.000001,pos=4","event_count":1}`:                  {File: "f.000001", Pos: 4, Op: debezium.OpEnd},
		`{"status":"BEGIN","id":"a-flattened-row"}`:                                    {},
		"\x00\x00\x00\x00\x01": {}, "text": {},
	} {
		source, isThere := debezium.ReadSource([]byte(value))
		source.Time = time.Time{}
		assert.Equal(t, want, source)
		assert.Equal(t, want.Op != 0, isThere)
	}
}
