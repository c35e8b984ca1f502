package audit_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestWhatCannotBeReadIsAnErrorAndNoReport(t *testing.T) {
	for name, spoil := range map[string]func(*testrun.Outage) (mention string){
		"the broker": func(o *testrun.Outage) string {
			address := o.Cluster.ListenAddrs()[0]
			o.Cluster.On(kmsg.Metadata, func(int64, kmsg.Request) (kmsg.Response, error) { return nil, http.ErrAbortHandler })
			return address
		},
		"Connect": func(o *testrun.Outage) string {
			o.Connect.Before = func(request string) int {
				return map[bool]int{true: http.StatusForbidden}[strings.HasSuffix(request, "/offsets")]
			}
			return "403"
		},
		"the registry": func(o *testrun.Outage) string {
			o.Connect.Config = regexp.MustCompile(`(127\.0\.0\.1:\d+)`).ReplaceAll(o.Connect.Config, []byte("$1/elsewhere"))
			return "registry"
		},
		"a topic": func(o *testrun.Outage) string {
			o.Cluster.On(kmsg.Fetch, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
				asked := request.(*kmsg.FetchRequest).Topics[0]
				if asked.Topic != o.Before[0].Topic {
					return nil, nil
				}
				answer := request.ResponseKind().(*kmsg.FetchResponse)
				answer.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, Partitions: []kmsg.FetchResponseTopicPartition{
					{Partition: asked.Partitions[0].Partition, ErrorCode: kerr.TopicAuthorizationFailed.Code},
				}}}
				return answer, nil
			})
			return o.Before[0].Topic
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, "more-3.7/avroflat")
			o.Send(o.Expected)
			mention := spoil(o)
			report, err := tryAudit(t, optionsOf(o.Cluster, o.Options().Config))
			require.ErrorContains(t, err, mention)
			assert.Nil(t, report)
		})
	}
}

func TestAnArchiveWithAGapIsRefused(t *testing.T) {
	c := testrun.NewCluster(t)
	files := binlogtest.Files{}
	for i, name := range []string{"bin.000001", "bin.000003"} {
		files[name] = testrun.NewLog().Transaction(i, 1, "text").Rotate(fmt.Sprint("bin.00000", 2*i+2)).Bytes
	}
	_, err := tryAudit(t, optionsOf(c, c.Settings(files.Write(t), "source.allow_gaps", "true")))
	testrun.RequireKind(t, exporter.Input, err, "bin.000002", "audit each side of the gap")
	assert.NotContains(t, err.Error(), "allow")
}

func TestAnAuditOnlyReads(t *testing.T) {
	o := testrun.NewOutage(t, "more-3.7/avroflat")
	o.RestartFromNow()
	var lock sync.Mutex
	var asked []kmsg.Key
	o.Cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		o.Cluster.KeepControl()
		lock.Lock()
		defer lock.Unlock()
		metadata, isMetadata := request.(*kmsg.MetadataRequest)
		assert.False(t, isMetadata && metadata.AllowAutoTopicCreation)
		if key := kmsg.Key(request.Key()); key != kmsg.GetTelemetrySubscriptions { // the test's own client asks that
			asked = append(asked, key)
		}
		return nil, nil, false
	})
	o.File, o.Registry = o.Serve(t, o.Schemas[:o.SchemasKnown]) // which lacks those of the hole
	o.Connect.Config = binlogtest.Read(t, o.File)
	assert.Positive(t, audited(o.Cluster, o.Options().Config).Missing)

	lock.Lock()
	defer lock.Unlock()
	assert.Subset(t, []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.ListOffsets, kmsg.Fetch, kmsg.DescribeConfigs}, slices.Compact(slices.Sorted(slices.Values(asked))))
	assert.Empty(t, o.Connect.Changes)
	assert.Len(t, o.Registry.Versions(), o.SchemasKnown)
}
