// Package memory says what a large row may cost, so that one too many is an error that names it, and not a process that is killed.
package memory

import (
	"cmp"
	"math"
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// LargestEvent is the most that a server writes in one event.
const LargestEvent = 1 << 30

// With no large row the program maps so much, and less of it is resident. `ulimit -d` counts the first, and a container the second.
const mapped, resident = 100 << 20, 40 << 20

// A Limit is the most bytes that the process may have, and how many of those are left for a large row. The zero value is none.
type Limit struct{ Total, Room int64 }

// OfProcess returns the tighter of the container's limit and `ulimit -d`.
var OfProcess = sync.OnceValue(func() Limit {
	container, _ := memlimit.FromCgroup() // outside one there is none
	var data syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_DATA, &data) // likewise
	return Of(container, data.Cur)
})

// Of takes zero for a limit that is not set.
func Of(container, data uint64) Limit {
	bytes := func(limit uint64) int64 { return int64(min(cmp.Or(limit, math.MaxInt64), math.MaxInt64)) }
	total := min(bytes(container), bytes(data))
	return Limit{total, max(min(bytes(container)-resident, bytes(data)-mapped), total/4)}
}

// Event returns the size of the largest event that is read at all.
func (l Limit) Event() int { return int(min(l.Total/6, LargestEvent)) }

// DumpRow returns the size of the longest row of a dump, which is held as it is read, as it is converted and as it is written.
func (l Limit) DumpRow() int { return int(min(l.Room/10, LargestEvent)) }

// A Row is the sizes that a change has on its way.
type Row struct {
	Stored  int // in the log, inflated
	Scratch int // of its largest value while that is converted
	Text    int // in its record, at most
	// Copies is how often that text is held besides: to cut a transaction into parts, or to compress it.
	Copies int
}

// Need returns the room that it takes. The log's bytes are held as they are read, and again for an encoder.
func (r Row) Need() int64 {
	return 2*int64(r.Stored) + int64(r.Scratch) + int64(r.Text)*int64(1+r.Copies)
}
