package testserver

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A watchedTest notes its failures.
type watchedTest struct {
	testing.TB
	failures []string
}

func (w *watchedTest) Errorf(format string, arguments ...any) {
	w.failures = append(w.failures, fmt.Sprintf(format, arguments...))
}

func TestAProgramThatHangsFailsItsTestByName(t *testing.T) {
	watched := &watchedTest{TB: t}
	require.NoError(t, Command(watched, "true").Run())
	require.Empty(t, watched.failures)

	require.Error(t, commandWithin(t.Context(), watched, time.Second, "sleep", "600").Run())
	require.Len(t, watched.failures, 1)
	assert.Regexp(t, `^killed after 1s: .*sleep 600$`, watched.failures[0])
}
