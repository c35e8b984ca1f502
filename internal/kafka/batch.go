package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/segmentio/kafka-go/compress"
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

	plain              []byte
	count              int32
	firstTime, maxTime int64
}

const (
	batchHeaderSize = 4 + 61
	batchCRCEnd     = 4 + 21
	// maxSlack keeps each of many partitions' batches from holding as much as the largest ever took.
	maxSlack = 16
)

// Reset empties the batch for a partition, and keeps its memory if it can.
func (b *Batch) Reset(to Partition) {
	if cap(b.plain) > maxSlack*len(b.plain)+smallestBatch || len(b.plain) > LargestGrownBatch {
		b.plain = nil
	}
	*b = Batch{Partition: to, plain: append(b.plain[:0], make([]byte, batchHeaderSize)...)}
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
	out := append(binary.AppendVarint(withRoom(b.plain, binary.MaxVarintLen32+size), int64(size)), 0)
	out = binary.AppendVarint(binary.AppendVarint(out, delta), int64(b.count))
	b.plain = append(appendField(appendField(out, r.Key), r.Value), headers...)
	b.count, b.maxTime = b.count+1, max(b.maxTime, r.UnixMilli)
}

// withRoom doubles a buffer that lacks room. Growing by a quarter, as append does, would copy a batch five times over.
func withRoom(buffer []byte, room int) []byte {
	if cap(buffer)-len(buffer) >= room {
		return buffer
	}
	return append(make([]byte, 0, len(buffer)+max(room, len(buffer))), buffer...)
}

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// split returns the records in batches of at most a size, or of one record.
func (b *Batch) split(size int) (parts []*Batch) {
	rest := b.plain[batchHeaderSize:]
	number := func() int64 {
		n, width := binary.Varint(rest)
		rest = rest[width:]
		return n
	}
	field := func() (data []byte) {
		if n := number(); n >= 0 {
			data, rest = rest[:n], rest[n:]
		}
		return data
	}
	for len(rest) > 0 {
		length := int(number())
		after := rest[length:]
		rest = rest[1:length]
		record := Record{UnixMilli: b.firstTime + number()}
		number()
		record.Key = field()
		record.Value = field()
		record.Headers, rest = rest, after
		if len(parts) == 0 || parts[len(parts)-1].Size()+record.Size() > size {
			parts = append(parts, new(Batch))
			parts[len(parts)-1].Reset(b.Partition)
		}
		parts[len(parts)-1].Append(&record)
	}
	return parts
}

// A Packed is a batch as it is sent. It shares no memory with that.
type Packed struct {
	Partition

	wire               []byte
	plainSize          int
	codec              compress.Compression
	count              int32
	firstTime, maxTime int64
}

// packed takes bytes that begin with room for the header.
func (b *Batch) packed(wire []byte, codec compress.Compression) *Packed {
	return &Packed{b.Partition, wire, b.Size(), codec, b.count, b.firstTime, b.maxTime}
}

// StoredSize returns the bytes that count against the topic's max.message.bytes.
func (b *Packed) StoredSize() int { return len(b.wire) - 4 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (b *Packed) seal(producer int64, epoch int16, sequence int32) {
	const magic, transactional, noLeaderEpoch = 2, 0x10, 0xffffffff
	wire, order := b.wire, binary.BigEndian
	header := order.AppendUint64(order.AppendUint32(wire[:0], uint32(len(wire)-4)), 0)
	header = append(order.AppendUint32(order.AppendUint32(header, uint32(len(wire)-16)), noLeaderEpoch), magic, 0, 0, 0, 0)
	header = order.AppendUint32(order.AppendUint16(header, uint16(b.codec)|transactional), uint32(b.count-1))
	header = order.AppendUint64(order.AppendUint64(header, uint64(b.firstTime)), uint64(b.maxTime))
	header = order.AppendUint16(order.AppendUint64(header, uint64(producer)), uint16(epoch))
	order.AppendUint32(order.AppendUint32(header, uint32(sequence)), uint32(b.count))
	order.PutUint32(wire[batchCRCEnd-4:], crc32.Checksum(wire[batchCRCEnd:], castagnoli))
}
