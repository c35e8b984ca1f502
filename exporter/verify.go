package exporter

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/replay"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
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

// A TopicCheck is what [VerifyWithKafka] has found of a topic.
type TopicCheck string

// The findings.
const (
	TopicExists    TopicCheck = "exists"
	TopicMatches   TopicCheck = "exists, and its records have this shape"
	TopicUnchecked TopicCheck = "exists, and its shape is unchecked"
	TopicIsCreated TopicCheck = "would be created"
	TopicIsRefused TopicCheck = "refused"
)

// Verify does all that [Run] would from the archive's start, with no Kafka, and
// returns the error that Run would. It goes on past gaps, to find them all. The
// verification is nil if reading could not begin.
func Verify(ctx context.Context, options Options) (*Verification, error) {
	_, r, err := options.open(ctx, config.NeedPaths)
	if err != nil {
		return nil, err
	}
	found, err := r.Verify(ctx, nil)
	return verificationOf(found, err), err
}

// VerifyWithKafka is [Verify], and makes all of [Run]'s checks of the checkpoint, the topics
// and the permissions too. It writes nothing, creates no topic and fences no instance.
func VerifyWithKafka(ctx context.Context, options Options) (*Verification, error) {
	s, r, err := options.open(ctx, setup.ToPublish)
	if err != nil {
		return nil, err
	}
	found, err := s.VerifyWithKafka(ctx, r)
	return verificationOf(found, err), err
}

// verificationOf keeps empty lists lists, for JSON's sake.
func verificationOf(found *replay.Outlook, err error) *Verification {
	if found == nil {
		return nil
	}
	end, result, meter := &found.Reached, resultOf(found.Progress), found.Meter
	v := &Verification{
		Files: found.Files, Bytes: found.Bytes, From: meter.From, To: meter.To, GTIDs: result.GTIDs, First: meter.First, End: result.Position,
		Transactions: result.Published, Rows: result.Rows(), DDL: result.DDL, Statements: result.Statements, Tables: result.Tables,
		Unnamed: append([]string{}, slices.Sorted(maps.Keys(meter.Unnamed))...), Undecided: append([]Position{}, result.Undecided...),
		Skipped: result.Skipped, LargestRow: Largest(meter.LargestRow), LargestTransaction: Largest(meter.LargestTransaction),
		Topics: []TopicLoad{}, Gaps: append([]string{}, found.Gaps...), Faults: []string{}, KafkaChecked: found.Cluster != nil,
	}
	if end.Before != nil {
		v.GTIDs = new(end.Before.Lacks(&end.All)).String()
	}
	for _, name := range slices.Sorted(maps.Keys(meter.Topics)) {
		load := meter.Topics[name]
		v.Topics = append(v.Topics, TopicLoad{name, load.Topic.Partitions, load.Rows, load.Records, load.Bytes, load.CompressedBytes, checkOf(found, name)})
	}
	for _, fault := range found.Faults {
		if fault != nil && !slices.Contains(v.Faults, fault.Error()) {
			v.Faults = append(v.Faults, fault.Error())
		}
	}
	if err != nil {
		v.ExitStatus = int(KindOf(err))
	}
	return v
}

func checkOf(found *replay.Outlook, topic string) TopicCheck {
	switch c := found.Cluster; {
	case c == nil:
		return ""
	case c.Refused[topic]:
		return TopicIsRefused
	case found.Meter.Topics[topic].Topic.Missing:
		return TopicIsCreated
	case !takeover.Applies(found.Reached.Job):
		return TopicExists
	case c.Findings != nil && c.Findings.Matches != nil && c.Findings.Matches(topic):
		return TopicMatches
	}
	return TopicUnchecked
}
