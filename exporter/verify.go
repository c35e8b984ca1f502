package exporter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// A Verification says what a run would find in an archive.
type Verification struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// From and To are the commit times of the first and last transaction that would be published.
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	GTIDs string    `json:"gtids"` // those that the archive holds
	// First is where the first transaction that would be published is, and End where reading ends.
	First Position `json:"first,omitzero"`
	End   Position `json:"end"`

	Transactions int64                  `json:"transactions"`
	Rows         int64                  `json:"rows"`
	DDL          int64                  `json:"ddl"`
	Statements   int64                  `json:"statements"` // DML logged as text
	Tables       map[string]TableCounts `json:"tables"`
	Unnamed      []string               `json:"tables_without_names"`
	Undecided    []Position             `json:"undecided_xa"`
	Skipped      map[string]int64       `json:"skipped"`

	LargestRow         Largest     `json:"largest_row"`
	LargestTransaction Largest     `json:"largest_transaction"`
	Topics             []TopicLoad `json:"topics"`

	Gaps []string `json:"gaps"`
	// Faults are what would stop a run, gaps aside: damage, records that are too large, and what Kafka would refuse.
	Faults     []string `json:"faults"`
	ExitStatus int      `json:"exit_status"`
	// KafkaChecked is true if the cluster's topics and permissions were checked too.
	KafkaChecked bool `json:"kafka_checked"`
}

// Largest is a size as JSON, and the transaction that has it.
type Largest struct {
	Position
	Bytes int64 `json:"bytes"`
}

// A TopicLoad is what a topic would get.
type TopicLoad struct {
	Topic           string `json:"topic"`
	Partitions      int    `json:"partitions"`
	Rows            int64  `json:"rows"`
	Records         int64  `json:"records"`
	Bytes           int64  `json:"bytes"`
	CompressedBytes int64  `json:"compressed_bytes"`
	// Check is what was found of the topic in Kafka, if that was checked.
	Check TopicCheck `json:"check,omitempty"`
}

// Verify does all that [Run] would from the archive's start, with no Kafka, and
// returns the error that Run would. It goes on past gaps, to find them all. The
// verification is nil if reading could not begin.
func Verify(ctx context.Context, options Options) (*Verification, error) {
	r := newFiniteReplay(options)
	if err := r.open(ctx, config.NeedPaths); err != nil {
		return nil, err
	}
	return r.verify(ctx, nil)
}

// verify takes default topics, unless it is given a cluster.
func (r *replay) verify(ctx context.Context, cluster *clusterCheck) (*Verification, error) {
	v := &Verification{Gaps: []string{}, Faults: []string{}, Topics: []TopicLoad{}, KafkaChecked: cluster != nil}
	var firstGap error
	start, check := cluster.rest()
	reader, from, err := r.begin(ctx, start, binlog.ReadOptions{Survives: func(fault error) bool {
		if !errors.Is(fault, archive.ErrGap) {
			return false
		}
		v.Gaps = append(v.Gaps, source.PositionOf(fault).String()+": "+errors.Unwrap(fault).Error())
		if !r.config.Source.AllowGaps {
			firstGap = cmp.Or(firstGap, fault)
		}
		return true
	}}, false)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	meter, err := sink.NewMeter(ctx, r.config, r.progress.add)
	if err != nil {
		return nil, err
	}
	checks, defaultTopic := map[string]TopicCheck{}, r.defaultTopics()
	stopped := r.pump(ctx, pipeline.Options{Source: reader, From: from, Sink: meter}, &sink.Router{Open: func(name string) (*kafka.Topic, error) {
		topic, err := defaultTopic(name)
		if cluster != nil {
			checks[name], err = cluster.openTopic(ctx, topic)
		}
		meter.AddTopic(topic)
		return topic, err
	}}, check)
	faults := []error{meter.Close(), cmp.Or(stopped, r.log.CheckIncluded(&r.progress.reached))}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if cluster != nil {
		faults = slices.Concat(cluster.refusals, faults)
	}
	r.describe(v, meter, checks)
	for _, fault := range faults {
		if fault != nil && !slices.Contains(v.Faults, fault.Error()) {
			v.Faults = append(v.Faults, fault.Error())
		}
	}
	err = cmp.Or(firstGap, cmp.Or(faults...))
	if err != nil {
		v.ExitStatus = int(KindOf(err))
	}
	return v, err
}

// describe keeps empty lists lists, for JSON's sake.
func (r *replay) describe(v *Verification, meter *sink.Meter, checks map[string]TopicCheck) {
	end, result := &r.progress.reached, &r.progress.result
	held := end.All
	if end.Before != nil {
		held = end.Before.Lacks(&end.All)
	}
	v.Files, v.Bytes, v.GTIDs, v.End = len(r.log.Files.Files), r.log.Files.Size(), held.String(), result.Position
	if r.dump != nil {
		files, bytes := r.dump.Size()
		v.Files, v.Bytes = v.Files+files, v.Bytes+bytes
	}
	v.Transactions, v.Rows, v.DDL, v.Statements = result.Published, result.Rows(), result.DDL, result.Statements
	v.Tables, v.Skipped, v.Undecided = result.Tables, result.Skipped, append([]Position{}, result.Undecided...)
	v.From, v.To, v.LargestRow, v.LargestTransaction = meter.From, meter.To, Largest(meter.LargestRow), Largest(meter.LargestTransaction)
	v.First = meter.First
	v.Unnamed = append([]string{}, slices.Sorted(maps.Keys(meter.Unnamed))...)
	for _, name := range slices.Sorted(maps.Keys(meter.Topics)) {
		load := meter.Topics[name]
		v.Topics = append(v.Topics, TopicLoad{name, load.Topic.Partitions, load.Rows, load.Records, load.Bytes, load.CompressedBytes, checks[name]})
	}
}
