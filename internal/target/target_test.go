package target_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/target"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func TestAHistoryThatIsAppendedInPartGetsOnlyTheRest(t *testing.T) {
	c := testrun.NewCluster(t)
	record := func(at string, pos int) json.RawMessage {
		return fmt.Appendf(nil, `{"source":{"server":"shop"},"position":{"file":"b.000002","pos":%d},"ddl":"DROP TABLE t","binlog2kafka":%q}`, pos, at)
	}
	c.CreateTopic("history", 1, nil)
	c.Produce("history", "", string(record("", 4)))
	client := kafka.New(kafka.Options{Kafka: c.Settings("").Kafka, AnyTopic: true, Logger: slog.New(slog.DiscardHandler), Observer: c.Metrics})
	defer client.Close()
	of := target.Target{Connector: &connector.Connector{HistoryTopic: "history"}, Prefix: "shop", Cluster: client}

	require.NoError(t, of.Record(t.Context(), []json.RawMessage{record("b.000001:10", 4)}))
	// The archive has grown since, so the same statement comes with another position.
	for range 2 {
		require.NoError(t, of.Record(t.Context(), []json.RawMessage{record("b.000001:10", 90), record("b.000001:20", 90)}))
	}
	assert.Equal(t, fmt.Sprintf("%s\n%s\n%s\n", record("", 4), record("b.000001:10", 4), record("b.000001:20", 90)),
		string(testserver.Lines(testserver.Committed(t, c.ListenAddrs(), "history"))))
}
