package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
)

// A console is standard error, which log lines share with the progress bar.
type console struct {
	sync.Mutex
	out      io.Writer
	terminal bool
	text     bool   // the log is for people, and not JSON
	wipe     func() // takes the bar off the screen; nil if there is none
}

func newConsole(out io.Writer) *console { return &console{out: out, terminal: isTerminal(out)} }

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (c *console) Write(line []byte) (int, error) {
	c.Lock()
	defer c.Unlock()
	if c.wipe != nil {
		c.wipe()
	}
	return c.out.Write(line)
}

func (c *console) logger(settings config.Log) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(settings.Level)) // the settings are valid
	options := &slog.HandlerOptions{Level: level}
	if c.text = settings.Format == "text" || settings.Format == "auto" && c.terminal; !c.text {
		return slog.New(slog.NewJSONHandler(c, options))
	}
	options.ReplaceAttr = func(groups []string, attr slog.Attr) slog.Attr {
		if c.terminal && len(groups) == 0 && attr.Key == slog.TimeKey {
			return slog.String(attr.Key, attr.Value.Time().Format(time.TimeOnly))
		}
		return attr
	}
	return slog.New(slog.NewTextHandler(c, options))
}

// fail shows the error that ends the command. People get it without a log line's quoting.
func (c *console) fail(logger *slog.Logger, err error, kind exporter.Kind) {
	if c.text {
		fmt.Fprintf(c, "error: %s\n", report.Harmless(err.Error()))
	} else {
		logger.Error(err.Error(), "kind", kind.String(), "exit_status", int(kind))
	}
}
