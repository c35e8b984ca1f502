// Command bench times binlog2kafka and its peers, and prints the tables of docs/performance.md. The script run sets it up.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"time"
)

// roundTrip is the distance of the far broker, and of the bucket.
const roundTrip = 20 * time.Millisecond

type settings struct {
	archives, work     string
	broker, far, proxy string
	rounds             int
	spend              time.Duration
	only, chart        string
	bucket             string // the options of its URL
}

func main() {
	var s settings
	flag.StringVar(&s.archives, "archives", "", "the folder that make-archives filled")
	flag.StringVar(&s.work, "work", "", "a folder for temporary files")
	flag.StringVar(&s.broker, "broker", "", "a new Kafka broker")
	flag.StringVar(&s.far, "far", "", "its listener that advertises the proxy")
	flag.StringVar(&s.proxy, "proxy", "", "where the delaying proxy listens")
	flag.IntVar(&s.rounds, "rounds", 3, "the least number of turns in each comparison")
	flag.DurationVar(&s.spend, "spend", 15*time.Second, "how long to go on taking turns, up to 61")
	flag.StringVar(&s.only, "only", "", "run only the comparisons whose names match this regular expression")
	flag.StringVar(&s.chart, "chart", "", "draw the chart to this .svg or .png file")
	flag.Parse()
	if err := run(context.Background(), &s); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s *settings) error {
	only, err := regexp.Compile(s.only)
	if err != nil {
		return err
	}
	if err := startProxy(ctx, s.proxy, s.far, roundTrip/2); err != nil {
		return err
	}
	if err := deriveInputs(ctx, s); err != nil {
		return fmt.Errorf("preparing the inputs: %w", err)
	}
	s.bucket, err = startBucket(ctx, s.archives, roundTrip)
	if err != nil {
		return err
	}
	peers, variants := comparisons(s)
	unwanted := func(c comparison) bool { return !only.MatchString(c.ours.name + " " + c.other.name) }
	peers, variants = slices.DeleteFunc(peers, unwanted), slices.DeleteFunc(variants, unwanted)
	if err := warmUp(ctx, s); err != nil {
		return err
	}
	ofPeers, err := measureAll(ctx, s, peers)
	if err != nil {
		return err
	}
	printPeers(os.Stdout, ofPeers)
	ofVariants, err := measureAll(ctx, s, variants)
	if err != nil {
		return err
	}
	printVariants(os.Stdout, ofVariants)
	ofShapes, err := measureAll(ctx, s, slices.DeleteFunc(shapes(s), unwanted))
	if err != nil {
		return err
	}
	printShapes(os.Stdout, ofShapes)
	for _, part := range []struct {
		name  string
		print func(context.Context, io.Writer, *settings) error
	}{{"repair", printRepairs}, {"serve", printServing}, {"idle", printIdleShare}} {
		if !only.MatchString(part.name) {
			continue
		} else if err := part.print(ctx, os.Stdout, s); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	if s.chart == "" {
		return nil
	}
	return draw(s.chart, ofPeers)
}
