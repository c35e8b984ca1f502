package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by so many bytes between two collections, but by at least and at most so many percent.
const headroom, leastPercent, mostPercent = 14 << 20, 20, 100

// PaceCollector has the garbage collector leave about the same room above any heap, from now on. GOGC would give a heap of many tables
// too much, and GOMEMLIMIT would have it collect all the time once a large row is past the limit.
func PaceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { PaceCollector() }, struct{}{}) // after the next collection
}

func percentFor(live uint64) int {
	return int(min(max(100*headroom/(live+1), leastPercent), mostPercent))
}
