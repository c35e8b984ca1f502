package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A witness notes each record with the state before it. It stands between the source and the loader, and lets runs through or not.
type witness struct {
	replay.Predecessor
	source.Source
	allowsRuns bool
	runs       int
	seen       []string
}

func (w *witness) Check(context.Context, replay.Reading) (*replay.Findings, error) {
	return &replay.Findings{Guard: func(_ context.Context, o *pipeline.Options) error {
		gate := o.Gate
		w.Source, o.Source, o.Clock = o.Source, w, time.Unix(1, 0)
		o.Gate = func(r *format.Record, before *checkpoint.State) (bool, error) {
			state, err := json.Marshal(before)
			header := *r.Transaction
			header.Prepared = nil
			w.seen = append(w.seen, fmt.Sprintf("%s %s %s %v %s %v", r.Topic, r.Key, r.Value, header, state, err))
			return gate(r, before)
		}
		return nil
	}}, nil
}

func (w *witness) Read(ctx context.Context, to source.Handler) error {
	if !w.allowsRuns {
		return w.Source.Read(ctx, struct{ source.Handler }{to})
	}
	return w.Source.Read(ctx, runCounter{to, to.(source.RunHandler), &w.runs})
}

type runCounter struct {
	source.Handler
	source.RunHandler
	runs *int
}

func (c runCounter) TakeRun(run txn.Run, m *checkpoint.Mark) error {
	*c.runs++
	return c.RunHandler.TakeRun(run, m)
}

func witnessed(t *testing.T, c config.Config, allowsRuns bool) *witness {
	t.Helper()
	s, err := setup.New(t.Context(), setup.Options{Config: c}, config.NeedPaths)
	require.NoError(t, err)
	r, err := s.Open(t.Context(), config.NeedPaths, takeover.Saved{})
	require.NoError(t, err)
	w := &witness{Predecessor: r.Predecessor, allowsRuns: allowsRuns}
	r.Predecessor = w
	done, err := r.Print(t.Context(), checkpoint.State{}, &sink.Printer{Output: io.Discard})
	w.seen = append(w.seen, fmt.Sprint(done.Counts, err))
	return w
}

// someBounds returns starts and stops of each kind, which may be wrong.
func someBounds(messages []conformance.Message, random *rand.Rand) (all [][]string) {
	for _, which := range []string{"start", "stop"} {
		m := messages[random.IntN(len(messages))]
		all = append(all, []string{"source." + which + ".time", m.CommitTime},
			[]string{"source." + which + ".position", fmt.Sprintf("%s:%d", m.File, m.Offset)},
			[]string{"source." + which + ".position", fmt.Sprintf("%s:%d", m.File, m.Offset+1)})
		if m.GTID != nil {
			all = append(all, []string{map[string]string{"start": "source.start.after_gtids", "stop": "source.stop.gtids"}[which], *m.GTID})
		}
	}
	return all
}

func TestRunsChangeNoRecordAndNoState(t *testing.T) {
	long := testrun.NewLog()
	for i := range 1500 {
		long.Begin().Insert(i).TableMap([]string{"d", "d", "d", "d", "other", "mysql"}[i%7%6], "u").Rows(i, 1+i%5, "text").Commit()
		if i%700 == 0 {
			long.Query("TRUNCATE TABLE t")
		}
	}
	folders, random, runs := map[string]string{testrun.FolderOf(t, long): ""}, rand.New(rand.NewPCG(3, 4)), 0
	for _, name := range slices.Concat(binlogtest.Cases(t, "*-gtids-*"), binlogtest.Cases(t, "*-transactions-*"), binlogtest.Cases(t, "*-minimal-*")) {
		folders[binlogtest.Folder(name)] = binlogtest.Schema(name)
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		choices := append(someBounds(conformance.Transactions(t, testrun.TryDump(t, folder).Lines), random), nil,
			[]string{"filter.exclude", "other.*"},
			[]string{"output.format", "maxwell"},
			[]string{"output.format", "debezium", "output.debezium.schemas", "false"},
			[]string{"output.format", "debezium", "output.debezium.schemas", "false", "output.debezium.skipped_operations", "u"})
		for _, chosen := range choices {
			c := testrun.Settings(t, folder, append(chosen, "kafka.topic", topic, "source.schema", folders[folder])...)
			got := witnessed(t, c, true)
			runs += got.runs
			assert.True(t, slices.Equal(witnessed(t, c, false).seen, got.seen), "%s %v", folder, chosen)
		}
	}
	assert.Greater(t, runs, 500)
}
