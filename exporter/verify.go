package exporter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A Verification says what a run would find in an archive.
type Verification struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// From and To are the commit times of the first and last transaction that would be published.
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	GTIDs string    `json:"gtids"` // those that the archive holds
	End   Position  `json:"end"`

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

// verify imagines the topics, unless it is given a cluster.
func (r *replay) verify(ctx context.Context, cluster *clusterCheck) (*Verification, error) {
	book := new(ledger)
	s := &surveyor{replay: r, unnamed: map[string]bool{}, loads: map[string]TopicLoad{}, compressed: map[string]int64{}}
	from, err := r.begin(ctx, &book.state, s.survivesGap)
	if err != nil {
		return nil, err
	}
	defer from.close()
	open := r.imagineTopic
	if cluster != nil {
		open = func(name string) (*kafka.Topic, error) { return cluster.openTopic(ctx, name) }
	}
	sizes := new(fixedSize)
	sizes.Store(int64(new(kafka.DefaultTopic("", r.creation())).BatchBytes()))
	routes, err := r.newRouter(book, func(name string) (*kafka.Topic, error) {
		topic, err := open(name)
		sizes.Store(min(sizes.Load(), int64(topic.BatchBytes())))
		s.topics.Store(name, topic)
		return topic, err
	})
	if err != nil {
		return nil, err
	}
	for name := range routes.topics {
		s.loads[name] = TopicLoad{}
	}
	if s.packer, err = r.newPacker(ctx, book, sizes); err != nil {
		return nil, err
	}
	var weigher sync.WaitGroup
	var tooLarge error
	weigher.Go(func() { tooLarge = s.weigh() })
	err = r.pump(ctx, from, book, routes.admit, s)
	err = cmp.Or(s.close(), err, r.checkIncluded(&book.state))
	if weigher.Wait(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return s.conclude(&book.state, cluster, tooLarge, err)
}

// A surveyor is a sink that measures what a packer packs.
type surveyor struct {
	*replay
	*packer
	found       Verification
	unnamed     map[string]bool
	loads       map[string]TopicLoad
	compressed  map[string]int64 // by topic; the weigher's own
	transaction int64            // its bytes so far
	firstGap    error
	topics      sync.Map // by name
}

func (s *surveyor) survivesGap(fault error) bool {
	if !errors.Is(fault, archive.ErrGap) {
		return false
	}
	if s.found.Gaps = append(s.found.Gaps, positionOf(fault).String()+": "+errors.Unwrap(fault).Error()); !s.Config.Source.AllowGaps {
		s.firstGap = cmp.Or(s.firstGap, fault)
	}
	return true
}

func (s *surveyor) write(record *format.Record) error {
	v, at := &s.found, Position(record.Transaction.Position)
	if v.To = record.Transaction.CommitTime(); v.From.IsZero() {
		v.From = v.To
	}
	if size := int64(record.LargestChange); size > v.LargestRow.Bytes {
		v.LargestRow = Largest{at, size}
	}
	if s.transaction += int64(len(record.Value)); s.transaction > v.LargestTransaction.Bytes {
		v.LargestTransaction = Largest{at, s.transaction}
	}
	load := s.loads[record.Topic]
	s.loads[record.Topic] = TopicLoad{Records: load.Records + 1, Bytes: load.Bytes + int64(len(record.Key)+len(record.Value))}
	for _, count := range record.Counts {
		if count.Table != nil && !count.Table.Map.HasNames {
			s.unnamed[count.Table.Name] = true
		}
	}
	return s.packer.write(record)
}

func (s *surveyor) boundary() error {
	s.transaction = 0
	return s.packer.boundary()
}

// weigh takes the parcels in Kafka's place, and returns the first record that it would refuse.
func (s *surveyor) weigh() (refused error) {
	for p := range s.parcels {
		refused = cmp.Or(refused, <-p.compressed)
		for _, batch := range p.batches {
			stored, _ := s.topics.Load(batch.Topic)
			topic, _ := stored.(*kafka.Topic)
			if err := topic.Takes(batch); err != nil {
				refused = cmp.Or(refused, p.tooLarge(err))
			}
			s.compressed[batch.Topic] += int64(batch.StoredSize())
		}
		s.release(p)
		s.settle(p.receipt)
	}
	return refused
}

func (s *surveyor) conclude(end *state, cluster *clusterCheck, tooLarge, stopped error) (*Verification, error) {
	v, result := &s.found, &s.result
	held := end.All
	if end.Before != nil {
		held = end.Before.Lacks(&end.All)
	}
	v.Files, v.Bytes, v.GTIDs, v.End = len(s.archive.Files), s.archive.Size(), held.String(), result.Position
	v.Transactions, v.Rows, v.DDL, v.Statements = result.Published, result.Rows(), result.DDL, result.Statements
	v.Tables, v.Skipped = result.Tables, result.Skipped
	// Empty lists stay lists in JSON.
	v.Topics, v.Undecided, v.Gaps = []TopicLoad{}, append([]Position{}, result.Undecided...), append([]string{}, v.Gaps...)
	v.Unnamed, v.Faults = append([]string{}, slices.Sorted(maps.Keys(s.unnamed))...), []string{}
	for _, name := range slices.Sorted(maps.Keys(s.loads)) {
		load := s.loads[name]
		load.Topic, load.CompressedBytes = name, s.compressed[name]
		if cluster != nil {
			load.Check = cluster.checks[name]
		}
		v.Topics = append(v.Topics, load)
	}
	faults := []error{tooLarge, stopped}
	var refusal error
	if cluster != nil {
		v.KafkaChecked, refusal = true, cmp.Or(cluster.refusals...)
		faults = slices.Concat(cluster.refusals, faults)
	}
	for _, fault := range faults {
		if fault != nil && !slices.Contains(v.Faults, fault.Error()) {
			v.Faults = append(v.Faults, fault.Error())
		}
	}
	err := cmp.Or(s.firstGap, refusal, tooLarge, stopped)
	if err != nil {
		v.ExitStatus = int(KindOf(err))
	}
	return v, err
}
