// Command binlog2kafka replays archived MySQL and MariaDB binlogs into Kafka, exactly once.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/binlog2kafka/binlog2kafka/internal/memory"
)

func main() {
	abortOnPanic()
	if os.Getpid() == 1 {
		os.Exit(runAsChild())
	}
	if os.Getenv("GOGC") == "" {
		memory.PaceCollector()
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
