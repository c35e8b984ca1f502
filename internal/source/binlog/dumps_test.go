package binlog_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func writeSchema(t *testing.T, path string, keysAndValues ...string) string {
	t.Helper()
	var sql strings.Builder
	require.NoError(t, exporter.WriteSchema(t.Context(), exporter.Options{Config: testrun.Settings(t, path, keysAndValues...)}, &sql))
	return sql.String()
}

// linesFrom returns the lines of the transactions from a group on, in a case with one file.
func linesFrom(t *testing.T, all []byte, g *conformance.Group) string {
	t.Helper()
	var kept strings.Builder
	for line := range bytes.Lines(all) {
		if conformance.Transactions(t, line)[0].Offset >= g.Offset {
			kept.Write(line)
		}
	}
	return kept.String()
}

func TestAResumedRunHasTheDefinitionsOfItsCheckpoint(t *testing.T) {
	for _, name := range binlogtest.Cases(t, "tracked-evolution-*") {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			schema := testrun.FileWith(t, string(binlogtest.Read(t, binlogtest.Schema(name))))
			for _, g := range conformance.Load(t, name).Groups {
				c.Run(binlogtest.Folder(name), "source.schema", schema, "source.stop.position", fmt.Sprintf("%s:%d", g.File, g.EndOffset))
				require.NoError(t, os.RemoveAll(schema))
			}
			conformance.Check(t, name, c.Lines())
		})
	}
}

func TestDDLIsFollowedBeforeTheStartAndForTablesThatAreLeftOut(t *testing.T) {
	folder, schema := binlogtest.Folder(evolution), binlogtest.Schema(evolution)
	all := testrun.Dump(t, folder, "source.schema", schema).Lines
	for _, g := range conformance.Load(t, evolution).Groups {
		require.Equal(t, linesFrom(t, all, &g), string(testrun.Dump(t, folder, "source.schema", schema, "source.start.position", testrun.Position(&g)).Lines))
	}
	// other.shed was made, altered and renamed under names that the filter drops.
	assert.Contains(t, string(testrun.Dump(t, folder, "source.schema", schema, "filter.include", "other.shed").Lines), `"before":{"tide":"été","berth":4000000000,`)
}

func TestTheSchemaAtAnyPositionReadsBackAndServesFromThere(t *testing.T) {
	for _, name := range []string{evolution, "tracked-evolution-mariadb"} {
		folder, schema := binlogtest.Folder(name), binlogtest.Schema(name)
		all := testrun.Dump(t, folder, "source.schema", schema).Lines
		for _, g := range conformance.Load(t, name).Groups {
			printed := testrun.FileWith(t, writeSchema(t, folder, "source.schema", schema, "source.stop.position", testrun.Position(&g)))
			require.Equal(t, linesFrom(t, all, &g), string(testrun.Dump(t, folder, "source.schema", printed, "source.start.position", testrun.Position(&g)).Lines), testrun.Position(&g))
		}
	}
}

func TestADumpThatIsNewerThanItsLog(t *testing.T) {
	log := testrun.NewLog().Unnamed().Query("CREATE DATABASE other").Transaction(0, 1, "first").
		Query("ALTER TABLE t RENAME COLUMN id TO text, RENAME COLUMN text TO id").Transaction(1, 1, "second")
	const table = "CREATE TABLE d.t (text INT, id LONGTEXT) CHARSET utf8mb4;"
	dated := testrun.FileWith(t, fmt.Sprintf("-- CHANGE MASTER TO MASTER_LOG_FILE='%s', MASTER_LOG_POS=%d;\n%s", first, log.Len(), table))
	folder, undated := testrun.FolderOf(t, log), testrun.FileWith(t, table)
	for _, o := range []testrun.Outcome{testrun.Dump(t, folder, "source.schema", dated), testrun.Dump(t, folder, "source.schema", undated, "source.schema_at", "end")} {
		assert.Regexp(t, `(?s)\{"id":0,"text":"first"\}.*\{"text":1,"id":"second"\}`, string(o.Lines))
		assert.NotContains(t, o.Log, "WARN")
	}
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, folder, "source.schema", undated).Err, "two readings", "--schema-at")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, folder, "source.schema", undated, "source.schema_at", third+":4").Err,
		"after the archive's end", "--schema-at end")
	later := binlogtest.Files{third: log.Bytes}.Write(t)
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, later, "source.schema", dated).Err, "before the archive's beginning", "--schema-at start")
	holed := binlogtest.Files{first: testrun.NewLog().Unnamed().Transaction(0, 1, "").Rotate(second).Bytes, third: log.Bytes}.Write(t)
	behindGap := testrun.TryDump(t, holed, "source.schema", undated, "source.schema_at", "end")
	testrun.RequireKind(t, exporter.Input, behindGap.Err, "has a gap", "was taken after this place")
	assert.Empty(t, behindGap.Lines)

	modified := testrun.FolderOf(t, log.Query("ALTER TABLE t MODIFY text INT UNSIGNED"))
	testrun.RequireKind(t, exporter.Input, testrun.TryDump(t, modified, "source.schema", undated, "source.schema_at", "end").Err, "can't be undone", "reset --schema")
}

