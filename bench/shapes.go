package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// shapes returns the comparisons of a command on an awkward input and on an easy one.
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
	against := func(name, line, plain, archive string) comparison {
		return comparison{ours: on(name, line, archive), other: on("its plain case", plain, archive), archives: oltpOnly}
	}
	const rows, bare = dump + " --topic shop --format debezium", " --set output.debezium.schemas=false"
	connector := func(shape string) string {
		return " --connector connectors/" + shape + ".json --debezium-version 3.7"
	}
	// The topics get all files but the last, which has one row, at the times that a connector would have sent them.
	takeOver := func(name, line string) command {
		return command{
			name:  name,
			setup: strings.Replace(line, "$archive", "--name $topic-before --set kafka.timestamp=commit $(ls $archive/* | head -n -1)", 1),
			line:  strings.Replace(line, "$archive", "$(ls $archive/* | tail -n 1)", 1),
		}
	}
	differing := func(name, line string) comparison {
		return beyondSchema(compare(name, line, "differing-3000", "differing-300"))
	}
	lastFile := "thousand/" + fileName(1000)
	byGTID := compare("the same by GTID", dump+" --config $work/start.yaml", "thousand", lastFile)
	byGTID.ours.setup = "binlog2kafka inspect $archive/../" + lastFile + ` | awk '/Previous_gtids/ { sub(/[0-9]+$/, substr($NF, match($NF, /[0-9]+$/)) + 1); print "source: {start: {after_gtids: " $NF "}}" }' >$work/start.yaml`
	return []comparison{
		{
			ours:  takeOver("taking over 4 million flattened Avro records to add a row, against envelopes", run+connector("avro")+" --partitions 6"),
			other: takeOver("taking over envelopes", run+debezium), archives: []string{"one-more"},
		},
		compare("`dump` of 3,000 XA transactions that are prepared at once, against 300", dump, "xa-3000", "xa-300"),
		compare("the same of 10,000 XA transactions, against 300", dump, "xa-10000", "xa-300"),
		against("`dump` of an outbox with an expanded payload, against no transform", dump+connector("outbox"), rows+bare, "events"),
		against("the same outbox with Avro", dump+connector("outbox-avro"), rows+bare, "events"),
		compare("`dump` of a tar.gz of 400 files in any order, against a sorted one", dump, "tarred/any.tar.gz", "tarred/sorted.tar.gz"),
		against("`inspect`, against `dump`", "binlog2kafka inspect $archive", dump, "oltp"),
		against("`dump --records` in Debezium's format, against none", rows+" --records", rows, "oltp"),
		against("the same `--records` without schemas", rows+bare+" --records", rows+bare, "oltp"),
		compare("`dump` from the last of 1,000 files, against that file alone", dump+" --start-position "+fileName(1000), "thousand", lastFile),
		byGTID,
		differing("`dump` of 3,000 tables that differ, against 300", dump),
		differing("those 3,000 in Debezium's format", rows),
		differing("those 3,000 without schemas", rows+bare),
		differing("those 3,000 in flattened Avro", dump+connector("avro")),
		differing("those 3,000 in Maxwell's format", dump+" --topic shop --format maxwell"),
		differing("those 3,000 in Canal's format", dump+" --topic shop --format canal"),
		beyondSchema(compare("`dump` of 12,000 tables that differ, against 1,200", dump, "differing-12000", "differing-1200")),
		beyondSchema(compare("those 12,000 in Debezium's format", rows, "differing-12000", "differing-1200")),
		beyondSchema(compare("those 12,000 in flattened Avro", dump+connector("avro"), "differing-12000", "differing-1200")),
		beyondSchema(compare("`dump` of 20,000 tables, against 2,000", dump, "tables-20000", "tables-2000")),
		beyondSchema(compare("the same in Debezium's format", rows, "tables-20000", "tables-2000")),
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

// cpuTime reads the process's own clock, which is finer than the ticks of /proc.
func cpuTime(pid int) (time.Duration, error) {
	const runTime = 2 // as clock_getcpuclockid(3) makes the id
	var spent unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|runTime), &spent)
	return time.Duration(spent.Nano()), err
}
