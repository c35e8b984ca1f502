package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestTablesWithOneDefinitionKeepTheirOwnNamesAndRules(t *testing.T) {
	log := testrun.NewLog().Unnamed()
	for _, table := range []string{"a", "b", "c"} {
		log.Query("CREATE TABLE " + table + " (id INT PRIMARY KEY, secret LONGTEXT NOT NULL) CHARSET utf8mb4")
	}
	log.Query("CREATE TABLE other (id INT PRIMARY KEY, note LONGTEXT NOT NULL) CHARSET utf8mb4")
	for _, table := range []string{"a", "b", "other", "c"} {
		log.Begin().TableMap("d", table).Rows(1, 1, "x").Commit()
	}
	lines := string(testrun.Dump(t, testrun.FolderOf(t, log), "filter.columns.drop", "d.b.secret").Lines)
	for table, rest := range map[string]string{"a": `,"secret":"x"`, "b": "", "c": `,"secret":"x"`, "other": `,"note":"x"`} {
		assert.Contains(t, lines, `"table":"`+table+`","key":["id"],"after":{"id":1`+rest+"}")
	}
}

func TestTopicsOfTables(t *testing.T) {
	log := testrun.NewLog().Begin().TableMap("d", "a b").Rows(1, 1, "").TableMap("d", "a_b").Rows(2, 1, "").TableMap("mysql", "user").Rows(3, 1, "").Commit()
	topics := func(keysAndValues ...string) (names []string) {
		for _, record := range testrun.Records(t, testrun.Settings(t, testrun.FolderOf(t, log), append(keysAndValues, "output.format", "debezium", "kafka.topic", "p")...)) {
			names = append(names, record.Topic)
		}
		return names
	}
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, testrun.FolderOf(t, log), "output.format", "debezium").Err, `"d.a b" and "d.a_b"`, "allow_shared_topics")
	assert.Equal(t, []string{"p.d.a_b", "p.d.a_b"}, topics("output.allow_shared_topics", "true"))
	assert.Equal(t, []string{"all-d-p", "all-d-p"}, topics("output.topic_template", "all-%{database}-{topic}"))
}

func TestTablesDoNotComeToShareATopicAcrossRuns(t *testing.T) {
	const columns = " (id INT, text LONGTEXT CHARACTER SET utf8mb4)"
	c, chosen := testrun.NewCluster(t), []string{"output.format", "debezium", "kafka.create.enabled", "true"}
	log := testrun.NewLog().Query("CREATE TABLE `a.b`.c"+columns).Begin().TableMap("a.b", "c").Rows(1, 1, "").Commit()
	c.Run(testrun.FolderOf(t, log), chosen...)
	log.Query("CREATE TABLE a.`b.c`"+columns).Begin().TableMap("a", "b.c").Rows(2, 1, "").Commit()
	c.RequireFailure(exporter.Settings, "allow_shared_topics", testrun.FolderOf(t, log), chosen...)
	assert.Len(t, c.Under(topic+"."), 1)
}

func TestTablesGetTheSameRecordsWhetherOrNotTheirPlansFit(t *testing.T) {
	const tables = 400
	log := testrun.NewLog().Unnamed()
	for i := range tables {
		log.Query(fmt.Sprintf("CREATE TABLE t%d (id INT PRIMARY KEY, text%[1]d LONGTEXT NOT NULL) CHARSET utf8mb4", i))
	}
	for i := range 3 * tables {
		log.Begin().TableMap("d", fmt.Sprint("t", i%tables)).Rows(i, 1, "x").Commit()
	}
	folder := testrun.FolderOf(t, log)
	records := func(budget string) []conformance.Record {
		return testrun.Records(t, testrun.Settings(t, folder, "output.format", "debezium", "memory.budget", budget))
	}
	cramped := records("1MiB")
	require.Len(t, cramped, 3*tables)
	for i, record := range cramped {
		assert.Contains(t, record.Value, fmt.Sprintf(`"after":{"id":%d,"text%d":"x"}`, i, i%tables))
	}
	new(testrun.Pipeline).Same(t, records("48MiB"), cramped)
}
