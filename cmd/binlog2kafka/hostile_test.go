package main

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

const hostile = "a\"'`\\.b\x1b[2J\r\n\t\a{table}/../é"

func hostileLog() *binlogtest.Log {
	name := sqltext.QuoteName(hostile)
	log := binlogtest.New(binlogtest.Format{}).Query("CREATE DATABASE " + name + " CHARSET utf8mb4")
	log.Query("CREATE TABLE " + name + "." + name + " (id INT KEY, " + name + " LONGTEXT)")
	return log.Unnamed().Begin().TableMap(hostile, hostile).Rows(1, 1, hostile).Commit()
}

func TestHostileNamesAndValuesStayTextInRecords(t *testing.T) {
	folder := binlogtest.Files{"mysql-bin.000001": hostileLog().Bytes}.Write(t)
	quoted, err := json.Marshal(hostile)
	require.NoError(t, err)
	for _, format := range []string{"transaction", "debezium", "maxwell", "canal"} {
		arguments := []string{"dump", "--records", "--topic=p", "--format=" + format, folder}
		if format != "transaction" {
			arguments = append(arguments, "--set=output.topic_template={topic}.{database}.{table}")
		}
		records := conformance.Records(t, []byte(succeed(t, arguments...).stdout))
		for _, record := range records {
			assert.Regexp(t, `^p[A-Za-z0-9._-]*$`, record.Topic)
			assert.True(t, json.Valid([]byte(record.Value)), record.Value)
		}
		row := strings.ReplaceAll(records[len(records)-1].Value, `\u001B`, `\u001b`)
		assert.Contains(t, row, string(quoted)+":"+string(quoted), format)
	}
}

func TestHostileNamesDoNotSteerTheTerminal(t *testing.T) {
	folder := binlogtest.Files{
		"mysql-bin.000001": hostileLog().Begin().TableMap("d", hostile).Rows(1, 1, "").Commit().Rotate(hostile).Bytes,
		"mysql-bin.000002": hostileLog().Bytes, hostile: []byte("no binlog"),
	}.Write(t)
	for _, command := range [][]string{{"dump"}, {"verify"}, {"inspect"}, {"inspect", "--stats"}, {"dump", "--set=source.require_names=true"}} {
		for _, logs := range []string{"text", "json"} {
			r := runWith(t.Context(), "", append(command, "--set=log.format="+logs, folder)...)
			shown := r.stdout + r.stderr
			assert.Contains(t, shown, "[2J", command)
			assert.False(t, strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }), "%v: %q", command, shown)
			for line := range strings.Lines(r.stderr) {
				assert.True(t, logs == "text" || json.Valid([]byte(line)), line)
			}
		}
	}
}
