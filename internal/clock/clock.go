// Package clock waits in a way that a context can end.
package clock

import (
	"context"
	"time"
)

// Sleep returns the context's cause if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
