package fuzz

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// FuzzArchive runs the whole pipeline, in every format, on one file or two.
func FuzzArchive(f *testing.F) {
	formats, seeds := []string{"transaction", "debezium", "maxwell", "canal"}, 0
	eachGroup(f, func(log []byte) {
		seeds++
		f.Add(uint8(seeds), log, []byte{})
	})
	first := binlogtest.New(binlogtest.Format{NoChecksums: true}).Query("CREATE TABLE t (id INT KEY, text LONGTEXT)").Unnamed().Transaction(0, 2, "a").Rotate("mysql-bin.000002")
	second := binlogtest.New(binlogtest.Format{NoChecksums: true}).XA("START", "x").Insert(5).Prepare("x").XA("COMMIT", "x")
	f.Add(uint8(0), first.Bytes, second.Bytes)
	f.Add(uint8(1), binlogtest.Gzip(f, first.Bytes), second.Bytes)
	f.Fuzz(func(t *testing.T, format uint8, first, second []byte) {
		files := binlogtest.Files{"mysql-bin.000001": first}
		if len(second) > 0 {
			files["mysql-bin.000002"] = second
		}
		settings := config.Default()
		settings.Source.Paths, settings.Kafka.Topic, settings.Output.Format = []string{files.Write(t)}, "p", formats[int(format)%len(formats)]
		var lines bytes.Buffer
		if _, err := exporter.Run(t.Context(), exporter.Options{Config: settings, Output: &lines}); err != nil {
			require.NotEqual(t, exporter.Other, exporter.KindOf(err), "another try would not get past this: %v", err)
		}
		for line := range bytes.Lines(lines.Bytes()) {
			requireJSON(t, line)
		}
	})
}
