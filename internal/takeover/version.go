package takeover

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// versionText is as source.version has it, in JSON and in Avro alike.
var versionText = regexp.MustCompile(`(\d\.\d+)\.\d+\.(?:Final|CR|Beta|Alpha)[\w.-]*(?:","connector":"|[\x0a\x0e])(?:mysql|mariadb)`)

// VersionInTopics returns the version of Debezium that wrote the newest record under a prefix that says, or "".
func VersionInTopics(ctx context.Context, cluster compare.Kafka, prefix string) (version string, err error) {
	var lock sync.Mutex
	var newest time.Time
	const mostTopics = 32
	topics, err := cluster.ListTopics(ctx, func(name string) bool { return name == prefix || strings.HasPrefix(name, prefix+".") })
	if err != nil {
		return "", err
	}
	topics = topics[:min(len(topics), mostTopics)]
	_, err = compare.ReadEnds(ctx, compare.Options{Cluster: cluster, Sample: func(_ kafka.Topic, last [][]kafka.Fetched) error {
		lock.Lock()
		defer lock.Unlock()
		for _, record := range slices.Concat(last...) {
			if found := versionText.FindAllSubmatch(record.Value, -1); found != nil && record.Time.After(newest) {
				version, newest = string(found[len(found)-1][1]), record.Time
			}
		}
		return nil
	}}, func(name string) bool {
		return slices.ContainsFunc(topics, func(t kafka.Topic) bool { return t.Name == name })
	})
	return version, err
}
