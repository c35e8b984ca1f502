package archive

import (
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// LargestEvent is the most that a server writes in one event.
	LargestEvent = 1 << 30
	// memoryPerByte is about what a byte of an event comes to take on its way through.
	memoryPerByte = 6
)

// maxEventSize turns what would have the process killed for its memory into an error that names the event.
var maxEventSize = sync.OnceValue(func() int {
	limit := uint64(LargestEvent * memoryPerByte)
	if container, err := memlimit.FromCgroup(); err == nil && container > 0 {
		limit = min(limit, container)
	}
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		limit = min(limit, data.Cur)
	}
	return int(limit / memoryPerByte)
})
