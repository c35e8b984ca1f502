package kafka

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// A Header is one of a record that was read back.
type Header = protocol.Header

// A Fetched is a record that was read back. It and its bytes are valid during the call that receives it.
type Fetched struct {
	Offset     int64
	Key, Value []byte
	Headers    []Header
	Time       time.Time
	Producer   int64
	// IsTransactional is true for all that this program writes, and rarely for a connector's.
	IsTransactional bool
	// FollowsGap is true if records before it have been removed, as by compaction.
	FollowsGap bool
}

// Header returns the value of the last of a name, or nil.
func (r *Fetched) Header(name string) (value []byte) {
	for _, header := range r.Headers {
		if header.Key == name {
			value = header.Value
		}
	}
	return value
}

// Clone returns a copy that lasts.
func (r *Fetched) Clone() Fetched {
	c := *r
	c.Key, c.Value, c.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i := range c.Headers {
		c.Headers[i].Value = bytes.Clone(c.Headers[i].Value)
	}
	return c
}

// A rawFetch asks for one partition's batches as they are stored. kafka-go would inflate them all at once, and copy each record.
type rawFetch struct{ *fetch.Request }

// A rawResponse is the answer to that. It goes back to its pool when its batches are read.
type rawResponse struct {
	fetch.ResponsePartition
	throttleMillis int32
	batches        []byte

	body   bytes.Buffer
	window *bufio.Reader
	large  bytes.Buffer // a record that the window can't hold
	record Fetched
}

