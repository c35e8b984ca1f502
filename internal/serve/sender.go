package serve

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	// writeSize makes writes few. Larger ones spare no more time.
	writeSize = 384 << 10
	// mostOpen is how much of a transaction waits for its end in memory.
	mostOpen = 1 << 20
)

// A place is where a client is after some events, and what one that is made up there must have.
type place struct {
	config.Position
	serverID     uint32
	hasChecksums bool
	micros       int64 // of the last commit
}

// A sender holds events back until their transaction is whole, so that a fault never leaves a client with half of one.
type sender struct {
	spill  *config.Spill
	gauges *metrics.Serve

	// packets has whole transactions up to wholeEnd. The open one is in spilled, and then in the rest.
	packets     []byte
	wholeEnd    int
	next        byte // the number after those of the packets
	whole       place
	spilled     *os.File
	spilledSize int64

	lock   sync.Mutex // for these, which the heartbeat shares
	to     *wire.EventWriter
	sent   place
	sentAt time.Time
	client metrics.Client
	unsent error
	isOver bool
}

func (s *sender) add(e *parser.Event) error {
	if int(e.Size) > mostOpen || len(e.Raw) != int(e.Size) {
		return s.spillOpen(e)
	}
	if s.append(e.Raw); len(s.packets)-s.wholeEnd > mostOpen {
		return s.spillOpen(new(parser.Event))
	}
	return nil
}

func (s *sender) append(events []byte) {
	s.packets, s.next = wire.AppendEvents(s.packets, events, s.next, true)
}

// afterWhole returns the number that follows those of the whole transactions' packets.
func (s *sender) afterWhole() byte {
	if s.wholeEnd < len(s.packets) {
		return wire.NumberOf(s.packets[s.wholeEnd:])
	}
	return s.next
}

// spillOpen moves the open transaction to the disk, and one more event unless that is zero.
func (s *sender) spillOpen(e *parser.Event) (err error) {
	if err := s.flushIf(true); err != nil {
		return err
	} else if most := int64(s.spill.MaxSize); most > 0 && s.spilledSize+int64(len(s.packets))+int64(e.Size) > most {
		return fmt.Errorf("the transaction after %s is larger than spill.max_size, and waits there until it is whole. Raise that", s.whole)
	}
	if s.spilled == nil {
		s.spilled, err = spill.Create(s.spill.Dir)
	}
	if err == nil {
		to := io.NewOffsetWriter(s.spilled, s.spilledSize)
		if _, err = to.Write(s.packets); err == nil && e.Size > 0 {
			err = wire.WriteEvent(to, e)
		}
		added, _ := to.Seek(0, io.SeekCurrent) // it only reports
		s.packets, s.spilledSize = s.packets[:0], s.spilledSize+added
	}
	if err != nil {
		return fmt.Errorf("spilling the large transaction after %s: %s. Set spill.dir to a writable folder with room for it", s.whole, err.Error())
	}
	return nil
}

// drop forgets the open transaction.
func (s *sender) drop() {
	if s.next, s.packets, s.spilledSize = s.afterWhole(), s.packets[:s.wholeEnd], 0; s.spilled != nil {
		_ = s.spilled.Close() // nothing in it is wanted
		s.spilled = nil
	}
}

// commit says that it is whole.
func (s *sender) commit(end config.Position) error {
	s.wholeEnd, s.whole.Position = len(s.packets), end
	if s.spilledSize == 0 {
		return s.flushIf(s.wholeEnd >= writeSize)
	}
	defer s.drop()
	s.lock.Lock()
	defer s.lock.Unlock()
	for at, piece := int64(0), make([]byte, writeSize); at < s.spilledSize && s.unsent == nil; at += writeSize {
		piece = piece[:min(writeSize, s.spilledSize-at)]
		if _, s.unsent = s.spilled.ReadAt(piece, at); s.unsent == nil { // an error's packet could land inside an event, so the connection just ends
			s.unsent = s.to.Send(piece)
		}
	}
	s.client.SentBytes += s.spilledSize
	return s.flush()
}

func (s *sender) flushIf(isDue bool) error {
	if !isDue {
		return nil
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.flush()
}

func (s *sender) flush() error {
	if s.wholeEnd > 0 && s.unsent == nil {
		s.unsent = s.to.SendNumbered(s.packets[:s.wholeEnd], s.afterWhole())
		s.sentAt, s.client.IsCaughtUp = time.Now(), false
	}
	if c := &s.client; s.unsent == nil {
		s.sent, c.SentBytes = s.whole, c.SentBytes+int64(s.wholeEnd)
		if c.File, c.FileNumber, c.Offset = s.sent.File, archive.Number(s.sent.File), s.sent.Offset; s.sent.micros != 0 {
			c.EventTime = time.UnixMicro(s.sent.micros).UTC()
		}
		s.gauges.Sent(c)
	}
	if s.packets, s.wholeEnd = s.packets[:copy(s.packets, s.packets[s.wholeEnd:])], 0; len(s.packets) == 0 {
		s.next = s.to.Next()
	}
	return s.unsent
}

// catchUp sends all, which is all that the archive has.
func (s *sender) catchUp() error {
	s.lock.Lock()
	defer s.lock.Unlock()
	err := s.flush()
	s.client.IsCaughtUp = err == nil
	s.gauges.Sent(&s.client)
	return err
}

// finish sends what is whole, and returns why the client has taken no more. Nothing is sent after it.
func (s *sender) finish() error {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.isOver = true
	return s.flush()
}

func (s *sender) close() {
	s.drop()
	s.gauges.Gone(s.client.Address)
}

// beat shows the client that the connection lives, whatever keeps the reading.
func (s *sender) beat(ctx context.Context, period time.Duration) {
	for wait := period; clock.Sleep(ctx, wait) == nil; {
		s.lock.Lock()
		if wait = period - time.Since(s.sentAt); wait <= 0 {
			if wait = period; s.sent.File != "" && !s.isOver && s.unsent == nil {
				packet, _ := wire.AppendEvents(nil, s.sent.heartbeat(), 0, true)
				s.unsent = s.to.Send(packet)
			}
		}
		s.lock.Unlock()
	}
}
