package filter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const secretTable = "CREATE TABLE d.t (id INT PRIMARY KEY, text LONGTEXT) CHARSET utf8mb4"

// logOf takes DDL, and the names of tables that get a row with a secret.
func logOf(steps ...string) *binlogtest.Log {
	log := testrun.NewLog().Unnamed()
	for id, step := range steps {
		if strings.Contains(step, " ") {
			log.Query(step)
		} else {
			log.Begin().TableMap("d", step).Rows(id, 1, "secret").Commit()
		}
	}
	return log
}

func TestAColumnRuleFollowsItsValues(t *testing.T) {
	like := func(name string) string { return strings.Replace(secretTable, "d.t", name, 1) }
	for name, steps := range map[string][]string{
		"a renamed column":      {secretTable, "ALTER TABLE t RENAME COLUMN text TO note", "t"},
		"a changed column":      {secretTable, "ALTER TABLE t CHANGE text note LONGTEXT", "ALTER TABLE t CHANGE note memo LONGTEXT", "t"},
		"its earlier name":      {"CREATE TABLE t (id INT, note LONGTEXT) CHARSET utf8mb4", "t", "ALTER TABLE t RENAME COLUMN note TO text"},
		"a renamed table":       {secretTable, "RENAME TABLE t TO u", "ALTER TABLE u RENAME v", "v"},
		"a table's future name": {like("u"), "u", "RENAME TABLE u TO t"},
		"a copy":                {secretTable, "CREATE TABLE u LIKE t", "u"},
		"an exchanged table":    {secretTable, like("u"), "ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", "u"},
		"gh-ost":                {like("_t_gho"), "ALTER TABLE _t_gho CHANGE text note LONGTEXT", "_t_gho", like("_t_20260102030405_del"), "_t_20260102030405_del"},
		"pt-osc":                {like("_t_new"), "_t_new", like("__t_new"), "__t_new", like("_t_old"), "_t_old"},
		"LHM":                   {like("lhmn_t"), "lhmn_t"},
	} {
		folder := testrun.FolderOf(t, logOf(steps...))
		for _, rule := range [][2]string{{"mask", "d.t.text"}, {"drop", "D.T.TEXT"}, {"mask", "*.t.tex*"}} {
			o := testrun.Dump(t, folder, "filter.columns."+rule[0], rule[1])
			assert.NotEmpty(t, testrun.IDs(t, o.Lines), name)
			assert.NotContains(t, string(o.Lines), "secret", name, rule)
		}
	}
	original := testrun.FolderOf(t, logOf(like("u"), "CREATE TABLE t LIKE u", "u", like("_tt_new"), "_tt_new"))
	assert.Equal(t, 2, strings.Count(string(testrun.Dump(t, original, "filter.columns.mask", "d.t.text").Lines), "secret"))
}

func TestAColumnRuleHoldsForWhatIsComputedFromItsColumn(t *testing.T) {
	for name, steps := range map[string][]string{
		"generated":         {"CREATE TABLE t (id INT, text LONGTEXT AS (CONCAT('id', `ID`))) CHARSET utf8mb4", "t"},
		"a default":         {"CREATE TABLE t (id INT, text LONGTEXT DEFAULT (HEX(id))) CHARSET utf8mb4", "t"},
		"after a rename":    {"CREATE TABLE t (id INT, text LONGTEXT AS (HEX(id))) CHARSET utf8mb4", "ALTER TABLE t RENAME COLUMN id TO n", "t"},
		"from a checkpoint": {"CREATE TABLE t (id INT, text LONGTEXT AS (expression)) CHARSET utf8mb4", "t"},
	} {
		lines := string(testrun.Dump(t, testrun.FolderOf(t, logOf(steps...)), "filter.columns.mask", "d.t.id").Lines)
		assert.Contains(t, lines, `"text":"***"`, name)
	}
	unrelated := logOf("CREATE TABLE t (id INT, text LONGTEXT AS (CONCAT('id'))) CHARSET utf8mb4", "t")
	assert.Contains(t, string(testrun.Dump(t, testrun.FolderOf(t, unrelated), "filter.columns.mask", "d.t.id").Lines), "secret")
	undefined := testrun.NewLog().Query("ALTER TABLE t ADD text LONGTEXT AS (HEX(id))").Transaction(0, 1, "secret")
	assert.Contains(t, string(testrun.Dump(t, testrun.FolderOf(t, undefined), "filter.columns.mask", "d.t.id",
		"filter.columns.assume_none_generated", "true").Lines), `"text":"***"`)
}

func TestAColumnRuleStopsAtATableThatMayRepeatItsColumn(t *testing.T) {
	folder := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "secret"))
	o := testrun.TryDump(t, folder, "filter.columns.mask", "d.t.id")
	testrun.RequireKind(t, exporter.Input, o.Err, `"d.t"`, "--schema", "filter.columns.assume_none_generated")
	assert.Empty(t, o.Lines)

	generated := testrun.FileWith(t, "CREATE TABLE d.t (id INT, text LONGTEXT AS (HEX(id))) CHARSET utf8mb4")
	assert.Contains(t, string(testrun.Dump(t, folder, "filter.columns.mask", "d.t.id", "source.schema", generated).Lines), `"text":"***"`)
	assert.Contains(t, string(testrun.Dump(t, folder, "filter.columns.mask", "d.t.id", "filter.columns.assume_none_generated", "true").Lines), "secret")
	assert.Contains(t, string(testrun.Dump(t, folder, "filter.columns.mask", "d.t.*").Lines), `"text":"***"`)
	assert.Contains(t, string(testrun.Dump(t, folder, "filter.columns.mask", "d.*.email*").Lines), "secret")
}

func TestARenameOutlastsItsFile(t *testing.T) {
	c := testrun.NewCluster(t)
	const second = "mysql-bin.000002"
	c.Run(testrun.FolderOf(t, logOf(secretTable, "RENAME TABLE t TO u", "ALTER TABLE u CHANGE text note LONGTEXT").Rotate(second)), "filter.columns.mask", "d.t.text")
	c.Run(binlogtest.Files{second: logOf("u").Bytes}.Write(t), "filter.columns.mask", "d.t.text")
	assert.Contains(t, string(c.Lines()), `"note":"***"`)
}
