package repair_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

// emptied returns a dump from the archive's end in which the tables have lost all their rows.
func emptied(t *testing.T, o *testrun.Outage) string {
	t.Helper()
	var text strings.Builder
	settings := testrun.Settings(t, o.Binlogs, "source.schema", o.History)
	require.NoError(t, exporter.WriteSchema(t.Context(), exporter.Options{Config: settings}, &text))
	end := fmt.Sprint("mysql-bin.000002:", len(binlogtest.Read(t, filepath.Join(o.Binlogs, "mysql-bin.000002"))))
	return testrun.FileWith(t, "-- MySQL dump\n"+strings.Replace(text.String(), "mysql-bin.000003:4", end, 1)+
		"CREATE DATABASE `other`; USE `other`; CREATE TABLE t (id INT PRIMARY KEY);\nINSERT INTO t VALUES (1);\n-- Dump completed\n")
}

// rowOf returns that of a record, and what tells a delete.
func rowOf(r *conformance.Record, field string) (row gjson.Result, isDelete bool) {
	_, text, isAvro := strings.Cut(r.Value, ": {")
	value := gjson.Parse(map[bool]string{true: "{" + text, false: r.Value}[isAvro && strings.HasPrefix(r.Value, "schema ")])
	if payload := value.Get("payload"); payload.IsObject() {
		value = payload
	}
	if value.Get("source").Exists() {
		return value.Get(field), strings.Contains(value.Raw, `"op":"d"`)
	}
	return value, value.Get("__deleted").Str == "true"
}

func isTombstone(r *conformance.Record) bool { return r.Value == "" || r.Value == "null" }

func TestAGhostGetsADeleteWithItsLastRow(t *testing.T) {
	for _, name := range []string{"shop-1.9/avro", "shop-2.7/plain", "shop-3.7/flat", "shop-3.7/rewrite", "more-3.7/avro", "more-3.7/avroflat", "types-2.7/plain", "types-3.7/avro"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			o.Send(o.Expected)
			o.RestartFromNow()
			movesOn(o, nil)
			options := o.Options("source.snapshot", emptied(t, o), "filter.exclude", "other.*")
			plan, err := repaired(t.Context(), options)
			require.NoError(t, err)
			require.NotEmpty(t, plan.Healings)
			assert.NotContains(t, strings.Join(plan.Cautions, "\n"), "ghosts stay")

			written := slices.DeleteFunc(o.Written(), func(r conformance.Record) bool {
				return r.Key == "" || r.Topic == o.Prefix || strings.HasSuffix(r.Topic, "transaction")
			})
			last := map[string]*conformance.Record{}
			for i, r := range o.Readable(t, written) {
				key := r.Topic + r.Key
				if row, isDelete := rowOf(&r, "before"); written[i].Headers["__binlog2kafka.dump"] != "" && !isTombstone(&r) {
					require.True(t, isDelete, r.Value)
					earlier, _ := rowOf(last[key], "after")
					require.NotEmpty(t, row.Map())
					for column, value := range earlier.Map() {
						if own, isKept := row.Map()[column]; isKept && !strings.HasPrefix(column, "__") {
							assert.Equal(t, value.Raw, own.Raw, column)
						}
					}
				}
				last[key] = &r
			}
			for _, r := range last {
				_, isDelete := rowOf(r, "before")
				assert.True(t, isTombstone(r) || isDelete, "%s has %s", r.Topic, r.Key)
			}
			again, err := repaired(t.Context(), options)
			require.NoError(t, err)
			assert.Empty(t, again.Healings)
		})
	}
}
