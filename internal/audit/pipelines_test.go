package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func tryAudit(t *testing.T, o audit.Options) (*audit.Report, error) {
	t.Helper()
	opened, err := audit.New(t.Context(), o)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.Run(t.Context())
}

func optionsOf(c *testrun.Cluster, settings config.Config) audit.Options {
	settings.Kafka.Brokers = c.ListenAddrs()
	return audit.Options{Options: setup.Options{Config: settings, Logger: c.Log.Logger()}}
}

func audited(c *testrun.Cluster, settings config.Config) *audit.Report {
	c.T.Helper()
	report, err := tryAudit(c.T, optionsOf(c, settings))
	require.NoError(c.T, err)
	return report
}

func requireClean(t *testing.T, r *audit.Report, about string) {
	t.Helper()
	require.Zero(t, r.Findings+r.Superseded+r.Expired, "%s: %+v\n%+v", about, r.Counts, r.Samples)
}

func stoppedPipelines(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(testrun.Pipelines(t), func(name string) bool { return !strings.Contains(name, "-") })
}

func fromFiles(o *testrun.Outage, keysAndValues ...string) config.Config {
	return testrun.PipelineSettings(o.Cluster.T, o.Pipeline, o.File, append([]string{"source.start.debezium_offset", ""}, keysAndValues...)...)
}

func TestWhatRealConnectorsWroteAroundAnOutage(t *testing.T) {
	for _, name := range stoppedPipelines(t) {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			lagging := audited(o.Cluster, o.Options().Config)
			requireClean(t, lagging, "before it catches up")
			missed := int64(len(o.Expected))
			if name == "shop-2.7/plain" {
				missed -= 2 // it sent the frames of its last transaction again
			}
			assert.Equal(t, missed, lagging.Unsent)

			o.RestartFromNow()
			restarted := audited(o.Cluster, o.Options().Config)
			if lagging.Present == 1 { // one flattened record could as well be a later one
				restarted.Missing, restarted.Uncertain = restarted.Missing+restarted.Uncertain, 0
			}
			assert.Equal(t, audit.Counts{Present: lagging.Present, Earlier: lagging.Earlier, Missing: missed}, restarted.Counts)
			require.Len(t, restarted.Holes, 1)
			assert.Equal(t, lagging.FirstUnsent, restarted.Holes[0].First)

			o.Send(o.Expected)
			if name == "options-3.8/replaced" { // only its worker's version tells what a property does
				o.File = o.Connect.URL
			}
			for way, settings := range map[string]config.Config{
				"by its URL": o.Options().Config, "by its file": fromFiles(o, "source.schema", ""), "with its history in a file": fromFiles(o),
			} {
				whole := audited(o.Cluster, settings)
				requireClean(t, whole, way)
				assert.Equal(t, lagging.Present+missed, whole.Present, way)
			}
			fromOffset := audited(o.Cluster, fromFiles(o, "source.start.debezium_offset", o.Offset))
			requireClean(t, fromOffset, "from its offset")
			assert.Equal(t, missed, fromOffset.Present)
		})
	}
}

func TestWhatEachVersionWroteWithEachSetting(t *testing.T) {
	for _, name := range testrun.Pipelines(t) {
		if strings.Contains(name, "-") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			c, p := testrun.NewCluster(t), testrun.ReadPipeline(t, name)
			file, _ := p.Serve(t, p.Schemas)
			created := map[string]bool{}
			for _, r := range p.Expected {
				if !created[r.Topic] {
					c.CreateTopic(r.Topic, int32(p.Partitions), nil)
				}
				created[r.Topic] = true
			}
			testserver.Produce(t, c.ListenAddrs(), p.Expected)
			whole := audited(c, testrun.PipelineSettings(t, p, file))
			requireClean(t, whole, "all of it")
			assert.EqualValues(t, len(p.Expected), whole.Present)
		})
	}
}

// A repair leaves old records at the ends of partitions.
func TestRecordsThatCameLateHideNoneBeforeThem(t *testing.T) {
	o := testrun.NewOutage(t, "shop-3.7/plain")
	o.Send(o.Expected)
	o.Send(o.Before)
	report := audited(o.Cluster, fromFiles(o, "source.start.debezium_offset", o.Offset))
	assert.Zero(t, report.Missing)
	assert.EqualValues(t, len(o.Expected), report.Present)
}
