package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
)

func TestAForkCountsAsTheReleaseThatItBuildsOn(t *testing.T) {
	assert.Equal(t, release.Number{8, 0, 23}, release.Of("8.0.23.mysql_aurora.3.02.0"))
	assert.True(t, release.Of("10.11.2-MariaDB").AtLeast(10, 2, 30))
	assert.False(t, release.Of("8.0.21-12").AtLeast(8, 0, 22))
	assert.False(t, release.Of("unknown").AtLeast(0, 0, 1))
}
