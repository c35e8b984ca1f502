package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A trial is a command on an archive.
type trial struct {
	command
	archive string
}

type sample struct{ seconds, cpuSeconds, mebibytes float64 }

type results map[trial][]sample

// seconds returns the median.
func (r results) seconds(t trial) float64 {
	sorted := slices.SortedFunc(slices.Values(r[t]), func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	return (sorted[len(sorted)/2].seconds + sorted[(len(sorted)-1)/2].seconds) / 2
}

// mebibytes returns the largest resident size.
func (r results) mebibytes(t trial) (peak float64) {
	for _, s := range r[t] {
		peak = max(peak, s.mebibytes)
	}
	return peak
}

// measureAll takes the commands in turns, so that a slow spell of the machine hits them alike.
func measureAll(ctx context.Context, s *settings, comparisons []comparison) (results, error) {
	var trials []trial
	for _, c := range comparisons {
		for _, archive := range c.archives {
			for _, t := range []trial{{c.ours, archive}, {c.other, archive}} {
				if !slices.Contains(trials, t) {
					trials = append(trials, t)
				}
			}
		}
	}
	if err := warmUp(ctx, s); err != nil {
		return nil, err
	}
	all := results{}
	for round := range s.rounds {
		for _, t := range trials {
			if t.timesItself && round != s.rounds/2 {
				continue
			}
			got, err := measure(ctx, s, t)
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", t.name, t.archive, err)
			}
			log.Printf("%6.2f s, %6.2f s of CPU, %4.0f MiB: %s on %s", got.seconds, got.cpuSeconds, got.mebibytes, t.name, t.archive)
			all[t] = append(all[t], got)
		}
	}
	return all, nil
}

// warmUp lets the broker's JVM compile its hot code.
func warmUp(ctx context.Context, s *settings) error {
	line := `sh -c 'for n in 1 2 3; do binlog2kafka run --listen "" --brokers ` + s.broker + ` --topic $topic-$n $archive || exit; done'`
	_, err := measure(ctx, s, trial{command{line: line}, "oltp"})
	return err
}

func measure(ctx context.Context, s *settings, t trial) (sample, error) {
	var stdout, stderr bytes.Buffer
	topic := "bench-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	shell := func(line string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "sh", "-c", line)
		cmd.Env = append(os.Environ(), "name="+t.archive, "archive="+filepath.Join(s.archives, t.archive), "work="+s.work, "topic="+topic,
			"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true")
		cmd.Stderr = &stderr
		return cmd
	}
	// What an earlier command left to be written out must not count against this one.
	if err := shell(cmp.Or(t.setup, "true") + " && sync").Run(); err != nil {
		return sample{}, fmt.Errorf("%w: %s", err, &stderr)
	}
	cmd := shell("exec " + t.line)
	if t.timesItself {
		cmd.Stdout = &stdout
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%w: %s", err, &stderr)
	}
	got := sample{seconds: time.Since(began).Seconds(), cpuSeconds: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		got.mebibytes = float64(usage.Maxrss) / 1024
	}
	if !t.timesItself {
		return got, nil
	}
	printed := strings.TrimSpace(stdout.String())
	log.Printf("%s printed: %s", t.name, printed)
	seconds, err := strconv.ParseFloat(printed[strings.LastIndexByte(printed, ' ')+1:], 64)
	return sample{seconds: seconds}, err
}
