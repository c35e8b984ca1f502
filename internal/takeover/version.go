package takeover

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover/overlap"
)

// versionText is as source.version has it, in JSON and in Avro alike.
var versionText = regexp.MustCompile(`(\d\.\d+)\.\d+\.(?:Final|CR|Beta|Alpha)[\w.-]*(?:","connector":"|[\x0a\x0e])(?:mysql|mariadb)`)

// VersionInTopics returns the version of Debezium that wrote the newest record under a prefix that says, or "".
func VersionInTopics(ctx context.Context, cluster overlap.Kafka, prefix string) (version string, err error) {
	const mostTopics = 32
	topics, err := cluster.ListTopics(ctx, func(name string) bool { return name == prefix || strings.HasPrefix(name, prefix+".") })
	var newest time.Time
	for _, topic := range topics[:min(len(topics), mostTopics)] {
		for index := int32(0); index < int32(topic.Partitions) && err == nil; index++ {
			var records []kafka.Fetched
			records, err = overlap.Last(ctx, cluster, kafka.Partition{Topic: topic.Name, Index: index})
			for _, record := range records {
				if found := versionText.FindAllSubmatch(record.Value, -1); found != nil && record.Time.After(newest) {
					version, newest = string(found[len(found)-1][1]), record.Time
				}
			}
		}
	}
	return version, err
}
