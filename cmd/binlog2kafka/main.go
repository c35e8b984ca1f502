// Command binlog2kafka replays archived MySQL and MariaDB binlogs into Kafka, exactly once.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// gcPercent halves the default. The heap is mostly buffers that are used again, so collecting is rare and cheap.
const gcPercent = 50

func main() {
	abortOnPanic()
	if os.Getpid() == 1 {
		os.Exit(runAsChild())
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		signal.Stop(signals) // a second one ends the process at once
		cancel(signalError{number})
	}()
	os.Exit(execute(ctx, os.Args[1:], system{os.Stdin, os.Stdout, os.Stderr, os.Environ()}))
}
