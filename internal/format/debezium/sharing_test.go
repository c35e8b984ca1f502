package debezium_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// sharedAndOwn returns the records of a connector, and those with a rule that changes nothing, but gives each table programs of its own.
func sharedAndOwn(t *testing.T, folder, schema, properties string) (shared, own []conformance.Record) {
	t.Helper()
	records := func(more string) []conformance.Record {
		connector := testrun.FileWith(t, "connector.class=io.debezium.connector.mysql.MySqlConnector\ntopic.prefix=p\ninclude.schema.changes=false\n"+
			"key.converter=org.apache.kafka.connect.json.JsonConverter\nvalue.converter=org.apache.kafka.connect.json.JsonConverter\n"+properties+more)
		return testrun.Records(t, testrun.Settings(t, folder, "connector.config", connector, "output.debezium.version", "3.7", "source.schema", schema))
	}
	return records(""), records("\ncolumn.exclude.list=no.such.column")
}

func TestSharedProgramsWriteWhatATablesOwnDo(t *testing.T) {
	log, names := testrun.NewLog().Unnamed(), [][3]string{
		{"d", "a", "(id INT KEY, text"}, {"d", "b", "(id INT KEY, text"}, {"e", "b", "(id INT NOT NULL, other"}, {"d", "9 odd", "(id INT KEY, text"},
		{"d", "a_b", "(id INT KEY, text"}, {"d", "c", "(`a-\"\u00e9\x7f` INT KEY, a_b"}, {"d", "busy", "(n INT NOT NULL DEFAULT 3, text"},
	}
	for _, name := range names {
		log.Query(fmt.Sprintf("CREATE TABLE %s.`%s` %s LONGTEXT CHARACTER SET utf8mb4 NOT NULL)", name[0], name[1], name[2]))
	}
	for i, name := range names {
		log.Begin().TableMap(name[0], name[1]).Rows(i, map[bool]int{false: 2, true: 1100}[name[1] == "busy"], "text").Commit()
	}
	folders := map[string]string{testrun.FolderOf(t, log): ""}
	for _, name := range []string{"named-types-80", "tracked-types-mariadb"} {
		folders[binlogtest.Folder(name)] = binlogtest.Schema(name)
	}
	for folder, schema := range folders {
		for _, properties := range []string{
			"", "key.converter.schemas.enable=false\nvalue.converter.decimal.format=NUMERIC\nmessage.key.columns=.*:text",
			"value.converter.schemas.enable=false\nprovide.transaction.metadata=true\nfield.name.adjustment.mode=avro",
			"schema.name.adjustment.mode=avro_unicode\nfield.name.adjustment.mode=avro_unicode",
		} {
			shared, own := sharedAndOwn(t, folder, schema, properties)
			assert.Greater(t, len(own), 20)
			new(testrun.Pipeline).Same(t, own, shared)
		}
	}
}

// Debezium's manual says that avro_unicode escapes an underscore.
func TestEscapedSchemaNamesAreThoseOfEachTable(t *testing.T) {
	log := testrun.NewLog().Unnamed()
	for _, table := range []string{"a", "b", "c_d"} {
		log.Query("CREATE TABLE " + table + " (id INT KEY, text LONGTEXT CHARACTER SET utf8mb4 NOT NULL)")
	}
	for _, table := range []string{"a", "b", "c_d"} {
		log.Begin().TableMap("d", table).Rows(1, 1, "").Commit()
	}
	records, _ := sharedAndOwn(t, testrun.FolderOf(t, log), "", "schema.name.adjustment.mode=avro_unicode")
	for i, name := range []string{"p.d.a", "p.d.b", "p.d.c_u005fd"} {
		assert.Contains(t, records[i].Value, `"name":"`+name+`.Envelope"`)
	}
}
