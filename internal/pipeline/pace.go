package pipeline

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// paceSlack is how far a pacer runs ahead before it waits, so that records still go in batches.
const paceSlack = 50 * time.Millisecond

// A pacer has the limiters for records and for bytes, or nil for no limit.
type pacer [2]*rate.Limiter

func newPacer(limit config.RateLimit) (p pacer) {
	for i, perSecond := range [...]int{limit.Records, int(limit.Bytes)} {
		if perSecond > 0 {
			p[i] = rate.NewLimiter(rate.Limit(perSecond), max(1, perSecond/int(time.Second/paceSlack)))
		}
	}
	return p
}

// delay returns how long a record must wait.
func (p *pacer) delay(r *format.Record) (longest time.Duration) {
	for i, cost := range [...]int{1, len(r.Key) + len(r.Value)} {
		for ; p[i] != nil && cost > 0; cost -= p[i].Burst() {
			if wait := p[i].ReserveN(time.Now(), min(cost, p[i].Burst())).Delay(); wait > paceSlack {
				longest = max(longest, wait)
			}
		}
	}
	return longest
}
