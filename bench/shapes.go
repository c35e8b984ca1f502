package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// shapes returns the comparisons of one command on a large estate and on a small one.
func shapes(s *settings) []comparison {
	const (
		dump      = "binlog2kafka dump $archive"
		largeRows = " --set kafka.create.configs=max.message.bytes=64000000"
	)
	run := runOn(s.broker)
	on := func(name, line, archive string) command {
		return command{name: name, line: strings.Replace(line, "$archive", "$archive/../"+archive, 1)}
	}
	compare := func(name, line, large, small string) comparison {
		return comparison{ours: on(name, line, large), other: on(small, line, small), archives: oltpOnly}
	}
	// The tables are created in the first file.
	beyondSchema := func(c comparison) comparison {
		c.ours.baseline, c.other.baseline = c.ours.line+" "+untilSecond, c.other.line+" "+untilSecond
		return c
	}
	return []comparison{
		beyondSchema(compare("`dump` of 20,000 tables, against 2,000", dump, "tables-20000", "tables-2000")),
		beyondSchema(compare("the same in Debezium's format", dump+" --topic shop --format debezium", "tables-20000", "tables-2000")),
		compare("`run` of 5,000 ALTERs, against 500", run, "alters-5000", "alters-500"),
		compare("`dump` of a row of 20 MiB, against a small one", dump, "row-large", "row-small"),
		compare("`run` of that row", run+largeRows, "row-large", "row-small"),
		compare("`run --format debezium` of that row", run+debezium+largeRows, "row-large", "row-small"),
		compare("`run` of five such rows in one transaction", run+largeRows, "rows-together", "row-small"),
		// It comes last, because its topics slow the broker down.
		compare("`run --format debezium` into 1,000 new topics, against 100", run+" --format debezium --partitions 1", "tables-1000", "tables-100"),
	}
}

// printIdleShare waits until all the small files are read.
func printIdleShare(ctx context.Context, w io.Writer, s *settings) error {
	const reading, watched = 8 * time.Second, 20 * time.Second
	cmd := exec.CommandContext(ctx, "binlog2kafka", "dump", "--follow", filepath.Join(s.archives, "small"))
	if err := cmd.Start(); err != nil {
		return err
	}
	time.Sleep(reading)
	before, beforeErr := cpuTime(cmd.Process.Pid)
	time.Sleep(watched)
	after, afterErr := cpuTime(cmd.Process.Pid)
	fmt.Fprintf(w, "\nAn idle `--follow` over %d files takes %.2f%% of a core.\n", smallFiles, 100*float64(after-before)/float64(watched))
	return errors.Join(beforeErr, afterErr, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

func cpuTime(pid int) (time.Duration, error) {
	const userAt, systemAt, tick = 13, 14, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat))
	user, userErr := strconv.Atoi(fields[userAt])
	system, systemErr := strconv.Atoi(fields[systemAt])
	return time.Duration(user+system) * tick, errors.Join(userErr, systemErr)
}
