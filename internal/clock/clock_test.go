package clock_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/clock"
)

func TestASleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	require.NoError(t, clock.Sleep(ctx, time.Millisecond))
	cancel(io.ErrClosedPipe)
	require.ErrorIs(t, clock.Sleep(ctx, time.Hour), io.ErrClosedPipe)
}
