package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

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

// pack compresses a full batch, unless that would make it larger.
func (c Compressor) pack(b *Batch) error {
	b.packed = append(b.packed[:0], b.plain[:batchHeaderSize]...)
	switch records := b.plain[batchHeaderSize:]; c.kind {
	case compress.None:
		return nil
	case compress.Snappy:
		b.packed = appendSnappy(b.packed, records)
	default:
		out := bytes.NewBuffer(b.packed)
		writer := c.kind.Codec().NewWriter(out)
		_, err := writer.Write(records)
		if err := errors.Join(err, writer.Close()); err != nil {
			return fmt.Errorf("compressing a batch: %w", err)
		}
		b.packed = out.Bytes()
	}
	if len(b.packed) < len(b.plain) {
		b.codec = c.kind
	}
	return nil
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
func (c Compressor) CompressWithin(b *Batch, limit int) ([]*Batch, error) {
	if err := c.pack(b); err != nil || b.StoredSize() <= limit || b.Len() == 1 {
		return []*Batch{b}, err
	}
	parts := b.split(limit)
	for _, part := range parts {
		if err := c.pack(part); err != nil {
			return nil, err
		}
	}
	return parts, nil
}
