package archive

import (
	"cmp"
	"context"
	"path"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Head is what a file's first events say.
type Head struct {
	ServerID uint32
	Time     uint32 // when the file was opened, in Unix seconds
	Relay    bool
	// Previous is nil if the file doesn't say which GTIDs came before its transactions.
	Previous *parser.GTIDSet
	Bare     bool // it has no second event yet

	afterStart   bool // it is the first file since the server started
	sum          uint32
	isCompressed bool

	// These are of the first transaction, if the file lists GTIDs.
	first                parser.GTID
	firstHeader          parser.Header
	isAnonymous, isEmpty bool
	// isPiece is true if the transactions before that are left out, as a copy by GTID does.
	isPiece bool
}

func headOf(format *parser.Event) Head {
	return Head{
		ServerID: format.ServerID, Time: format.Timestamp, Relay: format.Flags&parser.FlagRelayLog != 0,
		afterStart: format.Format.Created != 0, sum: format.Fingerprint(),
	}
}

func (h *Head) isRewritten() bool {
	return h.afterStart && !h.first.IsZero() && h.firstHeader.ServerID != h.ServerID
}

// head reads a version of a file once.
func (a *Archive) head(ctx context.Context, from storage.Opener, file File) (head Head, err error) {
	head, isKnown := a.heads[file.version()]
	if !isKnown {
		head, err = a.readHead(ctx, from, file)
		a.keepHead(file, &head, err)
	}
	if a.isRewritten && head.isRewritten() { // its own time is that of the copy
		head.Time = head.firstHeader.Timestamp
	}
	return head, err
}

func (a *Archive) keepHead(file File, head *Head, err error) {
	if err == nil && !head.Bare {
		a.heads[file.version()] = *head
	}
}

func (a *Archive) readHead(ctx context.Context, from storage.Opener, file File) (Head, error) {
	opened, err := a.open(ctx, from, file)
	if err != nil {
		return Head{}, err
	}
	defer opened.close()
	format, err := opened.Next()
	if err != nil {
		return Head{}, parser.InFile(file.Name, err)
	}
	head := headOf(&format)
	head.isCompressed = opened.compressed
	second, err := opened.Next()
	head.Bare = err != nil
	if isEnd(err) || IsCut(err) {
		return head, nil
	}
	if err == nil && !head.Relay {
		head.Previous, err = previousGTIDs(&second)
	}
	if head.Previous != nil && err == nil {
		err = head.readFirst(opened)
	}
	if head.Previous != nil && (isEnd(err) || storeError(file, err) == nil) {
		err = nil // damage past the list is for reading to find
	}
	return head, parser.InFile(file.Name, err)
}

// readFirst looks for the first transaction, which in MariaDB's files comes after its notes of checkpoints.
func (h *Head) readFirst(opened *openFile) error {
	event, err := opened.Next()
	for err == nil && event.Type == parser.EventBinlogCheckpoint {
		event, err = opened.Next()
	}
	h.isEmpty = isEnd(err) || event.Type == parser.EventRotate || event.Type == parser.EventStop
	if err != nil {
		return err
	}
	start, _ := event.GroupStart() // any other event has no GTID
	h.first, h.firstHeader, h.isAnonymous = start.GTID, event.Header, event.Type == parser.EventAnonymousGTID
	h.isPiece = !h.first.IsZero() && !h.first.MariaDB && event.NextPosition > uint32(event.End())
	if h.isPiece && h.first.Number > 1 {
		h.Previous.AddSet(numbersBefore(h.first, h.first.Number))
	}
	return nil
}

// previousGTIDs returns what an event says came before its file, or nil if it is of another type.
func previousGTIDs(e *parser.Event) (*parser.GTIDSet, error) {
	if e.Type != parser.EventPreviousGTIDs && e.Type != parser.EventGTIDList {
		return nil, nil
	}
	previous, err := e.PreviousGTIDs()
	if err != nil {
		return nil, err
	}
	return &previous, nil
}

// mostReaders is how many heads are read at once. A file that must be inflated counts for several, for its memory.
const mostReaders, inflatingWeight = 64, 16

// readHeads reads side by side those that aren't known. It fails only if the store does; a damaged file gets no head.
func (a *Archive) readHeads(ctx context.Context, files []File) error {
	heads, faults := make([]Head, len(files)), make([]error, len(files))
	readers, whileReading := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(mostReaders)
	for i, file := range files {
		weight := int64(1)
		if path.Base(file.Path) != storedName(file.Path) || !storage.IsURL(file.Path) {
			weight = inflatingWeight
		}
		if _, isKnown := a.heads[file.version()]; isKnown || file.Path == Stdin || room.Acquire(whileReading, weight) != nil {
			heads[i].Bare = true
			continue
		}
		readers.Go(func() error {
			defer room.Release(weight)
			heads[i], faults[i] = a.readHead(whileReading, a.options.Store, file)
			return storeError(file, faults[i])
		})
	}
	if err := cmp.Or(readers.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	for i, file := range files {
		a.keepHead(file, &heads[i], faults[i])
	}
	return nil
}

// First returns the GTID of the file's first transaction, if it has one and lists those before it.
func (h *Head) First() parser.GTID { return h.first }

// HasGTIDs reports whether the file's server gives its transactions any.
func (h *Head) HasGTIDs() bool {
	return h.Previous != nil && !h.isAnonymous && (!h.first.IsZero() || !h.Previous.IsEmpty())
}
