package compare_test

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// lacking is a cluster that has lost the record with some text.
type lacking struct {
	*kafka.Client
	text string
}

func (c lacking) Read(ctx context.Context, from kafka.Partition, offset int64) ([]kafka.Fetched, int64, error) {
	records, next, err := c.Client.Read(ctx, from, offset)
	return slices.DeleteFunc(records, func(r kafka.Fetched) bool { return strings.Contains(string(r.Value), c.text) }), next, err
}

func TestALostRecordIsFoundInEveryFormat(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(1, 1, "first").Transaction(2, 1, "lost").Transaction(3, 1, "last"))
	for _, name := range config.Choices("output.format") {
		t.Run(name, func(t *testing.T) {
			c, ctx := testrun.NewCluster(t), t.Context()
			settings := c.Settings(folder, "output.format", name, "kafka.create.enabled", "true")
			c.RunWith(settings)
			s, err := setup.New(ctx, setup.Options{Config: settings}, setup.ToPublish)
			require.NoError(t, err)
			r, err := s.Open(ctx, setup.ToPublish, takeover.Saved{})
			require.NoError(t, err)
			f, err := r.NewFormat(ctx, &sink.Router{Open: func(name string) (*kafka.Topic, error) { return new(r.DefaultTopic(name)), nil }}, false)
			require.NoError(t, err)
			client, clock := s.ReadOnlyClient(), time.Now().Add(time.Hour)
			defer client.Close()
			topics, err := compare.ReadEnds(ctx, compare.Options{
				Cluster: lacking{client, `"lost"`}, Traits: f.Traits(), Clock: clock, Memory: 1 << 20,
				Decode: func(r *kafka.Fetched) ([]byte, error) {
					return []byte(cmp.Or(gjson.GetBytes(r.Value, "payload").Raw, string(r.Value))), nil
				},
			}, nil)
			require.NoError(t, err)
			comparison := topics.Compare()
			defer comparison.Close()
			reader, err := r.Log.NewReader(ctx, new(checkpoint.State), binlog.ReadOptions{})
			require.NoError(t, err)
			defer reader.Close()
			var at *compare.Cursor
			_, err = pipeline.Run(ctx, pipeline.Options{
				Config: r.Config, Source: reader, Filter: r.Log.Filter, Format: f, Clock: clock,
				Gate: func(record *format.Record, before *checkpoint.State) (bool, error) {
					if !record.IsMessage() {
						return false, nil
					}
					at = (&compare.Cursor{Transaction: record.Transaction, Passed: &before.All}).Clone()
					return false, comparison.Add(ctx, compare.Change{Record: record, At: at, IsClaimed: true})
				},
			})
			require.NoError(t, err)
			found := ""
			require.NoError(t, comparison.Finish(ctx, at, func(s *compare.Stray) { found += letters[s.Class] }, func(v *compare.Verdict) { found += letters[v.Class] }))
			assert.Equal(t, "pmp", found)
		})
	}
}
