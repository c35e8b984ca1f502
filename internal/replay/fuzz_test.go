package replay_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// FuzzCheckpoint resumes a real archive from any state and table definitions that can be read. What is read must be stored again as it was.
func FuzzCheckpoint(f *testing.F) {
	const definitions = `{"table\u0000bank\u0000account\u0000":"(id int NOT NULL, PRIMARY KEY (id))"}`
	for _, sample := range []string{"v1.tsv", "v1-debezium.tsv"} {
		for line := range strings.Lines(string(binlogtest.Read(f, binlogtest.Path("checkpoints", sample)))) {
			value, err := strconv.Unquote(strings.Split(strings.TrimSpace(line), "\t")[2])
			require.NoError(f, err)
			if record := new(kafka.Checkpoint); json.Unmarshal([]byte(value), record) == nil && record.State != nil {
				f.Add([]byte(record.State), []byte(definitions))
			}
		}
	}
	f.Fuzz(func(t *testing.T, stored, chunk []byte) {
		from, err := checkpoint.Decode(stored)
		if err != nil {
			require.Equal(t, failure.Settings, failure.KindOf(err))
			return
		}
		once, err := json.Marshal(&from)
		require.NoError(t, err)
		again, err := checkpoint.Decode(once)
		require.NoError(t, err)
		twice, err := json.Marshal(&again)
		require.NoError(t, err)
		require.True(t, bytes.Equal(once, twice), "%s\n%s", once, twice)

		from, err = from.WithChunks(map[string][]byte{"tables-0": binlogtest.Gzip(t, chunk)})
		if err != nil {
			return
		}
		settings := config.Default()
		settings.Source.Paths = []string{binlogtest.Folder("tracked-transactions-57")}
		s, err := setup.New(t.Context(), setup.Options{Config: settings}, config.NeedPaths)
		require.NoError(t, err)
		r, err := s.Open(t.Context(), config.NeedPaths, takeover.Saved{})
		require.NoError(t, err)
		done, err := r.Print(t.Context(), from, &sink.Printer{Output: io.Discard})
		if err != nil {
			require.NotEqual(t, failure.Other, failure.KindOf(err), "another try would not get past this: %v", err)
		}
		takeover.HandBackAt(&done.Reached)
	})
}
