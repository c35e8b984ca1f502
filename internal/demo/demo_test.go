package demo_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/demo"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestTheSampleCanBeReplayed(t *testing.T) {
	folder, err := demo.WriteSample()
	require.NoError(t, err)
	defer os.RemoveAll(folder)
	assert.Contains(t, testrun.Dump(t, folder).Tables, "shop.item")
}
