package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Stream reads the events of an archive's files in order. Begin with NextFile or ResumeAfter.
type Stream struct {
	// IsUnaided spares the goroutine that reads ahead, which costs more than it saves where little is done with an event.
	IsUnaided bool

	archive *Archive
	store   storage.Sequence

	index         int  // of the open file
	isOtherServer bool // than that of the file that was open before
	passedOver    int  // files
	opened        File
	bytesBefore   int64
	file          *openFile
	head          Head
	event         parser.Event
	peeked        bool // event has not been handed out yet
	bookmark      Bookmark
	unaided       int64 // the bytes to read before reading ahead begins
}

// Stream returns a stream that has opened nothing yet. Close it.
func (a *Archive) Stream() *Stream {
	return &Stream{archive: a, store: a.options.Store.InOrder(), index: -1}
}

// PassOver has a stream that has opened nothing yet begin with the file at some place.
func (s *Stream) PassOver(files int) {
	s.passedOver, s.index, s.bytesBefore = files, files-1, s.archive.offsets[files]
}

// Close closes the open file, and ends the reading ahead.
func (s *Stream) Close() {
	s.closeFile()
	s.store.Close()
}

func (s *Stream) closeFile() {
	if s.file != nil {
		s.file.close()
	}
}

// Name returns the open file's name.
func (s *Stream) Name() string { return s.bookmark.File }

// Head returns what the open file's format description says.
func (s *Stream) Head() *Head { return &s.head }

// Index returns the open file's place among the files.
func (s *Stream) Index() int { return s.index }

// IsClosed reports whether the last event closed its file.
func (s *Stream) IsClosed() bool { return s.bookmark.NextFile != "" }

// DoneBytes returns how much of the files, as they lie on disk, has been read.
func (s *Stream) DoneBytes() int64 {
	if s.file == nil {
		return s.bytesBefore
	}
	return s.bytesBefore + s.file.diskOffset(s.opened.Size)
}

// Next returns the open file's next event, which is valid until the next call, or [io.EOF].
func (s *Stream) Next() (*parser.Event, error) {
	switch {
	case s.peeked:
		s.peeked = false
		return &s.event, nil
	case s.file == nil:
		return nil, io.EOF
	}
	event, b := &s.event, &s.bookmark
	if err := s.file.NextInto(event); err != nil {
		return nil, s.explain(err)
	}
	if b.MoveAfter(event); event.Type == parser.EventFormatDescription {
		b.FormatOffset = event.Offset
	}
	if s.unaided -= int64(event.Size); s.unaided < 0 && s.opened.Size > 0 && !s.IsUnaided { // a pipe has no size
		s.file.ReadAhead()
	}
	if err := b.noteNext(event, s.head.Relay); err != nil {
		return nil, parser.InFile(s.Name(), err)
	}
	return &s.event, nil
}

// AtHand is [parser.Reader.AtHand].
func (s *Stream) AtHand() parser.Span {
	if s.file == nil || s.peeked {
		return parser.Span{}
	}
	return s.file.AtHand()
}

// Pass is [parser.Reader.Pass], for whole transactions.
func (s *Stream) Pass(last *parser.Event) {
	s.unaided -= last.End() - s.bookmark.Offset
	s.file.Pass(last)
	s.bookmark.MoveAfter(last)
}

// explain keeps a damaged size from passing for a cut, which a crash or a copy in progress would excuse.
func (s *Stream) explain(err error) error {
	h := s.file.FailedHeader()
	if errors.Is(err, parser.ErrCutBody) && h.NextPosition != 0 && h.NextPosition != uint32(h.End()) && !s.head.Relay {
		err = &parser.Error{Offset: h.Offset, Type: h.Type,
			Err: parser.ErrEventSize.With("%d bytes go past the file's end, and not to the next position that it names", h.Size)}
	}
	return parser.InFile(s.Name(), err)
}

// IsCut reports whether an error is about a file that ends inside an event.
func IsCut(err error) bool {
	return errors.Is(err, parser.ErrCutHeader) || errors.Is(err, parser.ErrCutBody)
}