func TestARunThatStoppedOnADefinitionIsRepairedWhereItStands(t *testing.T) {
	c := testrun.NewCluster(t)
	log := testrun.NewLog().Unnamed().Transaction(0, 1, "").
		XA("START", "x").TableMap("d", "late").Rows(2, 1, "").Prepare("x").Transaction(1, 1, "").XA("COMMIT", "x").
		Begin().TableMap("d", "absent").Rows(3, 1, "").Commit()
	folder := testrun.FolderOf(t, log)
	run := []string{"source.require_names", "true", "source.schema", testrun.FileWith(t, "USE d; CREATE TABLE t (id INT, text LONGTEXT); CREATE TABLE late (id BIGINT)")}
	repair := func(sql string) {
		stoppedAt := c.Checkpoint().Position
		require.NoError(t, exporter.Reset(t.Context(), c.Options("", "source.schema", testrun.FileWith(t, sql)), exporter.ResetOptions{Schema: true}))
		assert.Equal(t, stoppedAt, c.Checkpoint().Position)
	}
	c.RequireFailure(exporter.Input, `The definition has ("id" bigint), and the log has (int, longtext or blob)`, folder, run...)
	repair("CREATE TABLE d.late (id INT, text LONGTEXT)")
	c.RequireFailure(exporter.Input, "source.require_names", folder, run...)
	repair("CREATE TABLE d.absent (id INT, text LONGTEXT)")
	c.Run(folder, run...)
	assert.Equal(t, testrun.Sequence(4), testrun.IDs(t, c.Lines()))
}

func TestAPreparedTransactionKeepsTheDefinitionsOfItsPrepare(t *testing.T) {
	c := testrun.NewCluster(t)
	log := testrun.NewLog().Unnamed().Query("CREATE TABLE t (id INT, text LONGTEXT)").XA("START", "x").Insert(0).Prepare("x").Query("ALTER TABLE t RENAME COLUMN id TO later")
	c.Run(testrun.FolderOf(t, log))
	c.Run(testrun.FolderOf(t, log.XA("COMMIT", "x")))
	assert.Equal(t, []int{0}, testrun.IDs(t, c.Lines()))
}

func TestTwentyThousandTablesResumeWithoutTheEarlierFiles(t *testing.T) {
	c := testrun.NewCluster(t)
	var sql strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&sql, "CREATE TABLE d%d.t%d (id INT PRIMARY KEY, column_of_%[2]d LONGTEXT) CHARSET utf8mb4;\n", i%10, i)
	}
	c.Run(testrun.FolderOf(t, testrun.NewLog().Unnamed().Begin().TableMap("d0", "t0").Rows(0, 1, "").Commit().Rotate(second)), "source.schema", testrun.FileWith(t, sql.String()))
	stored := len(testserver.Committed(t, c.ListenAddrs(), checkpointTopic))

	log := testrun.NewLog().Unnamed().Query("ALTER TABLE d7.t7 RENAME COLUMN column_of_7 TO renamed").
		Begin().TableMap("d9", "t19999").Rows(1, 1, "a").TableMap("d7", "t7").Rows(2, 1, "b").Commit()
	c.Run(binlogtest.Files{second: log.Bytes}.Write(t), "kafka.commit_interval", "20s")
	assert.Regexp(t, `"column_of_19999":"a".*"renamed":"b"`, string(c.Lines()))
	assert.Len(t, testserver.Committed(t, c.ListenAddrs(), checkpointTopic), stored+3, "a claim, one chunk and a checkpoint")
}

var failedAt = regexp.MustCompile(`^\S+:\d+`)

// takenAt writes a definition as the remedy of an error says to.
func takenAt(t *testing.T, err error, sql string) string {
	t.Helper()
	require.ErrorContains(t, err, "under the line `-- Taken at FILE:OFFSET` with this position, and give it as the last --schema")
	return testrun.FileWith(t, "-- Taken at "+failedAt.FindString(err.Error())+"\n"+sql)
}

