package main

import (
	"flag"
	"io"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkCommand is for profiling. It runs the command line that follows -args.
func BenchmarkCommand(b *testing.B) {
	if flag.NArg() == 0 {
		b.Skip("give a command line, such as: -args dump FOLDER")
	}
	ctx, stop := signal.NotifyContext(b.Context(), syscall.SIGTERM) // which ends `serve`
	defer stop()
	b.ReportAllocs()
	for b.Loop() {
		require.Zero(b, execute(ctx, flag.Args(), system{nil, io.Discard, os.Stderr, os.Environ()}))
	}
}
