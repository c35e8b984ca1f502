package sink_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestOutputThatCannotBeWrittenIsNotCounted(t *testing.T) {
	result, err := exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, binlogtest.Folder("named-types-80")), Output: fullDisk{}})
	testrun.RequireKind(t, exporter.Other, err, "writing the output")
	assert.Zero(t, result.Records)
}

func TestALargeRecordIsPrintedAsASmallOneIs(t *testing.T) {
	text := strings.Repeat("é\"\n語", 100_000)
	o := testrun.Records(t, testrun.Settings(t, testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, text)), "output.format", "maxwell"))
	require.Len(t, o, 1)
	assert.Equal(t, text, jsontext.Read[struct{ Data struct{ Text string } }]([]byte(o[0].Value)).Data.Text)
}
