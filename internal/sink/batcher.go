package sink

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
)

// A batcher is the sink that fills requests, and has them compressed on every core.
//
// Only five requests are in flight, which a far broker makes too few. While requests wait for the sender, the
// open one grows: until its largest batch would be full once compressed, going by how the last ones shrank.
type batcher struct {
	ctx        context.Context //nolint:containedctx // a sink's methods are on the hot path, and take none
	sizes      batchSizes
	compressor kafka.Compressor
	commitTime bool // is the records' timestamp
	requests   chan *request
	budget     int
	room       *semaphore.Weighted // for those that the sender isn't done with
	grownBatch atomic.Int64

	open      *request
	batches   map[kafka.Partition]*kafka.Batch // of the open request
	record    kafka.Record
	headers   headerEncoder
	midstream bool // the last request ended inside a transaction
	written   int  // bytes of this transaction
	records   int  // likewise
}

// batchSizes are what the topics take, as a [kafka.Client] knows it.
type batchSizes interface {
	MaxBatchBytes() int
	MayGrow() bool
}

const (
	maxWaitingRequests = 64
	// growthMargin leaves room for records that shrink less than the last did.
	growthMargin = 0.92
)

func newBatcher(ctx context.Context, settings *config.Config, sizes batchSizes) (*batcher, error) {
	compressor, err := kafka.NewCompressor(settings.Kafka.Compression)
	budget := int(settings.Memory.Budget) / pipeline.SinkShare
	return &batcher{
		ctx: ctx, sizes: sizes, compressor: compressor, commitTime: settings.Kafka.Timestamp == "commit",
		requests: make(chan *request, maxWaitingRequests), budget: budget, room: semaphore.NewWeighted(int64(budget)),
		open: new(request), batches: map[kafka.Partition]*kafka.Batch{},
	}, err
}

// takes reports whether the open request has room for so many more bytes, of which some go to its largest batch.
func (b *batcher) takes(more, toLargest int) bool {
	limit, size := b.sizes.MaxBatchBytes(), b.open.size+more
	switch {
	case size <= limit:
		return true
	case toLargest > limit || b.open.oversize || size > min(b.budget/3*2, kafka.LargestGrownBatch):
		return false
	}
	return len(b.requests) > 0 && b.sizes.MayGrow() && b.open.largest+toLargest <= max(limit, int(b.grownBatch.Load()))
}

func (b *batcher) load(r *format.Record) (size int) {
	b.record.Key, b.record.Value, b.record.Headers = r.Key, r.Value, b.headers.encode(r)
	return b.record.Size()
}

func (b *batcher) Fits(r *format.Record) bool {
	size := b.load(r)
	return b.takes(size, size)
}

func (b *batcher) Write(r *format.Record) error {
	size := b.load(r)
	if b.open.size == 0 {
		b.open.first, b.open.oversize = config.Position(r.Transaction.Position), size > b.sizes.MaxBatchBytes()
		b.record.UnixMilli = time.Now().UnixMilli()
	}
	if b.commitTime {
		b.record.UnixMilli = r.Transaction.CommitMicros / 1000
	}
	to, record := kafka.Partition{Topic: r.Topic, Index: r.Partition}, b.record
	record.UnixMilli = cmp.Or(r.Millis, record.UnixMilli)
	b.record.Key, b.record.Value = nil, nil
	b.open.size, b.written, b.records = b.open.size+size, b.written+size, b.records+1
	if b.open.oversize && size > b.budget { // nothing else goes on until it has gone
		packed, err := b.compressor.CompressAlone(to, &record)
		b.open.rounds = append(b.open.rounds, []*kafka.Packed{packed})
		return err
	}
	batch := b.batchFor(to)
	batch.Append(&record)
	b.open.largest = max(b.open.largest, batch.Size())
	return nil
}

func (b *batcher) batchFor(to kafka.Partition) *kafka.Batch {
	if n := len(b.open.batches); n > 0 && b.open.batches[n-1].Partition == to {
		return b.open.batches[n-1]
	}
	batch := b.batches[to]
	if batch == nil {
		batch = kafka.NewBatch(to, len(b.open.batches))
		b.batches[to], b.open.batches = batch, append(b.open.batches, batch)
	}
	return batch
}

// Boundary gives the sender a place to commit at. It ends a request that has the end of a transaction that an
// earlier one began; or, where transactions have several records, one that another like the last would overfill.
func (b *batcher) Boundary() bool {
	limit, hasSeveral := b.sizes.MaxBatchBytes(), b.records > 1
	next := max(b.written, limit/8)
	b.written, b.records = 0, 0
	return b.midstream || b.open.size > b.budget || hasSeveral && b.open.size > 0 && !b.takes(next, min(next*b.open.largest/b.open.size, limit))
}

func (b *batcher) Flush(done *pipeline.Receipt) error {
	full := b.open
	full.receipt, full.compressed = done, make(chan error, 1)
	b.open, b.midstream = new(request), done.State.Partial != nil
	clear(b.batches)
	weight, taken := int64(min(full.size+full.size/4, b.budget)), make(chan int64, 1) // that allows for the compressed copy
	defer close(taken)
	go b.compress(full, taken)
	if b.ctx.Err() == nil && b.room.Acquire(b.ctx, weight) == nil {
		taken <- weight
		select {
		case b.requests <- full:
			return b.awaitHuge(full)
		case <-b.ctx.Done():
		}
	}
	return context.Cause(b.ctx)
}

// compress then gives back the room that a request has taken and no longer needs.
func (b *batcher) compress(full *request, taken <-chan int64) {
	limit := b.sizes.MaxBatchBytes()
	ratio, err := full.compress(b.compressor, limit)
	if ratio > 0 {
		b.grownBatch.Store(int64(float64(limit) * ratio * growthMargin))
	}
	weight := <-taken
	if full.weight = weight; full.size <= b.budget { // a huge one goes alone
		full.weight = min(weight, int64(full.storedSize))
	}
	b.room.Release(weight - full.weight)
	full.compressed <- err
}

// awaitHuge holds up the earlier stages until a request that is past the budget has gone, or their next row would add to it.
func (b *batcher) awaitHuge(q *request) error {
	if q.size <= b.budget {
		return nil
	} else if b.room.Acquire(b.ctx, int64(b.budget)) != nil {
		return context.Cause(b.ctx)
	}
	b.room.Release(int64(b.budget))
	return nil
}

// release takes back the room of a request that has gone out.
func (b *batcher) release(q *request) { b.room.Release(q.weight) }

// A headerEncoder encodes a list of constant headers once for all the records in a row that have it.
type headerEncoder struct {
	constant, own kafka.Headers
	list          []format.Header // that constant has
}

func (h *headerEncoder) encode(r *format.Record) kafka.Headers {
	into := &h.own
	if len(r.Headers) == 0 && len(r.Constant) > 0 {
		isSameList := len(h.list) == len(r.Constant) && &h.list[0] == &r.Constant[0] // such a list never changes
		if isSameList || slices.EqualFunc(h.list, r.Constant, isSameHeader) {
			h.list = r.Constant
			return h.constant
		}
		into, h.list = &h.constant, r.Constant
	}
	into.Reset(len(r.Headers) + len(r.Constant))
	for _, list := range [...][]format.Header{r.Headers, r.Constant} {
		for _, header := range list {
			into.Add(header.Name, header.Value)
		}
	}
	return *into
}

// isSameHeader is quick for the bytes that a format's records share.
func isSameHeader(a, b format.Header) bool {
	return a.Name == b.Name && (a.Value == nil) == (b.Value == nil) && bytes.Equal(a.Value, b.Value)
}
