package compare

import (
	"math/bits"
	"time"
)

// A skewSurvey finds by how much a writer's clock is behind the server's. A few records that seem early say nothing,
// since one that a repair has sent can equal a later change of its key.
type skewSurvey struct {
	records int64
	// These are by the number of bits in how early a record seems.
	counts [64]int64
	most   [64]time.Duration
}

// enoughForSkew is how many records must show the clocks for those to be trusted.
const enoughForSkew = 16

func (s *skewSurvey) add(early time.Duration) {
	size := bits.Len64(uint64(max(early, 0)))
	s.records, s.counts[size], s.most[size] = s.records+1, s.counts[size]+1, max(s.most[size], early)
}

// skew returns what a sixteenth of the records show, or more of them.
func (s *skewSurvey) skew() time.Duration {
	for size, count := len(s.counts)-1, int64(0); size > 0; size-- {
		if count += s.counts[size]; count > s.records/enoughForSkew {
			return s.most[size]
		}
	}
	return 0
}
