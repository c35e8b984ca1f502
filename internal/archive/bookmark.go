package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Bookmark is the place after an event. It knows its file by the format
// description and that event, which stay the same when the file grows, is
// closed or is compressed. Checkpoints store it.
type Bookmark struct {
	File         string `json:"file"`
	Offset       int64  `json:"offset"`
	FileSum      uint32 `json:"file_sum"`
	FormatOffset int64  `json:"format_offset"` // of the format description in force
	EventOffset  int64  `json:"event_offset"`
	EventSum     uint32 `json:"event_sum"`
	// NextFile is set if the event closed the file, which is then no longer needed.
	NextFile string `json:"next_file,omitempty"`
}

// MoveAfter is for an event of the same file, which doesn't close it.
func (b *Bookmark) MoveAfter(e *parser.Event) {
	b.Offset, b.EventOffset, b.EventSum, b.NextFile = e.End(), e.Offset, e.Fingerprint(), ""
}

const startOver = "To publish this archive from its start, choose another --name, or run `binlog2kafka reset`"

// Faults of a resume.
var (
	errBookmarkFile = &parser.Fault{
		Problem: "the checkpoint needs this file, and the archive doesn't have it",
		Remedy:  "Put it back. " + startOver,
	}
	ErrOtherFile = &parser.Fault{
		Problem: "this is not the file that the checkpoint was made in",
		Remedy:  "Give the archive that this pipeline has been reading. " + startOver,
	}
)

var errShorter = errors.New("it is shorter")

// Bookmark returns the place after the event that Next last returned.
func (s *Stream) Bookmark() Bookmark { return s.bookmark }

// ResumeAfter moves to a bookmark without reading what lies before it, and checks that the file is the same.
func (s *Stream) ResumeAfter(ctx context.Context, b *Bookmark) error {
	index := s.archive.Index(b.File)
	if next := s.archive.Index(b.NextFile); index < 0 && next >= 0 {
		s.closeFile()
		s.file, s.peeked, s.index, s.bytesBefore = nil, false, next-1, s.archive.offsets[max(next-1, 0)]
		s.bookmark, s.head = *b, Head{}
		return nil
	}
	if index < 0 {
		return &parser.Error{File: b.File, Offset: b.Offset, Err: errBookmarkFile}
	}
	if err := s.openAt(ctx, index); err != nil {
		return err
	}
	other := func(why string) error {
		return &parser.Error{File: b.File, Offset: b.Offset, Err: ErrOtherFile.With("%s", why)}
	}
	if s.peeked = false; s.bookmark.FileSum != b.FileSum {
		return other("it has the same name and another format description")
	}
	for _, offset := range []int64{b.FormatOffset, b.EventOffset} {
		err := s.readAt(offset)
		if isEnd(err) || MayBeUnwritten(err) {
			return &parser.Error{File: b.File, Offset: b.Offset, Err: fmt.Errorf("%w: %w", ErrOtherFile, errShorter)}
		} else if _, isFault := errors.AsType[*parser.Fault](err); isFault {
			return other("it has no whole event where the last committed one was")
		} else if err != nil {
			return err
		}
	}
	if s.Bookmark() != *b {
		return other("the last committed event is different")
	}
	return nil
}

func (s *Stream) readAt(offset int64) error {
	if offset == s.bookmark.EventOffset {
		return nil
	}
	if offset < s.file.Position() {
		return parser.ErrEventSize // it lies inside the last event read, or before it
	}
	if err := s.file.SkipTo(offset); err != nil {
		return parser.InFile(s.Name(), err)
	}
	_, err := s.Next()
	return err
}
