package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go/compress"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A Compressor compresses batches, from any number of goroutines.
type Compressor struct{ kind compress.Compression }

// NewCompressor takes none, snappy, lz4, zstd or gzip.
func NewCompressor(name string) (c Compressor, err error) {
	if err := c.kind.UnmarshalText([]byte(name)); err != nil {
		return c, config.Errorf("kafka.compression: %w", err)
	}
	return c, nil
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// pack compresses a full batch, unless that would make it larger.
func (c Compressor) pack(b *Batch) (*Packed, error) {
	if c.kind == compress.None {
		return b.uncompressed(), nil
	}
	room := scratch.Get().(*[]byte) //nolint:forcetypeassert // the pool has nothing else
	wire := append((*room)[:0], make([]byte, batchHeaderSize)...)
	if c.kind == compress.Snappy {
		wire = appendSnappy(wire, b.records.all())
	} else {
		out := bytes.NewBuffer(wire)
		if b.Size() > LargestGrownBatch { // doubling would take several times as much
			out.Grow(b.Size() + b.Size()/64)
		}
		writer := c.newWriter(out)
		_, err := new(net.Buffers(slices.Clone(b.records.all()))).WriteTo(writer)
		if err := errors.Join(err, writer.Close()); err != nil {
			return nil, fmt.Errorf("compressing a batch: %w", err)
		}
		wire = out.Bytes()
	}
	if len(wire) >= b.Size() {
		wire, c.kind = b.appendRecords(wire[:batchHeaderSize]), compress.None
	}
	if len(wire) > largestBatch { // too large to copy, or to keep
		return b.packed(wire, c.kind), nil
	}
	*room = wire
	defer scratch.Put(room)
	return b.packed(bytes.Clone(wire), c.kind), nil
}

// lz4Writers have the blocks of Java's producer. kafka-go's are of 4 MiB, which is slower, and have a checksum that the batch's own makes needless.
var lz4Writers = sync.Pool{New: func() any {
	w := lz4.NewWriter(nil)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // both are valid
	return w
}}

type pooledLZ4 struct{ *lz4.Writer }

func (w pooledLZ4) Close() error {
	err := w.Writer.Close()
	w.Reset(nil)
	lz4Writers.Put(w.Writer)
	return err
}

func (c Compressor) newWriter(to io.Writer) io.WriteCloser {
	if c.kind != compress.Lz4 {
		return c.kind.Codec().NewWriter(to)
	}
	w := lz4Writers.Get().(*lz4.Writer) //nolint:forcetypeassert // the pool has nothing else
	w.Reset(to)
	return pooledLZ4{w}
}

// appendSnappy writes what kafka-go's codec would, with no copy of the input or of the output.
func appendSnappy(dst []byte, blocks [][]byte) []byte {
	const lengthSize = 4
	dst = append(dst, xerial.Encode(nil, nil)...) // the stream's header
	for i, block := range blocks {
		if most := lengthSize + s2.MaxEncodedLen(len(block)); cap(dst)-len(dst) < most { // for the rest, at the rate so far
			dst = slices.Grow(dst, most+len(dst)/max(i, 1)*(len(blocks)-i)*17/16)
		}
		dst = xerial.Encode(dst, block)
	}
	return dst
}

// CompressAlone returns a batch of one record. It reads the record where it lies, which spares a large one a copy.
func (c Compressor) CompressAlone(to Partition, r *Record) (*Packed, error) {
	b := &Batch{Partition: to, records: blocks{borrows: true}}
	b.Append(r)
	return c.pack(b)
}

// CompressWithin returns the batch compressed, and empties it. If that is larger than the limit,
// it returns the batch's records in several, each within the limit even uncompressed, or of one record.
func (c Compressor) CompressWithin(b *Batch, limit int) (parts []*Packed, _ error) {
	defer b.records.release()
	whole, err := c.pack(b)
	if err != nil || whole.StoredSize() <= limit || b.count == 1 {
		return []*Packed{whole}, err
	}
	for _, part := range b.split(limit) {
		packed, err := c.pack(part)
		part.records.release()
		if err != nil {
			return nil, err
		}
		parts = append(parts, packed)
	}
	return parts, nil
}
