package snapshot_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// These folders are made as the source of MySQL Shell 8.0 to 9.3 and of a recent mydumper writes them.

const (
	wide     = "CREATE TABLE IF NOT EXISTS `t` (`id` int, `text` text CHARSET latin1, `data` blob, `at` timestamp NULL, `j` json) CHARSET=utf8mb4;\n"
	wideRow  = `id=1 text="é\t\\N\n" data={"base64":"AP8="} at="2026-01-02T03:04:05Z" j="{\"a\":\"é\"}"`
	emptyRow = `text=null data=null at=null j=null`
)

func shellFolder(t *testing.T) binlogtest.Files {
	t.Helper()
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return binlogtest.Files{
		"@.json": []byte(`{"tzUtc":true,"consistent":true,"binlogFile":"` + first + `","binlogPosition":4,"gtidExecuted":""}`),
		"@.done.json": []byte(`{"tableRows":{"a b":{"t":3}},
			"chunkFileBytes":{"a%20b@t@9.tsv.zst":1,"a%20b@t@10.tsv.zst":1,"a%20b@t@@11.tsv.zst":1}}`),
		"@.sql": nil, "@.post.sql": nil, "a%20b.json": []byte("{}"),
		"a%20b.sql":   []byte("CREATE DATABASE /*!32312 IF NOT EXISTS*/ `a b`;\nUSE `a b`;\n"),
		"a%20b@t.sql": []byte(wide),
		"a%20b@t.json": []byte(`{"options":{"schema":"a b","table":"t","columns":["id","text","data","at","j"],"decodeColumns":{"data":"FROM_BASE64"},
			"defaultCharacterSet":"utf8mb4","fieldsTerminatedBy":"\t","fieldsEnclosedBy":"","fieldsEscapedBy":"\\","linesTerminatedBy":"\n"}}`),
		"a%20b@t@9.tsv.zst":     packer.EncodeAll([]byte("1\té\\t\\\\N\\n\tAP8=\t2026-01-02 03:04:05\t{\"a\": \"é\"}\n"), nil),
		"a%20b@t@9.tsv.zst.idx": make([]byte, 8),
		"a%20b@t@10.tsv.zst":    packer.EncodeAll([]byte("2\t\\N\t\\N\t\\N\t\\N\n"), nil),
		"a%20b@t@@11.tsv.zst":   packer.EncodeAll([]byte("3\t\\N\t\\N\t\\N\t\\N\n"), nil),
	}
}

func mydumperFolder() binlogtest.Files {
	const head = "/*!40101 SET NAMES binary*/;\n/*!40101 SET SQL_MODE='NO_AUTO_VALUE_ON_ZERO'*/;\n/*!40103 SET TIME_ZONE='+00:00' */;\nINSERT INTO `t` VALUES"
	return binlogtest.Files{
		"metadata": []byte("# Started dump at: 2026-01-02\n[source]\n# SOURCE_LOG_FILE = \"" + first + "\"\n# SOURCE_LOG_POS = 4\n\n" +
			"[`mydumper_0`.`t`]\nreal_table_name=t\nrows = 3\n# Finished dump at: 2026-01-02\n"),
		"mydumper_0-schema-create.sql": []byte("CREATE DATABASE /*!32312 IF NOT EXISTS*/ `a b`;\n"),
		"mydumper_0.t-schema.sql":      []byte(wide),
		"mydumper_0.t.00000.sql": []byte(head + "(1,\"\xe9\t\\\\N\\n\",_binary \"\\0\xff\",_binary \"2026-01-02 03:04:05\"," +
			`CONVERT("{\"a\": \"é\"}" USING UTF8MB4))` + "\n,(2,NULL,NULL,NULL,NULL)\n;\n"),
		"mydumper_0.t.00001.00001.sql": []byte(head + "(3,NULL,NULL,NULL,NULL)\n;\n"),
	}
}

