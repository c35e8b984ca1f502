//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// churn inserts, changes, rekeys and deletes rows of shop.item at random.
func churn(server *testserver.MySQL) {
	random := rand.New(rand.NewPCG(7, 3))
	value := func(texts ...string) string { return append(texts, "NULL")[random.IntN(len(texts)+1)] }
	server.Run(`SET time_zone = '+00:00'; CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop; CREATE TABLE item (id INT PRIMARY KEY, n BIGINT, u INT UNSIGNED,
		price DECIMAL(20,4), weight DOUBLE, name VARCHAR(40), old VARCHAR(9) CHARACTER SET latin1, day DATE, at DATETIME(3), stamp TIMESTAMP(3) NULL)`)
	for range 200 {
		server.Run("BEGIN")
		for range 1 + random.IntN(4) {
			id, columns := random.IntN(80), []string{
				"n = " + value("-9223372036854775808", "7"), "u = " + value("4294967295", "0"), "price = " + value("-0.0128", "1234567890123456.7891"),
				"weight = " + value("0.125", "-12345678.5"), "name = " + value("''", `'😀 "q" \\ \n 語'`), "old = " + value("'café'"),
				"day = " + value("'1969-07-20'", "'2024-02-29'"), "at = " + value("'2024-02-29 01:02:03.456'"), "stamp = " + value("'2001-09-09 01:46:40.5'"),
			}
			server.Run([]string{
				fmt.Sprintf("REPLACE item SET id = %d, %s", id, strings.Join(columns, ", ")),
				fmt.Sprintf("REPLACE item SET id = %d, %s", id, columns[random.IntN(len(columns))]),
				fmt.Sprintf("UPDATE item SET %s WHERE id BETWEEN %d AND %[2]d + 9", columns[random.IntN(len(columns))], id),
				fmt.Sprintf("UPDATE IGNORE item SET id = %d WHERE id = %d", random.IntN(80), id),
				fmt.Sprintf("DELETE FROM item WHERE id = %d", id),
			}[random.IntN(5)])
		}
		server.Run([]string{"COMMIT", "COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(4)])
	}
}

func TestFlinksDecodersRebuildTheTable(t *testing.T) {
	jars := t.TempDir()
	tool(t, "mvn", "-q", "-B", "-f", "../../.ci/flink.xml", "dependency:copy-dependencies", "-DoutputDirectory="+jars)
	server := testserver.StartMySQL(t, "8.4")
	churn(server)
	var want []string
	for _, row := range server.Select(`SELECT id, n, u, price, CAST(weight * 8 AS SIGNED), LOWER(HEX(name)), LOWER(HEX(CONVERT(old USING utf8mb4))), DATEDIFF(day, '1970-01-01'),
		ROUND(UNIX_TIMESTAMP(at) * 1000), ROUND(UNIX_TIMESTAMP(stamp) * 1000) FROM item`) {
		want = append(want, strings.Join(row, "\t"))
	}
	require.Greater(t, len(want), 30)

	const columns = "ROW<id INT, n BIGINT, u BIGINT, price DECIMAL(20,4), weight DOUBLE, name STRING, `old` STRING, `day` %s, `at` %s, stamp %s>"
	ofDebezium, ofOthers := fmt.Sprintf(columns, "INT", "BIGINT", "TIMESTAMP_LTZ(3)"), fmt.Sprintf(columns, "DATE", "TIMESTAMP(3)", "TIMESTAMP(3)")
	for decoder, c := range map[string]struct{ row, settings string }{
		"debezium":         {ofDebezium, "--format=debezium --set=output.debezium.schemas=false --set=output.debezium.decimal_handling_mode=string"},
		"debezium-schemas": {ofDebezium, "--format=debezium --set=output.debezium.decimal_handling_mode=string"},
		"maxwell":          {ofOthers, "--format=maxwell"},
		"canal":            {ofOthers, "--format=canal --set=output.canal.filter_query_ddl=true"}, // Flink fails on Canal's own records of most DDL
	} {
		t.Run(decoder, func(t *testing.T) {
			topic := newTopic()
			succeed(t, runArguments(t, topic, append(strings.Fields(c.settings), "--partitions=3", server.Binlogs)...)...)
			var values, complaints bytes.Buffer
			for _, record := range testserver.CommittedUnder(t, strings.Split(brokers(t), ","), topic) {
				values.WriteString(record.Value + "\n")
			}
			flink := testserver.Command(t, "java", "-cp", jars+"/*", "testdata/FlinkApply.java", decoder, c.row)
			flink.Stdin, flink.Stderr = &values, &complaints
			table, err := flink.Output()
			require.NoError(t, err, complaints.String())
			assert.ElementsMatch(t, want, strings.Split(strings.TrimSuffix(string(table), "\n"), "\n"))
		})
	}
}
