package debezium_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
)

func TestWhereAConnectorsRecordCameFrom(t *testing.T) {
	source, err := debezium.ReadSource([]byte(`{"schema":{},"payload":{"source":{"db":"d","table":"t","file":"f.000001","pos":7,"row":2},"op":"u"}}`))
	require.NoError(t, err)
	source.Time = time.Time{}
	assert.Equal(t, debezium.Source{File: "f.000001", Pos: 7, Table: "d.t", Row: 2, Op: 'u', HasSchema: true}, source)

	source, err = debezium.ReadSource([]byte(`{"status":"END","id":"file=f.000001,pos=4"}`))
	require.NoError(t, err)
	assert.Equal(t, []int64{debezium.OpEnd, 4}, []int64{int64(source.Op), source.Pos})

	for text, want := range map[string]error{"\x00\x00\x00\x00\x01": debezium.ErrAvro, `{"id":1}`: debezium.ErrNotEnvelope, "text": debezium.ErrNotEnvelope} {
		_, err := debezium.ReadSource([]byte(text))
		require.ErrorIs(t, err, want)
	}
}
