package debezium_test

import (
	"fmt"
	"testing"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// A table on its own is compiled as the tests against real connectors check.
func TestTablesThatShareTheirProgramsGetTheRecordsThatEachWouldAlone(t *testing.T) {
	log, names := testrun.NewLog().Unnamed(), [][2]string{{"d", "a"}, {"d", "b"}, {"e", "b"}, {"d", "9 odd"}, {"d", "c"}}
	for _, name := range names {
		log.Query(fmt.Sprintf("CREATE TABLE %s.`%s` (id INT KEY, text LONGTEXT CHARACTER SET utf8mb4 NOT NULL)", name[0], name[1]))
	}
	for i, name := range names {
		log.Begin().TableMap(name[0], name[1]).Rows(i, 2, "text").Commit()
	}
	folder := testrun.FolderOf(t, log)
	for _, more := range [][]string{nil, {"output.debezium.schemas", "false"}, {"output.debezium.version", "1.9", "output.topic_template", "{table}-{database}"}} {
		records := func(tables string) []conformance.Record {
			return testrun.Records(t, testrun.Settings(t, folder, append(more, "output.format", "debezium", "filter.include", tables)...))
		}
		var alone []conformance.Record
		for _, name := range names {
			alone = append(alone, records(name[0]+"."+name[1])...)
		}
		new(testrun.Pipeline).Same(t, alone, records("*.*"))
	}
}
