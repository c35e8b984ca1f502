package testserver

import (
	"context"
	"errors"
	"flag"
	"math"
	"os/exec"
	"testing"
	"time"
)

// Command returns a program that is killed when the test ends. If it hangs, it fails that test, and leaves the others their time.
func Command(t testing.TB, name string, arguments ...string) *exec.Cmd {
	return commandWithin(t.Context(), t, patience(), name, arguments...)
}

// LastingCommand is [Command] for a program that may also run in a test's cleanup.
func LastingCommand(t testing.TB, name string, arguments ...string) *exec.Cmd {
	return commandWithin(context.WithoutCancel(t.Context()), t, patience(), name, arguments...)
}

// patience is a third of the time that all tests have.
func patience() time.Duration {
	all, _ := time.ParseDuration(flag.Lookup("test.timeout").Value.String()) // the flag has parsed it before
	if all <= 0 {
		return math.MaxInt64
	}
	return all / 3
}

func commandWithin(ctx context.Context, t testing.TB, limit time.Duration, name string, arguments ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(ctx, limit)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, name, arguments...)
	command.Cancel = func() error {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Errorf("killed after %s: %.300s", limit, command)
		}
		return command.Process.Kill()
	}
	command.WaitDelay = min(limit, 10*time.Second) // its children may hold its output open
	return command
}
