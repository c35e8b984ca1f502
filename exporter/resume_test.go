package exporter_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// rationed refuses requests with records once the allowance that it returns is used up.
func (c *cluster) rationed() (allowance *atomic.Int64) {
	allowance = new(atomic.Int64)
	c.on(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if produce, _ := request.(*kmsg.ProduceRequest); produce.Topics[0].Topic != checkpointTopic && allowance.Add(-1) < 0 {
			return produceError(request, kerr.TopicAuthorizationFailed.Code), nil
		}
		return nil, nil
	})
	return allowance
}

// growUnder starts a run on the first bytes of a log, and gives it the rest when it waits. It returns the run's error.
func (c *cluster) growUnder(s config.Config, log []byte, cut int) error {
	f := follower{cluster: c, folder: s.Source.Paths[0]}
	f.deliver(first, log[:cut])
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	progress, ended := metrics.New("test", time.Now), make(chan error, 1)
	go func() {
		_, err := exporter.Run(ctx, exporter.Options{Config: s, Metrics: progress})
		ended <- err
	}()
	for len(ended) == 0 && progress.Status().WaitingFor == "" {
		time.Sleep(time.Millisecond)
	}
	f.deliver(first, log)
	return <-ended
}

// Each record is too large for a batch, so all before it is committed first; and each run may send only one.
func TestResumingFromEveryRecordWhileTheFileEndsAtEveryEvent(t *testing.T) {
	text := strings.Repeat("a", 3000)
	log := newLog().Transaction(0, 1, text).Begin().TableMap("d", "t").Rows(1, 2, text).Rows(3, 1, text).Commit().Transaction(4, 1, text)
	const rows = 5
	for name, chosen := range map[string][]string{
		"transaction":         nil,
		"maxwell":             {"output.format", "maxwell"},
		"canal":               {"output.format", "canal"},
		"debezium":            {"output.format", "debezium", "output.debezium.schemas", "false"},
		"debezium, unchecked": {"output.format", "debezium", "output.debezium.schemas", "false", "output.debezium.topic_check", "off"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, kfake.NumBrokers(1))
			allowance := c.rationed()
			for _, cut := range binlogtest.Boundaries(log.Bytes)[1:] {
				own := fmt.Sprintf("cut-%06d", cut)
				s := c.settings(t.TempDir(), append([]string{
					"kafka.topic", own, "kafka.create.enabled", "true", "kafka.create.configs", "max.message.bytes=2000", "output.part_size", "4000",
					"source.follow", "true", "source.poll_interval", "1ms", "source.stop.position", fmt.Sprint(first, ":", log.Len()),
				}, chosen...)...)
				for range rows - 1 {
					allowance.Store(1)
					requireKind(t, exporter.Settings, c.growUnder(s, log.Bytes, cut), own)
				}
				allowance.Store(1)
				require.NoError(t, c.growUnder(s, log.Bytes, cut))
				published := c.under(own)
				assert.Len(t, published, rows)
				conformance.SameRecords(t, records(t, s), published)
			}
		})
	}
}
