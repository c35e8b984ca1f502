package sink_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestOutputThatCannotBeWrittenIsNotCounted(t *testing.T) {
	result, err := exporter.Run(t.Context(), exporter.Options{Config: testrun.Settings(t, binlogtest.Folder("named-types-80")), Output: fullDisk{}})
	testrun.RequireKind(t, exporter.Other, err, "writing the output")
	assert.Zero(t, result.Records)
}
