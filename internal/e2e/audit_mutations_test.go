//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A mutation changes a partition's record, and returns the partition. A later one is of the same key, if there is such a one.
type mutation func(records []*kgo.Record, at, later int) []*kgo.Record

var lastVersion = regexp.MustCompile(`(?s)^(.*"(after":\{"id":\d+,"|payload":"\{\\"id\\":\d+,\\")version\\?":|\{"id":\d+,"version":)`)

var mutationsByName = map[string]mutation{
	"take out": func(records []*kgo.Record, at, _ int) []*kgo.Record { return slices.Delete(records, at, at+1) },
	"repeat": func(records []*kgo.Record, at, later int) []*kgo.Record {
		again := *records[at]
		again.Timestamp = records[later].Timestamp
		return slices.Insert(records, later+1, &again)
	},
	"swap": func(records []*kgo.Record, at, later int) []*kgo.Record {
		first, second := *records[later], *records[at]
		first.Timestamp, second.Timestamp = second.Timestamp, first.Timestamp
		records[at], records[later] = &first, &second
		return records
	},
	"change": func(records []*kgo.Record, at, _ int) []*kgo.Record {
		changed := *records[at]
		if changed.Value = slices.Clone(changed.Value); len(changed.Value) > 6 && changed.Value[0] == 0 {
			changed.Value[6+changed.Value[5]>>7] ^= 4 // the version, after the id
		} else if changed.Value != nil {
			changed.Value = lastVersion.ReplaceAll(changed.Value, []byte("${1}-9"))
		}
		records[at] = &changed
		return records
	},
}

// twoOfOneKey may return one record twice. The second is its key's last more often than not, since that decides.
func twoOfOneKey(records []*kgo.Record, random *rand.Rand) (at, later int) {
	var ofKey []int
	key := string(records[random.IntN(len(records))].Key)
	for i, r := range records {
		if string(r.Key) == key {
			ofKey = append(ofKey, i)
		}
	}
	second := len(ofKey) - 1 - random.IntN(3)/2*random.IntN(len(ofKey))
	return ofKey[random.IntN(second+1)], ofKey[second]
}

func asRecords(fetched []*kgo.Record) (records []conformance.Record) {
	for _, r := range fetched {
		records = append(records, conformance.Record{Topic: r.Topic, Partition: r.Partition, Key: string(r.Key), Value: string(r.Value)})
	}
	return records
}

// mutate audits copies of a connector's topics, each with one change. The connector must have sent all of the archive, and no more.
func (s *site) mutate(form string, rounds int) {
	t, name, random := s.t, s.connectors[form].name, rand.New(rand.NewPCG(*seed, 5))
	listed, err := testserver.Admin(t, []string{brokers(t)}).ListTopics(t.Context())
	require.NoError(t, err)
	partitions, counts, ofRows := map[string][]*kgo.Record{}, map[string]int32{}, []string{}
	for topic := range listed {
		if strings.Contains(topic, name) {
			counts[topic] = int32(len(listed[topic].Partitions))
			for _, r := range testserver.Committed(t, []string{brokers(t)}, topic) {
				in := fmt.Sprint(topic, "/", r.Partition)
				if partitions[in] = append(partitions[in], r); len(partitions[in]) == 2 && strings.Contains(topic, ".shop.") {
					ofRows = append(ofRows, in)
				}
			}
		}
	}
	slices.Sort(ofRows)
	dump, altering := s.dump(), 0
	for round := range rounds {
		in, kind := ofRows[random.IntN(len(ofRows))], slices.Sorted(maps.Keys(mutationsByName))[round%len(mutationsByName)]
		records := partitions[in]
		at, later := twoOfOneKey(records, random)
		if kind == "take out" || kind == "change" {
			at = later
		}
		mutant := maps.Clone(partitions)
		mutant[in] = mutationsByName[kind](slices.Clone(records), at, later)
		row, version := s.rowOf(&asRecords(records)[at])
		about := fmt.Sprintf("%s: %s %s at %d (and %d) of %s", form, kind, row, at, later, in)
		address, stop := s.copyOf(counts, mutant)
		more := []string{"--brokers", address}
		if version == "0" && strings.HasPrefix(row, "item") { // only a dump knows a snapshot's row
			more = append(more, "--snapshot", dump)
		}
		report := s.audit(form, more...)
		if !maps.Equal(s.last(asRecords(records)), s.last(asRecords(mutant[in]))) {
			altering++
			var named []string
			for class, found := range s.listed(form, more...) {
				for i := range found {
					if other, _ := s.rowOf(&found[i]); class != "superseded" {
						named = append(named, other)
					}
				}
			}
			assert.Positive(t, report.Findings, about)
			assert.Contains(t, named, row, about)
			assert.True(t, form == outbox || !slices.ContainsFunc(named, func(other string) bool { return other != row }), "%s: %v", about, named)
		} else if (kind == "take out" || kind == "repeat") && form != outbox && version != "" && !strings.HasPrefix(row, "flag") {
			assert.Zero(t, report.Findings, "%s: %+v", about, report.Counts)
		}
		stop()
	}
	t.Logf("%s: %d of %d mutations have altered a last value", form, altering, rounds)
	assert.Positive(t, altering)
}

func (s *site) copyOf(counts map[string]int32, partitions map[string][]*kgo.Record) (address string, stop func()) {
	var options []kfake.Opt
	for topic, count := range counts {
		options = append(options, kfake.SeedTopics(count, topic))
	}
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	require.NoError(s.t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(s.t, err)
	defer client.Close()
	var copies []*kgo.Record
	for _, records := range partitions {
		for _, r := range records {
			copies = append(copies, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
		}
	}
	require.NoError(s.t, client.ProduceSync(s.t.Context(), copies...).FirstErr())
	return cluster.ListenAddrs()[0], cluster.Close
}
