// Package memory says what a large row may cost, so that one too many is an error that names it, and not a process that is killed.
package memory

import (
	"math"
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// LargestEvent is the most that a server writes in one event.
const LargestEvent = 1 << 30

// own is what the program takes with no large row.
const own = 100 << 20

// A Limit is the most bytes that the process may have.
type Limit int64

// OfProcess returns the lesser of the container's limit and `ulimit -d`.
var OfProcess = sync.OnceValue(func() Limit {
	limit := uint64(math.MaxInt64)
	if container, err := memlimit.FromCgroup(); err == nil && container > 0 {
		limit = min(limit, container)
	}
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		limit = min(limit, data.Cur)
	}
	return Limit(limit)
})

// Event returns the size of the largest event that is read at all.
func (l Limit) Event() int { return int(min(l/6, LargestEvent)) }

// DumpRow returns the size of the longest row of a dump, which is held as it is read, as it is converted and as it is written.
func (l Limit) DumpRow() int { return int(min(max(l-own, l/4)/10, LargestEvent)) }

// A Row is the sizes that a change has on its way.
type Row struct {
	Stored  int // in the log, inflated
	Scratch int // of its largest value while that is converted
	Text    int // in its record, at most
	// Copies is how often that text is held besides: to cut a transaction into parts, or to compress it.
	Copies int
}

// Need returns the memory that the process must have for it. The log's bytes are held as they are read, and again for an encoder.
func (r Row) Need() Limit {
	return own + 2*Limit(r.Stored) + Limit(r.Scratch) + Limit(r.Text)*Limit(1+r.Copies)
}