func (*rawResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // kafka-go's name

const windowSize = 128 << 10

var rawResponses = sync.Pool{New: func() any { return &rawResponse{window: bufio.NewReaderSize(nil, windowSize)} }}

// readRawResponse takes one of the versions 4 to 11, and returns the number of the request that it answers.
//
//	| size 4 | number 4 | throttle 4 | v7: error 2, session 4 | topics 4 | length 2, name | partitions 4 | index 4 | error 2 |
//	| high watermark 8 | last stable 8 | v5: first 8 | aborted 4: producer 8, offset 8 | v11: replica 4 | length 4, batches |
func readRawResponse(from io.Reader, version int16) (int32, protocol.Message, error) {
	r := rawResponses.Get().(*rawResponse) //nolint:forcetypeassert // the pool has nothing else
	f := readMessage(from, &r.body)
	since := func(first int16, size int) []byte {
		if version < first {
			return make([]byte, size)
		}
		return f.take(size)
	}
	number := f.int32()
	r.throttleMillis, r.batches = f.int32(), nil
	r.ResponsePartition = fetch.ResponsePartition{ErrorCode: int16(binary.BigEndian.Uint16(since(7, 6))), Partition: -1}
	if topics := f.int32(); topics != 1 || f.take(int(uint16(f.int16()))) == nil || f.int32() != 1 {
		return number, r, f.err
	}
	r.Partition, r.ErrorCode, r.HighWatermark, r.LastStableOffset = f.int32(), f.int16(), f.int64(), f.int64()
	since(5, 8)
	for n := f.int32(); n > 0 && f.err == nil; n-- {
		r.AbortedTransactions = append(r.AbortedTransactions, fetch.ResponseTransaction{ProducerID: f.int64(), FirstOffset: f.int64()})
	}
	since(11, 4)
	r.batches = f.take(int(max(f.int32(), 0)))
	return number, r, f.err
}

// A fetchedBatch has records, or else is the marker that ends a transaction. [Packed] has its layout.
type fetchedBatch struct {
	first, last, producer                int64 // its offsets, as it was written
	isMarker, isTransactional, isAborted bool

	wire []byte
	in   *rawResponse
}

var errDamaged = errors.New("the broker has sent a damaged batch. See its log")

// These are where a batch has its size, its format and its attributes.
const sizeAt, magicAt, attributesAt = 8, 16, 21

// hasBatch is false for one that the response's size has cut off.
func (r *rawResponse) hasBatch() bool {
	return len(r.batches) > magicAt && int64(binary.BigEndian.Uint32(r.batches[sizeAt:])) <= int64(len(r.batches)-sizeAt-4)
}

// nextBatch takes a transaction from the response's aborted ones when it meets its marker.
func (r *rawResponse) nextBatch() (b fetchedBatch, _ error) {
	const transactional, control, none = 0x10, 0x20, -1
	f := fields{rest: r.batches}
	b.first = f.int64()
	b.in, b.last, b.producer, b.wire = r, b.first, none, r.batches[:sizeAt+4+int(f.int32())]
	if r.batches = r.batches[len(b.wire):]; b.isLegacy() {
		return b, nil
	}
	f = fields{rest: b.wire}
	f.take(magicAt + 1)
	if sum := uint32(f.int32()); len(b.wire) < batchHeaderSize-4 || sum != crc32.Checksum(f.rest, castagnoli) {
		return b, errDamaged
	}
	attributes := f.int16()
	b.last += int64(f.int32())
	f.take(8 + 8)
	b.producer, b.isTransactional, b.isMarker = f.int64(), attributes&transactional != 0, attributes&control != 0
	isOwn := func(t fetch.ResponseTransaction) bool { return t.ProducerID == b.producer && t.FirstOffset <= b.last }
	if b.isMarker {
		r.AbortedTransactions = slices.DeleteFunc(r.AbortedTransactions, isOwn)
	}
	b.isAborted = b.isTransactional && slices.ContainsFunc(r.AbortedTransactions, isOwn)
	return b, nil
}

func (b *fetchedBatch) isLegacy() bool { return len(b.wire) > magicAt && b.wire[magicAt] < 2 }

// each inflates the batch a window at a time.
func (b *fetchedBatch) each(visit func(*Fetched) error) error {
	const codecs, appendTime = 0x07, 0x08
	if b.isLegacy() {
		return b.eachLegacy(visit)
	}
	f, r := fields{rest: b.wire[attributesAt:]}, &b.in.record
	attributes := f.int16()
	f.take(4)
	firstTime, maxTime := f.int64(), f.int64()
	f.take(8 + 2 + 4)
	count, records := f.int32(), io.Reader(bytes.NewReader(f.rest))
	if codec := compress.Compression(attributes & codecs).Codec(); codec != nil && count > 0 {
		inflated := codec.NewReader(records)
		defer inflated.Close()
		records = inflated
	}
	b.in.window.Reset(records)
	for range count {
		f = b.in.nextRecord()
		f.take(1)
		millis := firstTime + f.varint()
		if attributes&appendTime != 0 {
			millis = maxTime
		}
		r.Offset, r.Time, r.Producer, r.IsTransactional = b.first+f.varint(), time.UnixMilli(millis), b.producer, b.isTransactional
		r.Key, r.Value = f.nullable(), f.nullable()
		if r.readHeaders(&f); f.err != nil {
			return errDamaged
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

func (r *rawResponse) nextRecord() (f fields) {
	size, err := binary.ReadVarint(r.window)
	if size > windowSize {
		r.large.Reset()
		_, f.err = io.CopyN(&r.large, r.window, size)
		f.rest = r.large.Bytes()
		return f
	}
	f.rest, f.err = r.window.Peek(int(size))
	_, _ = r.window.Discard(len(f.rest)) // they are there
	f.err = cmp.Or(err, f.err)
	return f
}

// readHeaders keeps the names of the record before, which are seldom others.
func (r *Fetched) readHeaders(f *fields) {
	r.Headers = r.Headers[:0]
	for n := f.varint(); n > 0 && f.err == nil; n-- {
		r.Headers = slices.Grow(r.Headers, 1)[:len(r.Headers)+1]
		header := &r.Headers[len(r.Headers)-1]
		if name := f.nullable(); header.Key != string(name) {
			header.Key = string(name)
		}
		header.Value = f.nullable()
	}
}

// eachLegacy leaves the messages of Kafka before 0.11 to kafka-go.
func (b *fetchedBatch) eachLegacy(visit func(*Fetched) error) error {
	var set protocol.RecordSet
	_, err := set.ReadFrom(bytes.NewBuffer(append(binary.BigEndian.AppendUint32(nil, uint32(len(b.wire))), b.wire...)))
	for err == nil {
		var message *protocol.Record
		if message, err = set.Records.ReadRecord(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			key, keyErr := protocol.ReadAll(message.Key)
			value, valueErr := protocol.ReadAll(message.Value)
			err = cmp.Or(keyErr, valueErr, visit(&Fetched{Offset: message.Offset, Key: key, Value: value, Time: message.Time, Producer: b.producer}))
		}
	}
	return err
}
