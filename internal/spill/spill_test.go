package spill_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

func TestAFileCanBeWrittenAndLeavesNothingInItsFolder(t *testing.T) {
	dir := t.TempDir()
	file, err := spill.Create(dir)
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString("rows")
	require.NoError(t, err)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)

	_, err = spill.Create(dir + "/missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
