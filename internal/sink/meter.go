package sink

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
)

// A Meter is the sink that measures what a publisher would send. Read its fields after [Meter.Close].
type Meter struct {
	// From and To are the commit times of the first and the last transaction.
	From, To                       time.Time
	First                          config.Position // of the first
	LargestRow, LargestTransaction Largest
	Topics                         map[string]*Load
	Unnamed                        map[string]bool // the tables whose columns have no known names

	batcher     *batcher
	limit       fixedSize
	transaction int64    // its bytes so far
	loads       sync.Map // Topics, for the goroutine that weighs
	weighed     chan error
}

// Largest is a size as JSON, and the transaction that has it.
type Largest struct {
	config.Position
	Bytes int64 `json:"bytes"`
}

// A Load is what a topic would get.
type Load struct {
	Rows, Records, Bytes, CompressedBytes int64
	Topic                                 *kafka.Topic
}

// NewMeter tells published of what would have been.
func NewMeter(ctx context.Context, settings *config.Config, published func(*pipeline.Receipt)) (m *Meter, err error) {
	m = &Meter{Topics: map[string]*Load{}, Unnamed: map[string]bool{}, weighed: make(chan error, 1)}
	m.batcher, err = newBatcher(ctx, settings, &m.limit)
	if err == nil {
		go func() { m.weighed <- m.weigh(published) }()
	}
	return m, err
}

// AddTopic must be called before a topic's first record.
func (m *Meter) AddTopic(topic *kafka.Topic) {
	m.Topics[topic.Name] = &Load{Topic: topic}
	m.loads.Store(topic.Name, m.Topics[topic.Name])
	m.limit.bytes.Store(min(int64(m.limit.MaxBatchBytes()), int64(topic.BatchBytes())))
}

// A fixedSize is the least that the topics take.
type fixedSize struct{ bytes atomic.Int64 }

func (s *fixedSize) MaxBatchBytes() int { return int(cmp.Or(s.bytes.Load(), kafka.LargestGrownBatch)) }
func (*fixedSize) MayGrow() bool        { return false }

// Fits goes by a publisher's batches.
func (m *Meter) Fits(r *format.Record) bool { return m.batcher.Fits(r) }

// Flush has the batches compressed and weighed.
func (m *Meter) Flush(done *pipeline.Receipt) error { return m.batcher.Flush(done) }

// Boundary starts on the size of the next transaction.
func (m *Meter) Boundary() bool {
	m.transaction = 0
	return m.batcher.Boundary()
}

// Write measures a record.
func (m *Meter) Write(r *format.Record) error {
	at, load := config.Position(r.Transaction.Position), m.Topics[r.Topic]
	m.To = r.Transaction.CommitTime()
	m.From, m.First = cmp.Or(m.From, m.To), cmp.Or(m.First, at)
	m.transaction += int64(len(r.Value))
	if int64(r.LargestChange) > m.LargestRow.Bytes {
		m.LargestRow = Largest{at, int64(r.LargestChange)}
	}
	if m.transaction > m.LargestTransaction.Bytes {
		m.LargestTransaction = Largest{at, m.transaction}
	}
	load.Records++
	load.Bytes += int64(len(r.Key) + len(r.Value))
	for _, count := range r.Counts {
		if count.Table != nil {
			load.Rows += int64(count.N)
		}
		if count.Table != nil && !count.Table.Map.HasNames {
			m.Unnamed[count.Table.Name] = true
		}
	}
	return m.batcher.Write(r)
}

func (m *Meter) weigh(published func(*pipeline.Receipt)) (refused error) {
	for q := range m.batcher.requests {
		refused = cmp.Or(refused, <-q.compressed)
		for _, batch := range slices.Concat(q.rounds...) {
			stored, _ := m.loads.Load(batch.Topic)
			load, _ := stored.(*Load)
			if err := load.Topic.Takes(batch); err != nil {
				refused = cmp.Or(refused, q.tooLarge(err))
			}
			load.CompressedBytes += int64(batch.StoredSize())
		}
		m.batcher.release(q)
		published(q.receipt)
	}
	return refused
}

// Close returns the error for the first record that Kafka would refuse.
func (m *Meter) Close() error {
	close(m.batcher.requests)
	return <-m.weighed
}
