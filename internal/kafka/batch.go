package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"
)

// A Partition is one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// Headers are a record's headers, encoded.
type Headers []byte

// Reset starts on a number of headers, which must then be added.
func (h *Headers) Reset(count int) { *h = binary.AppendVarint((*h)[:0], int64(count)) }

// Add encodes one header.
func (h *Headers) Add(name string, value []byte) {
	*h = appendField(append(binary.AppendVarint(*h, int64(len(name))), name...), value)
}

// A Record is one message. A nil key or value is null.
type Record struct {
	Key, Value []byte
	Headers    Headers
	UnixMilli  int64
}

// recordOverhead is the most that a record takes besides its key, value and headers.
const recordOverhead = 32

// Size returns at least what the record adds to a batch.
func (r *Record) Size() int { return len(r.Key) + len(r.Value) + len(r.Headers) + recordOverhead }

// A Batch is records for one partition, in Kafka's format 2 behind the length
// that a request needs. Its header is written last, when it is sent:
//
//	| length 4 | base offset 8 | length 4 | leader epoch 4 | magic 1 | CRC-32C 4 | attributes 2 | last offset delta 4 |
//	| first time 8 | max time 8 | producer 8 | epoch 2 | sequence 4 | count 4 | records |
type Batch struct {
	Partition

	plain, packed      []byte
	codec              compress.Compression
	count              int32
	firstTime, maxTime int64
	// shared is set if a request that timed out may still be reading the bytes.
	shared bool
}

const (
	batchHeaderSize = 4 + 61
	batchCRCEnd     = 4 + 21
)

// Reset empties the batch for a partition, and keeps its memory if it can.
func (b *Batch) Reset(to Partition) {
	if b.shared || cap(b.plain) > 2*largestBatch {
		b.plain, b.packed = nil, nil
	}
	*b = Batch{Partition: to, plain: append(b.plain[:0], make([]byte, batchHeaderSize)...), packed: b.packed[:0]}
}

// Len returns the number of records.
func (b *Batch) Len() int { return int(b.count) }

// Size returns the bytes of the batch, uncompressed.
func (b *Batch) Size() int { return len(b.plain) }

// Append copies a record into the batch.
//
//	| length | attributes 1 | time delta | offset delta | length, key | length, value | headers |
func (b *Batch) Append(r *Record) {
	if b.count == 0 {
		b.firstTime, b.maxTime = r.UnixMilli, r.UnixMilli
	}
	headers := r.Headers
	if headers == nil {
		headers = Headers{0}
	}
	delta := r.UnixMilli - b.firstTime
	size := 1 + varintSize(delta) + varintSize(int64(b.count)) + fieldSize(r.Key) + fieldSize(r.Value) + len(headers)
	out := append(binary.AppendVarint(b.plain, int64(size)), 0)
	out = binary.AppendVarint(binary.AppendVarint(out, delta), int64(b.count))
	b.plain = append(appendField(appendField(out, r.Key), r.Value), headers...)
	b.count, b.maxTime = b.count+1, max(b.maxTime, r.UnixMilli)
}

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// A Compressor compresses batches, from any number of goroutines.
type Compressor struct{ codec compress.Codec }

// NewCompressor takes none, snappy, lz4, zstd or gzip.
func NewCompressor(name string) (Compressor, error) {
	var kind compress.Compression
	if err := kind.UnmarshalText([]byte(name)); err != nil {
		return Compressor{}, refuse("kafka.compression: %w", err)
	}
	if kind == compress.Snappy {
		return Compressor{&snappy.Codec{Compression: snappy.FasterCompression}}, nil
	}
	return Compressor{kind.Codec()}, nil
}

// Compress packs a full batch, unless that would make it larger.
func (c Compressor) Compress(b *Batch) error {
	if c.codec == nil {
		return nil
	}
	out := bytes.NewBuffer(append(b.packed[:0], b.plain[:batchHeaderSize]...))
	writer := c.codec.NewWriter(out)
	_, err := writer.Write(b.plain[batchHeaderSize:])
	if err := errors.Join(err, writer.Close()); err != nil {
		return fmt.Errorf("compressing a batch: %w", err)
	}
	if b.packed = out.Bytes(); len(b.packed) < len(b.plain) {
		b.codec = compress.Compression(c.codec.Code())
	}
	return nil
}

func (b *Batch) wire() []byte {
	if b.codec != compress.None {
		return b.packed
	}
	return b.plain
}

// StoredSize returns the bytes that count against the topic's max.message.bytes.
func (b *Batch) StoredSize() int { return len(b.wire()) - 4 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (b *Batch) seal(producer int64, epoch int16, sequence int32) {
	const magic, transactional, noLeaderEpoch = 2, 0x10, 0xffffffff
	wire, order := b.wire(), binary.BigEndian
	header := order.AppendUint64(order.AppendUint32(wire[:0], uint32(len(wire)-4)), 0)
	header = append(order.AppendUint32(order.AppendUint32(header, uint32(len(wire)-16)), noLeaderEpoch), magic, 0, 0, 0, 0)
	header = order.AppendUint32(order.AppendUint16(header, uint16(b.codec)|transactional), uint32(b.count-1))
	header = order.AppendUint64(order.AppendUint64(header, uint64(b.firstTime)), uint64(b.maxTime))
	header = order.AppendUint16(order.AppendUint64(header, uint64(producer)), uint16(epoch))
	order.AppendUint32(order.AppendUint32(header, uint32(sequence)), uint32(b.count))
	order.PutUint32(wire[batchCRCEnd-4:], crc32.Checksum(wire[batchCRCEnd:], castagnoli))
}