// MayBeUnwritten reports whether an error is one that a file gives while it is still being copied.
func MayBeUnwritten(err error) bool {
	located, _ := errors.AsType[*parser.Error](err)
	// On network volumes a file can have its size before its bytes.
	zeros := located != nil && located.Type == 0 && (errors.Is(err, parser.ErrEventSize) || errors.Is(err, parser.ErrNoFormat) ||
		errors.Is(err, parser.ErrNotBinlog))
	return zeros || IsCut(err) || errors.Is(err, compression.ErrDamaged) || errors.Is(err, bundle.ErrDamaged) ||
		errors.Is(err, errShorter) || errors.Is(err, errBookmarkFile) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}

// Junction says how the next file joins the open one, or returns [io.EOF] if there is none.
func (s *Stream) Junction(ctx context.Context, history *History) (Junction, error) {
	switch {
	case s.index+1 == len(s.archive.Files):
		return Junction{}, io.EOF
	case s.archive.IsStdin():
		return Junction{}, nil
	}
	next := s.archive.Files[s.index+1]
	s.expect(s.index + 1)
	head, err := s.archive.head(ctx, s.store, next)
	if err != nil && head.sum == 0 { // damage past the format description is found by reading
		return Junction{}, err
	}
	if s.Name() == "" {
		return Junction{Later: head}, nil
	}
	return join(&s.bookmark, &s.head, next, &head, history), nil
}

// aheadAfter spares the files that are small, or are opened only to look at an event.
const aheadAfter = 64 << 10

// filesAhead is how many a store is told of.
const filesAhead = 128

func (s *Stream) expect(from int) {
	coming := s.archive.Files[from:min(from+filesAhead, len(s.archive.Files))]
	paths := make([]string, len(coming))
	for i := range coming {
		paths[i] = coming[i].Path
	}
	s.store.Expect(paths)
}

// Previous returns what the open file's event says came before its transactions, or nil if it is of another type.
// It adds what the event omits, by what its server is known to have logged, which may be nil.
func (s *Stream) Previous(e *parser.Event, logged *parser.GTIDSet) (*parser.GTIDSet, error) {
	previous, err := previousGTIDs(e)
	switch head := s.archive.heads[s.opened.version()]; {
	case previous == nil:
	case head.isPiece:
		previous.AddSet(*head.Previous)
	case !s.isOtherServer && head.continues(logged):
		previous.AddSet(*logged)
	case s.passedOver > 0 && s.index == s.passedOver && head.MayOmit():
		previous.AddSet(numbersBefore(head.first, mostOmitted))
	}
	return previous, err
}

// NextFile opens the next file, or returns [io.EOF].
func (s *Stream) NextFile(ctx context.Context) error {
	if s.index+1 == len(s.archive.Files) {
		return io.EOF
	}
	return s.openAt(ctx, s.index+1)
}

// openAt opens a file, and peeks at its format description.
func (s *Stream) openAt(ctx context.Context, index int) (err error) {
	s.closeFile()
	s.expect(index)
	s.opened, s.bytesBefore, s.unaided = s.archive.Files[index], s.archive.offsets[index], aheadAfter
	earlier := s.head.ServerID
	s.index, s.peeked, s.bookmark, s.head = index, false, Bookmark{File: s.opened.Name}, Head{}
	if s.file, err = s.archive.open(ctx, s.store, s.opened); err != nil {
		return err
	}
	if _, err := s.Next(); err != nil {
		return err
	}
	s.peeked, s.head, s.bookmark.FileSum = true, headOf(&s.event), s.bookmark.EventSum
	s.isOtherServer = earlier != 0 && earlier != s.head.ServerID
	return nil
}

// Refresh looks at the store again. If the open file has changed, it opens it
// anew after its last whole event, since a sync job may have replaced it, and reports true.
func (s *Stream) Refresh(ctx context.Context) (reopened bool, err error) {
	s.archive.unlabelled = cmp.Or(s.archive.unlabelled, s.head.ServerID) // so that the open file keeps its name
	err = s.archive.refresh(ctx, s.index)
	if err != nil || s.file == nil || s.IsClosed() || s.archive.Files[s.index].version() == s.opened.version() {
		return false, err
	}
	at, fresh := s.Bookmark(), s.archive.Stream()
	if err = fresh.ResumeAfter(ctx, &at); err == nil {
		s.Close()
		*s = *fresh
		return true, nil
	}
	// A copy that is being written over the old one isn't as long yet.
	if fresh.Close(); MayBeUnwritten(err) {
		err = nil
	}
	return false, err
}

// isEnd tells the end of a file or of the archive from an error.
func isEnd(err error) bool { return errors.Is(err, io.EOF) }
