package snapshot_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const (
	first, second = "mysql-bin.000001", "mysql-bin.000002"
	// definition is that of the made-up logs' table.
	definition = "CREATE TABLE `t` (`id` int NOT NULL, `text` longtext NOT NULL, PRIMARY KEY (`id`)) DEFAULT CHARSET=utf8mb4;\n"
)

// dumpOf puts statements between the lines that mysqldump begins and ends with.
func dumpOf(statements ...string) string {
	return "-- MySQL dump 10.13\n--\n-- Host: localhost    Database: d\n/*!50503 SET NAMES utf8mb4 */;\n/*!40103 SET TIME_ZONE='+00:00' */;\n" +
		strings.Join(statements, "") + "-- Dump completed on 2026-01-02  3:04:05\n"
}

func takenAt(file string, offset int64) string {
	return fmt.Sprintf("-- CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE='%s', SOURCE_LOG_POS=%d;\n", file, offset)
}

// insert has the rows from one id to before another.
func insert(table string, from, to int, text string) string {
	var rows []string
	for id := from; id < to; id++ {
		rows = append(rows, fmt.Sprintf("(%d,'%s')", id, text))
	}
	return "INSERT INTO `" + table + "` VALUES " + strings.Join(rows, ",") + ";\n"
}

func save(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(binlogtest.Files{"nightly.sql": []byte(text)}.Write(t), "nightly.sql")
}

// alone reads a dump with no log after it.
func alone(t *testing.T, path string, keysAndValues ...string) testrun.Outcome {
	t.Helper()
	return testrun.TryDump(t, "", append([]string{"source.snapshot", path}, keysAndValues...)...)
}
