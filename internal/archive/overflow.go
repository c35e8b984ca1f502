package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// An overflow holds a compressed transaction that is too large for memory, in a file that is made when one comes, and has no name.
type overflow struct {
	dir  string
	file *os.File
}

func (o *overflow) WriteAt(p []byte, offset int64) (n int, err error) {
	if o.file == nil {
		o.file, err = spill.Create(o.dir)
	}
	if err == nil {
		n, err = o.file.WriteAt(p, offset)
	}
	if errors.Is(err, fs.ErrNotExist) { // a missing folder must not read as a missing binlog
		err = errors.New(err.Error())
	}
	if err != nil {
		err = fmt.Errorf("spilling a large compressed transaction: %w. Set spill.dir to a writable folder with room for it", err)
	}
	return n, err
}

func (o *overflow) ReadAt(p []byte, offset int64) (int, error) { return o.file.ReadAt(p, offset) }

func (o *overflow) close() {
	if o.file != nil {
		_ = o.file.Close() // nothing in it is wanted
	}
}
