package txn

import (
	"errors"
	"fmt"
	"os"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// ErrSpillLimit says that [Options.MaxSpill] is too small for a transaction.
var ErrSpillLimit = errors.New("a transaction is too large for spill.max_size: raise it")

// A store is the room that an assembler's journals share.
type store struct {
	memory   int
	dir      string
	maxSpill int64
	spilled  int64
}

// A spillFile is made at its first write.
type spillFile struct {
	file *os.File
	size int64
}

func (s *store) write(to *spillFile, data []byte) (err error) {
	if s.maxSpill > 0 && s.spilled+int64(len(data)) > s.maxSpill {
		return fmt.Errorf("%w from %d bytes", ErrSpillLimit, s.maxSpill)
	}
	if to.file == nil {
		to.file, err = spill.Create(s.dir)
	}
	if err == nil {
		_, err = to.file.WriteAt(data, to.size)
	}
	if err != nil {
		return fmt.Errorf("spilling a large transaction: %w. Set spill.dir to a writable folder with room for it", err)
	}
	to.size += int64(len(data))
	s.spilled += int64(len(data))
	return nil
}

func (s *store) truncate(f *spillFile, size int64) error {
	if size >= f.size {
		return nil
	}
	s.spilled -= f.size - size
	f.size = size
	return f.file.Truncate(size)
}

func (s *store) release(f *spillFile) {
	if f.file != nil {
		s.spilled -= f.size
		_ = f.file.Close() // nothing in it is wanted
		*f = spillFile{}
	}
}
