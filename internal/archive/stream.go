package archive

import (
	"context"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Stream reads the events of files in order. Begin with NextFile or ResumeAfter.
type Stream struct {
	files []File
	stdin io.Reader

	index       int // of the open file
	bytesBefore int64
	file        *openFile
	event       parser.Event
	peeked      bool // event has not been handed out yet
	bookmark    Bookmark
	ending      ending
}

// NewStream returns a stream that has opened nothing yet. Close it.
func NewStream(files []File, stdin io.Reader) *Stream {
	return &Stream{files: files, stdin: stdin, index: -1}
}

// Close closes the open file.
func (s *Stream) Close() {
	if s.file != nil {
		s.file.close()
	}
}

// Name returns the open file's name.
func (s *Stream) Name() string { return s.bookmark.File }

// Index returns the open file's place among the files.
func (s *Stream) Index() int { return s.index }

// DoneBytes returns how much of the files, as they lie on disk, has been read.
func (s *Stream) DoneBytes() int64 {
	if s.file == nil {
		return s.bytesBefore
	}
	return s.bytesBefore + s.file.diskOffset()
}

// Next returns the open file's next event, which is valid until the next call, or [io.EOF].
func (s *Stream) Next() (_ *parser.Event, err error) {
	switch {
	case s.peeked:
		s.peeked = false
		return &s.event, nil
	case s.file == nil:
		return nil, io.EOF
	}
	if s.event, err = s.file.Next(); err != nil {
		return nil, parser.InFile(s.Name(), err)
	}
	if s.event.Type == parser.EventFormatDescription {
		s.bookmark.FormatOffset = s.event.Offset
	}
	if err := s.ending.note(&s.event, s.Name()); err != nil {
		return nil, parser.InFile(s.Name(), err)
	}
	return &s.event, nil
}

// NextFile opens the next file once Next has reached the end of one, and says
// how the two join. After the last it returns [io.EOF].
func (s *Stream) NextFile(ctx context.Context) (Junction, error) {
	if s.index+1 == len(s.files) {
		return Junction{}, io.EOF
	}
	from, ending := s.Name(), s.ending
	if err := s.openAt(ctx, s.index+1); err != nil {
		return Junction{}, err
	}
	if from == "" {
		return Junction{}, nil
	}
	return join(from, ending, s.Name(), &s.event), nil
}

// openAt opens a file, and peeks at its format description.
func (s *Stream) openAt(ctx context.Context, index int) (err error) {
	s.Close()
	if index == s.index+1 && index > 0 {
		s.bytesBefore += s.files[s.index].Size
	} else {
		s.bytesBefore = TotalSize(s.files[:index])
	}
	s.index, s.peeked, s.bookmark = index, false, Bookmark{File: s.files[index].Name}
	if s.file, err = open(ctx, s.files[index], s.stdin); err != nil {
		return err
	}
	if _, err := s.Next(); err != nil {
		return err
	}
	s.peeked, s.bookmark.FileSum = true, s.event.Fingerprint()
	return nil
}

// isEnd tells the end of a file or of the archive from an error.
func isEnd(err error) bool { return errors.Is(err, io.EOF) }
