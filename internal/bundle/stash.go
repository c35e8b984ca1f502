package bundle

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// A stash keeps the files that the reader of a compressed tar file passes on its way, and will want next if it goes by their names.
// Tar takes files in the order that their folder happens to have, and going back means inflating from the start.
type stash struct {
	dir  string
	room int64

	all   *contents
	until int // the rank of the first file that there is no room for
	from  int
	file  *os.File
	size  int64
	kept  map[*member]int64 // at their offsets
	// isFailed is true once the disk has refused. All can still be read from the tar file.
	isFailed bool
}

// read returns nil for a file that is not kept.
func (s *stash) read(m *member, from int64) io.Reader {
	if at, isKept := s.kept[m]; isKept {
		return io.NewSectionReader(s.file, at+from, m.Size-from)
	}
	return nil
}

// plan makes room for a file's successors, unless an earlier file has done so.
func (s *stash) plan(all *contents, m *member) {
	if s.all == all && m.rank >= s.from && m.rank < s.until {
		return
	}
	s.close()
	s.all, s.from, s.until, s.kept = all, m.rank, m.rank+1, map[*member]int64{}
	for left := s.room; s.until < len(all.ranked) && all.ranked[s.until].Size <= left; s.until++ {
		left -= all.ranked[s.until].Size
	}
}

// fill keeps what lies between a cursor and a file.
func (s *stash) fill(c *cursor, all *contents, wanted *member) error {
	if s.room == 0 || !c.isCompressed {
		return nil
	}
	s.plan(all, wanted)
	next, _ := slices.BinarySearchFunc(all.members, c.offset, func(m *member, offset int64) int { return cmp.Compare(m.offset, offset) })
	for _, m := range all.members[next:] {
		if _, isKept := s.kept[m]; m.offset >= wanted.offset || s.isFailed {
			break
		} else if isKept || m.Err != nil || m.rank < wanted.rank || m.rank >= s.until {
			continue
		}
		content, err := c.read(m, 0)
		if err != nil {
			return err
		}
		at := s.size
		if _, err := io.Copy(s, content); err != nil && !s.isFailed {
			return c.blame(err)
		} else if s.size == at+m.Size {
			s.kept[m] = at
		}
	}
	return nil
}

func (s *stash) Write(p []byte) (n int, err error) {
	if s.file == nil {
		s.file, err = spill.Create(s.dir)
	}
	if err == nil {
		n, err = s.file.WriteAt(p, s.size)
	}
	s.size, s.isFailed = s.size+int64(n), err != nil
	return n, err
}

func (s *stash) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	s.file, s.size, s.kept = nil, 0, nil
}