func TestTheRemedyForADefinitionWorks(t *testing.T) {
	const right = "CREATE TABLE d.t (id INT, text LONGTEXT) CHARSET utf8mb4;"
	unnamed := func(statements ...string) *binlogtest.Log {
		log := testrun.NewLog().Unnamed()
		for _, sql := range statements {
			log.Query(sql)
		}
		return log.Transaction(0, 1, "").Query("ALTER TABLE t MODIFY text LONGTEXT").Transaction(1, 1, "")
	}
	for name, c := range map[string]struct {
		log    *binlogtest.Log
		schema string
	}{
		"there is none":             {log: unnamed()},
		"the dump is wrong":         {unnamed(), "CREATE TABLE d.t (id INT)"},
		"the dump is too new":       {unnamed(), fmt.Sprintf("-- Taken at %s:%d\n%s", first, unnamed().Len(), right)},
		"an ALTER was not logged":   {log: unnamed("CREATE DATABASE d CHARSET utf8mb4", "CREATE TABLE t (id INT)")},
		"and the table was renamed": {log: unnamed("CREATE TABLE u (id INT) CHARSET utf8mb4", "RENAME TABLE u TO t")},
		"a CREATE can't be read":    {log: unnamed("CREATE TABLE t (id INT SHINY, text LONGTEXT)")},
		"an ALTER can't be read":    {unnamed("ALTER TABLE t POLISH"), right},
		"an ALTER does not fit":     {unnamed("ALTER TABLE t ADD text LONGTEXT"), right},
		"a RENAME does not fit":     {unnamed("RENAME TABLE u TO t"), right},
		"a RENAME can't be read":    {unnamed("RENAME TABLE u TO t SHINY"), right},
		"a SELECT made it":          {log: unnamed("CREATE TABLE t SELECT * FROM u")},
		"it is like an unknown one": {log: unnamed("CREATE TABLE t LIKE u")},
		"its name has another case": {unnamed("ALTER TABLE T ADD KEY (id)"), right},
		"it was dropped unlogged":   {unnamed("CREATE TABLE IF NOT EXISTS t (id INT, text LONGTEXT)"), "CREATE TABLE d.t (id INT)"},
	} {
		t.Run(name, func(t *testing.T) {
			folder, given := testrun.FolderOf(t, c.log), []string{"source.require_names", "true", "source.schema", ""}
			if c.schema != "" {
				given[3] = testrun.FileWith(t, c.schema+"\n;\n-- Taken at "+first+":4\n")
			}
			repaired := testrun.Settings(t, folder, given...)
			repaired.Source.Schema = append(repaired.Source.Schema, takenAt(t, testrun.TryDump(t, folder, given...).Err, right))
			o := testrun.DumpWith(t, repaired)
			require.NoError(t, o.Err)
			assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, o.Lines))

			k := testrun.NewCluster(t)
			_, err := k.TryRun(t.Context(), folder, given...)
			require.ErrorContains(t, err, "reset --schema")
			if k.Checkpoint().Position == nil {
				repaired.Kafka.Topic = topic
				k.RunWith(repaired)
			} else {
				require.NoError(t, exporter.Reset(t.Context(), k.Options("", "source.schema", takenAt(t, err, right)), exporter.ResetOptions{Schema: true}))
				k.Run(folder, given...)
			}
			assert.Equal(t, testrun.Sequence(2), testrun.IDs(t, k.Lines()))
		})
	}
}

func TestTheRemediesOfWarningsAboutADefinitionWork(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Unnamed().Query("ALTER TABLE T RENAME COLUMN old TO id").Transaction(0, 1, ""))
	unqualified := []string{"source.schema", testrun.FileWith(t, "CREATE TABLE T (old INT, text LONGTEXT)")}
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, folder, unqualified...).Err, "--schema-database")
	inD := append(unqualified, "source.schema_database", "d")
	assert.Contains(t, testrun.Dump(t, folder, inD...).Log, "source.lower_case_table_names")
	assert.Equal(t, []int{0}, testrun.IDs(t, testrun.Dump(t, folder, append(inD, "source.lower_case_table_names", "1")...).Lines))
}

func TestAlibabasRowIDIsNeverPublished(t *testing.T) {
	folder := testrun.Recorded("alibaba-row-id", "mysql-bin.000073")
	const table = "CREATE TABLE c31.trail (a INT, b INT, `__#alibaba_rds_row_id#__` BIGINT NOT NULL, UNIQUE (`__#alibaba_rds_row_id#__`))"
	for _, format := range []string{"transaction", "debezium", "maxwell", "canal"} {
		inFormat := []string{"output.format", format}
		stopped := testrun.TryDump(t, folder, inFormat...).Err
		testrun.RequireKind(t, exporter.Input, stopped, "Alibaba RDS")
		for _, schema := range [][]string{
			{"source.alibaba_row_ids", "true"},
			{"source.schema", takenAt(t, stopped, table)},
			{"source.schema", testrun.FileWith(t, table), "source.schema_at", "end"},
		} {
			lines := string(testrun.Dump(t, folder, append(schema, inFormat...)...).Lines)
			assert.Regexp(t, `\{"a":"?1"?,"b":"?2"?\}`, lines, format)
			assert.NotRegexp(t, `alibaba|@3`, lines, format)
		}
	}
}
