package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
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

// A result has the turns of one comparison on one archive. A command that times itself has a single sample.
type result struct {
	comparison
	archive     string
	own, others []sample
}

// quantile interpolates between two values.
func quantile(values []float64, share float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	whole, rest := math.Modf(share * float64(len(sorted)-1))
	return sorted[int(whole)]*(1-rest) + sorted[min(int(whole)+1, len(sorted)-1)]*rest
}

// A figure is one of a sample's.
type figure func(sample) float64

var (
	wall figure = func(s sample) float64 { return s.seconds }
	cpu  figure = func(s sample) float64 { return s.cpuSeconds }
)

func (f figure) median(samples []sample) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, f(s))
	}
	return quantile(values, 0.5)
}

// ratios returns, for each turn, how many times as much the first command took as the second.
func (f figure) ratios(first, second []sample) (each []float64) {
	for turn := range max(len(first), len(second)) {
		each = append(each, f(first[turn%len(first)])/f(second[turn%len(second)]))
	}
	return each
}

// peak returns the largest resident size.
func peak(samples []sample) (mebibytes float64) {
	for _, s := range samples {
		mebibytes = max(mebibytes, s.mebibytes)
	}
	return mebibytes
}

func measureAll(ctx context.Context, s *settings, comparisons []comparison) (all []result, err error) {
	for _, c := range comparisons {
		for _, archive := range c.archives {
			r := result{comparison: c, archive: archive}
			if err := r.takeTurns(ctx, s); err != nil {
				return nil, err
			}
			all = append(all, r)
		}
	}
	return all, nil
}

// takeTurns runs the two commands one after the other, so that a slow spell of the machine hits both. Quick ones get more turns.
func (r *result) takeTurns(ctx context.Context, s *settings) error {
	const mostTurns = 61
	add := func(to *[]sample, c command) error {
		got, err := measure(ctx, s, trial{c, r.archive})
		if err != nil {
			return fmt.Errorf("%s on %s: %w", c.name, r.archive, err)
		}
		log.Printf("%6.2f s, %6.2f s of CPU, %4.0f MiB: %s on %s", got.seconds, got.cpuSeconds, got.mebibytes, c.name, r.archive)
		*to = append(*to, got)
		return nil
	}
	for turn, began := 0, time.Now(); turn < s.rounds || turn < mostTurns && time.Since(began) < s.spend; turn++ {
		err := add(&r.own, r.ours)
		if err == nil && (!r.other.timesItself || turn == s.rounds/2) {
			err = add(&r.others, r.other)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// warmUp lets the broker's JVM compile its hot code.
func warmUp(ctx context.Context, s *settings) error {
	for _, settings := range []string{"", debezium, "", debezium} {
		if _, err := measure(ctx, s, trial{command{line: runOn(s.broker) + settings}, "oltp"}); err != nil {
			return err
		}
	}
	return nil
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
	if t.baseline != "" {
		base, err := measure(ctx, s, trial{command{line: t.baseline}, t.archive})
		got.cpuSeconds -= base.cpuSeconds
		return got, err
	}
	if !t.timesItself {
		return got, nil
	}
	printed := strings.TrimSpace(stdout.String())
	log.Printf("%s printed: %s", t.name, printed)
	seconds, err := strconv.ParseFloat(printed[strings.LastIndexByte(printed, ' ')+1:], 64)
	return sample{seconds: seconds}, err
}
