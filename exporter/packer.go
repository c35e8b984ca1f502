package exporter

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A packer is the sink that fills parcels, and has them compressed on every core.
//
// A broker takes one request at a time, so each costs a round trip. While parcels wait for the sender, the
// open one grows: until its largest batch would be full once compressed, going by how the last ones shrank.
type packer struct {
	*replay
	sizes      batchSizes
	compressor kafka.Compressor
	ctx        context.Context //nolint:containedctx // a sink's methods are on the hot path, and take none
	book       *ledger
	parcels    chan *parcel
	room       *semaphore.Weighted // for those that the sender isn't done with
	maxParcel  int
	grownBatch atomic.Int64

	open      *parcel
	lanes     map[kafka.Partition]*lane
	record    kafka.Record
	midstream bool // the last parcel ended inside a transaction
	written   int  // bytes of this transaction
}

// A lane is one partition's batches. It has its own spare ones, since those are of the right size.
type lane struct {
	open  *kafka.Batch
	spare sync.Pool
}

// batchSizes are what the topics take, as a [kafka.Client] knows it.
type batchSizes interface {
	MaxBatchBytes() int
	MayGrow() bool
}

// fixedSize is for topics that get no records. It belongs to the goroutine that opens them.
type fixedSize struct{ atomic.Int64 }

func (n *fixedSize) MaxBatchBytes() int { return int(n.Load()) }
func (*fixedSize) MayGrow() bool        { return false }

const (
	maxWaitingParcels = 64
	// growthMargin leaves room for records that shrink less than the last did.
	growthMargin = 0.92
)

func (r *replay) newPacker(ctx context.Context, book *ledger, sizes batchSizes) (*packer, error) {
	compressor, err := kafka.NewCompressor(r.Config.Kafka.Compression)
	return &packer{
		replay: r, sizes: sizes, compressor: compressor, ctx: ctx, book: book,
		parcels: make(chan *parcel, maxWaitingParcels), room: semaphore.NewWeighted(int64(r.budget().batches)),
		maxParcel: min(r.budget().batches/3, kafka.LargestGrownBatch),
		open:      new(parcel), lanes: map[kafka.Partition]*lane{},
	}, err
}

// takes reports whether the open parcel has room for so many more bytes, of which some go to its largest batch.
func (p *packer) takes(more, toLargest int) bool {
	limit, size := p.sizes.MaxBatchBytes(), p.open.size+more
	switch {
	case size <= limit:
		return true
	case toLargest > limit || p.open.oversize || size > p.maxParcel || len(p.parcels) == 0 || !p.sizes.MayGrow():
		return false
	}
	return p.open.largest+toLargest <= max(limit, int(p.grownBatch.Load()))
}

func (p *packer) write(record *format.Record) error {
	p.record.Key, p.record.Value = record.Key, record.Value
	p.record.Headers.Reset(len(record.Headers))
	for _, header := range record.Headers {
		p.record.Headers.Add(header.Name, header.Value)
	}
	size := p.record.Size()
	if !p.takes(size, size) {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if p.open.size == 0 {
		p.open.first, p.open.oversize = Position(record.Transaction.Position), size > p.sizes.MaxBatchBytes()
		p.record.UnixMilli = time.Now().UnixMilli()
	}
	if p.Config.Kafka.Timestamp == "commit" {
		p.record.UnixMilli = record.Transaction.CommitMicros / 1000
	}
	batch := p.batchFor(kafka.Partition{Topic: record.Topic, Index: record.Partition})
	batch.Append(&p.record)
	p.open.size, p.open.largest, p.written = p.open.size+size, max(p.open.largest, batch.Size()), p.written+size
	return nil
}

func (p *packer) batchFor(to kafka.Partition) *kafka.Batch {
	if n := len(p.open.batches); n > 0 && p.open.batches[n-1].Partition == to {
		return p.open.batches[n-1]
	}
	l := p.lanes[to]
	if l == nil {
		l = new(lane)
		p.lanes[to] = l
	}
	if l.open == nil {
		if l.open, _ = l.spare.Get().(*kafka.Batch); l.open == nil {
			l.open = new(kafka.Batch)
		}
		l.open.Reset(to)
		p.open.batches, p.open.lanes = append(p.open.batches, l.open), append(p.open.lanes, l)
	}
	return l.open
}

// boundary gives the sender a place to commit at: it ends a parcel that has the end of a transaction that an earlier one began,
// or that the records of another like the last would overfill.
func (p *packer) boundary() error {
	next := max(p.written, p.sizes.MaxBatchBytes()/8)
	if p.written = 0; p.midstream || p.format.Dialect != nil && p.open.size > 0 && !p.takes(next, min(next*p.open.largest/p.open.size, p.sizes.MaxBatchBytes())) {
		return p.flush()
	}
	return nil
}

func (p *packer) idle() error {
	p.open.isLatest = true
	return p.flush()
}

func (p *packer) flush() error {
	full := p.open
	full.receipt, full.compressed = p.book.take(), make(chan error, 1)
	p.open, p.midstream = new(parcel), full.receipt.state.Partial != nil
	for _, l := range full.lanes {
		l.open = nil
	}
	go func() {
		limit := p.sizes.MaxBatchBytes()
		ratio, err := full.compress(p.compressor, limit)
		if ratio > 0 {
			p.grownBatch.Store(int64(float64(limit) * ratio * growthMargin))
		}
		full.compressed <- err
	}()
	if err := p.room.Acquire(p.ctx, p.weigh(full)); err != nil {
		return context.Cause(p.ctx)
	}
	return send(p.ctx, p.parcels, full)
}

// weigh allows for the compressed copy.
func (p *packer) weigh(full *parcel) int64 {
	return int64(min(full.size+full.size/4, p.budget().batches))
}

// release takes back a parcel that has been sent.
func (p *packer) release(sent *parcel) {
	for i, batch := range sent.batches {
		sent.lanes[i].spare.Put(batch)
	}
	p.room.Release(p.weigh(sent))
}

// close hands over what is left. After a parcel that could not be handed over, nothing may follow.
func (p *packer) close() error {
	defer close(p.parcels)
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	return p.flush()
}
