package exporter

import (
	"context"
	"errors"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A parcel is what one round of requests carries: a batch for each of some partitions.
type parcel struct {
	batches    []*kafka.Batch
	size       int
	first      Position // of its first record's transaction
	oversize   bool     // it is one record, larger than a batch should be
	isLatest   bool     // the reader has nothing more for now
	receipt    *receipt
	compressed chan error
}

// tooLarge returns the error for a parcel whose record the topic refuses.
func (p *parcel) tooLarge(cause error) error {
	return &parser.Error{File: p.first.File, Offset: p.first.Offset, Err: errRecordTooLarge.With("%v", cause)}
}

var errRecordTooLarge = &parser.Fault{
	Problem: "a record of this transaction does not fit in the topic",
	Remedy: "Raise the topic's max.message.bytes and run again; or in the transaction format set output.oversize to omit, which publishes a row's largest values as their size and SHA-256; " +
		"or drop the column with filter.columns.drop, under a new --name",
}

// A packer is the sink that fills parcels, and has them compressed on every core.
type packer struct {
	*replay
	compressor kafka.Compressor
	batchBytes func() int
	ctx        context.Context //nolint:containedctx // a sink's methods are on the hot path, and take none
	book       *ledger
	parcels    chan *parcel
	spare      chan *kafka.Batch

	open      *parcel
	batches   map[kafka.Partition]*kafka.Batch // of the open parcel
	record    kafka.Record
	midstream bool // the last parcel ended inside a transaction
}

func (r *replay) newPacker(ctx context.Context, book *ledger, batchBytes func() int) (*packer, error) {
	compressor, err := kafka.NewCompressor(r.Config.Kafka.Compression)
	// A batch is held both plain and compressed.
	depth := min(max(r.budget().batches/(2*batchBytes()), 1), 64)
	return &packer{
		replay: r, compressor: compressor, batchBytes: batchBytes, ctx: ctx, book: book,
		parcels: make(chan *parcel, depth), spare: make(chan *kafka.Batch, depth+2),
		open: new(parcel), batches: map[kafka.Partition]*kafka.Batch{},
	}, err
}

func (p *packer) write(record *format.Record) error {
	p.record.Key, p.record.Value = record.Key, record.Value
	p.record.Headers.Reset(len(record.Headers))
	for _, header := range record.Headers {
		p.record.Headers.Add(header.Name, header.Value)
	}
	size, limit := p.record.Size(), p.batchBytes()
	if p.open.size+size > limit && (p.open.size > 0 || size > limit) {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if p.open.size == 0 {
		p.open.first, p.open.oversize = Position(record.Transaction.Position), size > limit
		p.record.UnixMilli = time.Now().UnixMilli()
	}
	if p.Config.Kafka.Timestamp == "commit" {
		p.record.UnixMilli = record.Transaction.CommitMicros / 1000
	}
	p.batchFor(kafka.Partition{Topic: record.Topic, Index: record.Partition}).Append(&p.record)
	p.open.size += size
	return nil
}

func (p *packer) batchFor(to kafka.Partition) *kafka.Batch {
	if n := len(p.open.batches); n > 0 && p.open.batches[n-1].Partition == to {
		return p.open.batches[n-1]
	}
	batch := p.batches[to]
	if batch == nil {
		batch = reuse(p.spare)
		batch.Reset(to)
		p.batches[to], p.open.batches = batch, append(p.open.batches, batch)
	}
	return batch
}

// boundary gives the sender a place to commit at: it ends a parcel that is nearly full, or has the end of a transaction that an earlier one began.
func (p *packer) boundary() error {
	if p.midstream || p.format.Dialect != nil && p.open.size > p.batchBytes()*7/8 {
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
	clear(p.batches)
	go func() {
		var err error
		for _, batch := range full.batches {
			err = errors.Join(err, p.compressor.Compress(batch))
		}
		full.compressed <- err
	}()
	return send(p.ctx, p.parcels, full)
}

// close hands over what is left. After a parcel that could not be handed over, nothing may follow.
func (p *packer) close() error {
	defer close(p.parcels)
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	return p.flush()
}
