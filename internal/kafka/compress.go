package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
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
	room := scratch.Get().(*[]byte) //nolint:forcetypeassert // the pool has nothing else
	wire := append((*room)[:0], b.plain[:batchHeaderSize]...)
	switch records := b.plain[batchHeaderSize:]; c.kind {
	case compress.None:
	case compress.Snappy:
		wire = appendSnappy(wire, records)
	default:
		out := bytes.NewBuffer(wire)
		writer := c.kind.Codec().NewWriter(out)
		_, err := writer.Write(records)
		if err := errors.Join(err, writer.Close()); err != nil {
			return nil, fmt.Errorf("compressing a batch: %w", err)
		}
		wire = out.Bytes()
	}
	if cap(wire) <= 2*largestBatch {
		*room = wire
		defer scratch.Put(room)
	}
	if c.kind == compress.None || len(wire) >= len(b.plain) {
		return b.packed(bytes.Clone(b.plain), compress.None), nil
	}
	return b.packed(bytes.Clone(wire), c.kind), nil
}

// appendSnappy writes what kafka-go's codec would, with no copy of the input or of the output.
func appendSnappy(dst, data []byte) []byte {
	const blockSize, lengthSize = 32 << 10, 4
	dst = append(dst, xerial.Encode(nil, nil)...) // the stream's header
	for block := range slices.Chunk(data, blockSize) {
		dst = xerial.Encode(withRoom(dst, lengthSize+s2.MaxEncodedLen(len(block))), block)
	}
	return dst
}

// CompressWithin returns the batch compressed. If that is larger than the limit,
// it returns the batch's records in several, each within the limit even uncompressed, or of one record.
func (c Compressor) CompressWithin(b *Batch, limit int) (parts []*Packed, _ error) {
	whole, err := c.pack(b)
	if err != nil || whole.StoredSize() <= limit || b.Len() == 1 {
		return []*Packed{whole}, err
	}
	for _, part := range b.split(limit) {
		packed, err := c.pack(part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, packed)
	}
	return parts, nil
}
