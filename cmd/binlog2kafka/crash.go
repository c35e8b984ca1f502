package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

// abortOnPanic makes a panic end the process by SIGABRT. Go's own status for one is 2, which here says that no retry helps.
func abortOnPanic() {
	debug.SetTraceback("crash")
	if os.Getenv("GOTRACEBACK") != "crash" {
		_ = syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit)) // a core file would hold rows; lowering a limit can't fail
	}
}

// runAsChild runs the command in a second process, and returns its exit status.
// Linux keeps SIGABRT from a container's first process, so there Go would fall back on status 2.
func runAsChild() int {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT)
	state, err := startAndWait(signals)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return int(exporter.Other)
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func startAndWait(signals <-chan os.Signal) (*os.ProcessState, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return nil, err
	}
	go func() {
		for received := range signals {
			// A terminal sends Ctrl-C to both processes, and a second one would cut the child's stop short.
			if received != syscall.SIGINT || !isTerminal(os.Stdin) {
				_ = child.Signal(received) // it may have just ended
			}
		}
	}()
	return child.Wait()
}