func TestFoldersOnDiskAndInABucket(t *testing.T) {
	bucket, log := testserver.StartS3(t), testrun.FolderOf(t, testrun.NewLog().Transaction(4, 1, ""))
	for name, files := range map[string]binlogtest.Files{"shell": shellFolder(t), "mydumper": mydumperFolder()} {
		for _, path := range []string{files.Write(t), testrun.Upload(t, bucket, name, files)} {
			lines := testrun.Dump(t, log, "source.snapshot", path, "source.allow_partial_dump", "true").Lines
			var rows []string
			for _, row := range conformance.TablesAfter(t, lines)["a b.t"] {
				rows = append(rows, row.String())
			}
			assert.Equal(t, []string{wideRow, "id=2 " + emptyRow, "id=3 " + emptyRow}, rows, path)
			assert.Equal(t, []int{1, 2, 3, 4}, testrun.IDs(t, lines))
		}
	}
}

func TestFoldersThatAreNotWhole(t *testing.T) {
	changed := func(files binlogtest.Files, name, content string) binlogtest.Files {
		files = maps.Clone(files)
		if files[name] = []byte(content); content == "" {
			delete(files, name)
		}
		return files
	}
	shell, mydumper := shellFolder(t), mydumperFolder()
	for mention, files := range map[string]binlogtest.Files{
		"@.done.json:0: the dump is cut short":        changed(shell, "@.done.json", ""),
		"a%20b@t@10.tsv.zst:0: the dump is cut short": changed(shell, "a%20b@t@10.tsv.zst", ""),
		"it ends inside a row":                        changed(shell, "a%20b@t@10.tsv.zst", "2\t"),
		"consistent: false":                           changed(shell, "@.json", `{"consistent":false}`),
		"default dialect":                             changed(shell, "a%20b@t.json", `{"options":{"columns":["id"],"fieldsTerminatedBy":","}}`),
		"has not noted that it finished":              changed(mydumper, "metadata", "Started dump"),
		`2 rows of "a b.t", and its tool wrote 3`:     changed(mydumper, "mydumper_0.t.00001.00001.sql", ""),
		"the option where":                            changed(shell, "a%20b@t.json", strings.Replace(string(shell["a%20b@t.json"]), "{", `{"where":"id<4",`, 1)),
		"the option partitions":                       changed(shell, "@.json", `{"options":{"partitions":{"d.t":["p0"]}}}`),
		"the file before this one is lost":            changed(changed(mydumper, "metadata", "Finished dump"), "mydumper_0.t.00003.sql", "\n"),
		"and its tool wrote 4":                        changed(changed(mydumper, "metadata", "Finished dump"), "mydumper_0.t-metadata", "4"),
		"--load-data":                                 changed(mydumper, "mydumper_0.t.00002.dat", "4\n"),
		"a dot in its name":                           changed(mydumper, "a.b-schema-create.sql", "CREATE DATABASE `a.b`;"),
	} {
		o := alone(t, files.Write(t))
		testrun.RequireKind(t, exporter.Input, o.Err, mention)
		assert.Empty(t, o.Lines)
	}
}

// The rows are as mydumper 0.10 writes them, with and without NO_BACKSLASH_ESCAPES.
func TestAnOlderMydumpersEscapesAreProvedOrAskedFor(t *testing.T) {
	folder := func(rows string) string {
		return binlogtest.Files{
			"metadata": []byte("Finished dump"), "d.t-schema.sql": []byte(definition),
			"d.t.sql": []byte("/*!40101 SET NAMES binary*/;\nINSERT INTO `t` VALUES\n" + rows + ";\n"),
		}.Write(t)
	}
	for _, rows := range []string{`(1,"C:\new\table")`, `(1,"it''s")`, `(1,"C:\new"),(2,"a\b")`} {
		o := alone(t, folder(rows), "source.assume_backslash_escapes", "true")
		testrun.RequireKind(t, exporter.Input, o.Err, "d.t.sql:", "was taken under NO_BACKSLASH_ESCAPES")
		assert.Empty(t, o.Lines)
	}
	unclear := folder(`(1,"C:\new")`)
	testrun.RequireKind(t, exporter.Input, alone(t, unclear).Err, "source.assume_backslash_escapes")
	assert.Contains(t, string(alone(t, unclear, "source.assume_backslash_escapes", "true").Lines), `"text":"C:\new"`)
	assert.Contains(t, string(alone(t, folder(`(1,"C:\\new"),(2,"it\'s")`)).Lines), `"text":"C:\\new"`)
}
