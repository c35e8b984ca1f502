package schema

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

func TestADumpReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, name := range binlogtest.Cases(t, "tracked-evolution-*") {
		text := binlogtest.Read(t, binlogtest.Path("cases", name, "schema.sql"))
		plain := readText(t, string(text))
		assert.Equal(t, "id name state tags token seen", columnsOf(plain, "app.person"))
		assert.Equal(t, "at v", columnsOf(plain, "other.reading"))

		windows := []byte(strings.ReplaceAll(string(text), "\n", "\r\n"))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows)
		require.NoError(t, err)
		for file, saved := range map[string][]byte{
			"crlf.sql": windows, "bom.sql": append([]byte("\ufeff"), text...), "powershell.sql": wide,
			"a.sql.gz": binlogtest.Gzip(t, wide), "a.sql.zst": zstd.EncodeTo(nil, text),
		} {
			dumps, err := readFiles(t, binlogtest.Files{file: saved}, "")
			require.NoError(t, err, file)
			assert.Equal(t, sqlOf(t, plain), sqlOf(t, dumps[0].Catalog), file)
		}
	}
}

func TestPastedText(t *testing.T) {
	const a, b = "CREATE TABLE `a` (\n  `x` int,\n  `y` enum('|',';') DEFAULT NULL\n) ENGINE=InnoDB", "CREATE TABLE `b` (\n  `z` int\n)"
	for form, text := range map[string]string{
		"bare":        a + "\n\n" + b,
		"with prompt": "mysql> SHOW CREATE TABLE a\\G\n*************************** 1. row ***************************\n       Table: a\nCreate Table: " + a + "\n1 row in set (0.00 sec)\n\nMariaDB [d]> show create table b;\n" + b,
		"in Markdown": "Here they are:\n```sql\n" + a + "\n```\nand\n```\n" + b + "\n```\n",
		"ANSI_QUOTES": strings.ReplaceAll(a+";"+b, "`", `"`),
	} {
		c := readText(t, text)
		assert.Equal(t, []string{"x y", "z"}, []string{columnsOf(c, "a"), columnsOf(c, "b")}, form)
	}
}

// The folders are laid out as each tool's documentation describes. Neither tool is among the test servers.
func TestFoldersOfMydumperAndMySQLShell(t *testing.T) {
	const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	mydumper := func(metadata string) binlogtest.Files {
		return binlogtest.Files{
			"metadata":                        []byte(metadata),
			"mydumper_0-schema-create.sql":    []byte("CREATE DATABASE /*!32312 IF NOT EXISTS*/ `a b`;"),
			"mydumper_0.item-schema.sql.gz":   binlogtest.Gzip(t, []byte("/*!40101 SET NAMES binary*/;\nCREATE TABLE `item` (`x` int);")),
			"mydumper_0.item.00000.sql":       []byte("INSERT INTO `item` VALUES ('cut short"),
			"mydumper_0-schema-post.sql":      []byte("CREATE PROCEDURE p() BEGIN SELECT 1; \nDROP TABLE `a b`.item; \nEND;"),
			"shop.line-schema.sql":            []byte("CREATE TABLE `line` (`y` int);"),
			"..2026_01_31/old.old-schema.sql": []byte("'"),
		}
	}
	for tool, files := range map[string]binlogtest.Files{
		"mydumper 0.10": mydumper("SHOW MASTER STATUS:\n\tLog: b.000007\n\tPos: 99\n\tGTID:" + uuid + ":1-5\n\nSHOW SLAVE STATUS:\n\tLog: other.000001\n\tPos: 4\n"),
		"mydumper 0.15": mydumper("[master]\n# Channel_Name = ''\nFile = b.000007\nPosition = 99\nExecuted_Gtid_Set = " + uuid + ":1-5\n\n[`shop`.`line`]\n"),
		"mydumper 0.19": mydumper("[source]\n# executed_gtid_set = \"" + uuid + ":1-5\"\n# SOURCE_LOG_FILE = \"b.000007\"\n# SOURCE_LOG_POS = 99\n"),
		"MySQL Shell": {
			"@.json":         []byte(`{"binlogFile": "b.000007", "binlogPosition": 99, "gtidExecuted": "` + uuid + `:1-5"}`),
			"shop.sql":       []byte("CREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop`;\nUSE `shop`;"),
			"shop@line.sql":  []byte("-- Host: localhost    Database: shop    Table: line\nCREATE TABLE IF NOT EXISTS `line` (`y` int);"),
			"a%20b@item.sql": []byte("CREATE TABLE IF NOT EXISTS `item` (`x` int);"),
		},
	} {
		dumps, err := readFiles(t, files, "")
		require.NoError(t, err, tool)
		require.Len(t, dumps, 1)
		assert.Equal(t, Origin{"b.000007", 99, uuid + ":1-5"}, dumps[0].Origin, tool)
		assert.Equal(t, []string{"x", "y"}, []string{columnsOf(dumps[0].Catalog, "a b.item"), columnsOf(dumps[0].Catalog, "shop.line")}, tool)
	}
}

func TestEachFileKeepsItsOwnMoment(t *testing.T) {
	dumps, err := readFiles(t, binlogtest.Files{
		"a.sql": []byte("-- CHANGE MASTER TO MASTER_LOG_FILE='b.000001', MASTER_LOG_POS=10;\nCREATE TABLE a (x INT);"),
		"b.sql": []byte("CREATE TABLE b (x INT);\n/* SET @@GLOBAL.GTID_PURGED='+0-1-2';*/\n"),
	}, "d")
	require.NoError(t, err)
	require.Len(t, dumps, 2)
	assert.Equal(t, []Origin{{File: "b.000001", Offset: 10}, {GTIDs: "0-1-2"}}, []Origin{dumps[0].Origin, dumps[1].Origin})
	assert.Equal(t, "absent", columnsOf(dumps[0].Catalog, "b"))
}

func TestFilesThatAreNoSchemaSaySo(t *testing.T) {
	for text, want := range map[string]error{
		"": ErrNoTables, "INSERT INTO t VALUES (1);": ErrNoTables, "CREATE TABLE t (a INT);": ErrNoDatabase,
		"USE d; CREATE TABLE t (a INT); INSERT INTO t VALUES ('cut": errDump,
	} {
		_, err := readFiles(t, binlogtest.Files{"x.sql": []byte(text)}, "")
		require.ErrorIs(t, err, want, text)
	}
}

func TestDataStreamsByWithoutBeingKept(t *testing.T) {
	row := `(1,'it\'s; CREATE TABLE x (y INT); -- "` + strings.Repeat("x", 4000) + `'),`
	var kept []string
	s := script{onComment: func([]byte) {}, onStatement: func(text []byte, _ int) error { kept = append(kept, string(text)); return nil }}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rows := make([]io.Reader, 20_000)
	for i := range rows {
		rows[i] = strings.NewReader(row)
	}
	require.NoError(t, s.read(io.MultiReader(strings.NewReader("INSERT INTO t VALUES "), io.MultiReader(rows...), strings.NewReader("(2,'');\nUSE d;"))))
	runtime.ReadMemStats(&after)
	assert.Equal(t, []string{"USE d"}, kept)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20), "for 80 MB on one line")
}
