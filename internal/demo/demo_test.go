package demo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/demo"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestTheSampleCanBeReplayed(t *testing.T) {
	files, err := demo.Write(t.TempDir())
	require.NoError(t, err)
	assert.Contains(t, testrun.Dump(t, files.Archive).Tables, "shop.item")
}
