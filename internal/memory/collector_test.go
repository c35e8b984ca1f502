package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheCollectorLeavesASmallerShareAboveALargerHeap(t *testing.T) {
	becomes := func(percent uint64) {
		assert.Eventually(t, func() bool {
			runtime.GC()
			setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(setting)
			return setting[0].Value.Uint64() == percent
		}, time.Minute, time.Millisecond)
	}
	PaceCollector()
	large := make([]byte, 100<<20)
	becomes(leastPercent)
	runtime.KeepAlive(large)
	becomes(mostPercent)
}
