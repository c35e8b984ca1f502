package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
)

// A system is what the process gets from outside, so that tests can stand in for it.
type system struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
}

// An app is one execution of a command.
type app struct {
	system
	sources config.Sources
	config  config.Config
	console *console
	logger  *slog.Logger
	// started is false while an error can only be about the command line.
	started bool
}

type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "stopped by signal: " + e.signal.String() }

// execute runs a command line, and returns the exit status.
func execute(ctx context.Context, arguments []string, outside system) int {
	a := &app{system: outside, config: config.Default(), console: newConsole(outside.stderr)}
	a.logger = a.console.logger(a.config.Log)
	root := a.rootCommand()
	root.SetArgs(append([]string{}, arguments...))
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	} else if errors.Is(err, errFindings) { // the report has said it
		return statusOfFindings
	}
	if !a.started {
		fmt.Fprintf(a.stderr, "%v\nSee `%s --help`.\n", err, command.CommandPath())
		return int(exporter.Settings)
	}
	if stopped, ok := errors.AsType[signalError](err); ok {
		a.logger.Warn("stopped before the end", "signal", stopped.signal.String())
		return 128 + int(stopped.signal)
	}
	if denied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(denied, fs.ErrPermission) {
		err = fmt.Errorf("%w. Give user %d access to it; in a pod, add its group to supplementalGroups, "+
			"or for a volume to write to, set fsGroup", err, os.Geteuid())
	}
	kind := exporter.KindOf(err)
	a.console.fail(a.logger, err, kind)
	return int(kind)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "binlog2kafka",
		Short: "Replay archived MySQL and MariaDB binlogs into Kafka, exactly once",
		Long: "binlog2kafka reads binlog files in order, with no database at hand, and publishes\n" +
			"each committed transaction to Kafka exactly once. Try `binlog2kafka demo`.",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.addCommonFlags(root.PersistentFlags())
	root.AddCommand(a.auditCommand(), a.repairCommand(), a.serveCommand(), a.runCommand(), a.dumpCommand(), a.verifyCommand(), a.inspectCommand(), a.schemaCommand(),
		a.demoCommand(), a.fetchCommand(), a.statusCommand(), a.resetCommand(), a.configCommand(), a.versionCommand())
	addCompletions(root)
	return root
}

// configured loads the settings, with the arguments as paths, before it runs a command.
func (a *app) configured(run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, paths []string) error {
		a.started, a.sources.Environ, a.sources.Paths = true, a.environ, paths
		loaded, warnings, err := config.Load(a.sources)
		if err == nil {
			a.config, a.logger = loaded, a.console.logger(loaded.Log)
		}
		for _, warning := range warnings {
			a.logger.Warn(warning)
		}
		if err != nil {
			return err
		}
		return run(command.Context())
	}
}

func (a *app) options() exporter.Options {
	return exporter.Options{Config: a.config, Stdin: a.stdin, Logger: a.logger, Environ: a.environ}
}
