package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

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

// A Batch is records for one partition, in Kafka's format 2.
type Batch struct {
	Partition

	records            blocks
	count              int32
	firstTime, maxTime int64
}

// NewBatch returns one for a request that has so many already.
func NewBatch(to Partition, others int) *Batch {
	const many = 64
	return &Batch{Partition: to, records: blocks{isOneOfMany: others >= many}}
}

const (
	batchHeaderSize = 4 + 61
	batchCRCEnd     = 4 + 21
)

// Size returns the bytes of the batch, uncompressed.
func (b *Batch) Size() int { return batchHeaderSize + b.records.size() }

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
	lead := func(dst []byte) []byte {
		return binary.AppendVarint(binary.AppendVarint(append(binary.AppendVarint(dst, int64(size)), 0), delta), int64(b.count))
	}
	if to := &b.records; to.hasRoom(binary.MaxVarintLen32 + size) {
		to.last = append(appendField(appendField(lead(to.last), r.Key), r.Value), headers...)
	} else {
		var room [recordOverhead]byte
		to.write(appendLength(lead(room[:0]), r.Key))
		to.write(r.Key)
		to.write(appendLength(room[:0], r.Value))
		to.write(r.Value)
		to.write(headers)
	}
	b.count, b.maxTime = b.count+1, max(b.maxTime, r.UnixMilli)
}

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func appendLength(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return binary.AppendVarint(dst, int64(len(field)))
}

func appendField(dst, field []byte) []byte { return append(appendLength(dst, field), field...) }

// split returns the records in batches of at most a size, or of one record.
func (b *Batch) split(size int) (parts []*Batch) {
	rest := slices.Concat(b.records.all()...)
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
			parts = append(parts, &Batch{Partition: b.Partition})
		}
		parts[len(parts)-1].Append(&record)
	}
	return parts
}

// A Packed is a batch as it is sent, behind the length that a request needs. Its header is written last:
//
//	| length 4 | base offset 8 | length 4 | leader epoch 4 | magic 1 | CRC-32C 4 | attributes 2 | last offset delta 4 |
//	| first time 8 | max time 8 | producer 8 | epoch 2 | sequence 4 | count 4 | records |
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

func (b *Batch) uncompressed() *Packed {
	return b.packed(b.appendRecords(make([]byte, batchHeaderSize, b.Size())), compress.None)
}

func (b *Batch) appendRecords(dst []byte) []byte {
	for _, block := range b.records.all() {
		dst = append(dst, block...)
	}
	return dst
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
