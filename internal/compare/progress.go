package compare

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// mostSteps bounds the memory. With more changes than that, a step stands for several.
const mostSteps = 1 << 14

// A progress says how far a writer had got at each time, by the records that can be of only one change.
// That places those which could be of several, as when a row is switched on and off.
type progress struct {
	width int64
	// reached has, for each step of the log, when a record of it or of a later one was first written.
	reached []int64
}

func newProgress(changes int64) progress {
	width := changes/mostSteps + 1
	return progress{width, slices.Repeat([]int64{math.MaxInt64}, int(changes/width+1))}
}

// isNews reports whether a record would change it.
func (p *progress) isNews(order, written int64) bool { return written < p.reached[order/p.width] }

func (p *progress) note(order, written int64) { p.reached[order/p.width] = written }

// finish comes after the last note.
func (p *progress) finish() {
	for i := len(p.reached) - 2; i >= 0; i-- {
		p.reached[i] = min(p.reached[i], p.reached[i+1])
	}
}

// before returns the order of a change that was sent before some time, or a negative one.
func (p *progress) before(written int64) int64 {
	steps, _ := slices.BinarySearch(p.reached, written)
	return int64(steps-1) * p.width
}

func (m *matcher) noteProgress(own *change, r *record) {
	isDated := r.written >= own.micros-own.micros%1000 && !m.streams[r.stream].topic.isTimeless
	if p := &m.found.progress; isDated && own.place == 0 && !own.is(ofXA) && p.isNews(own.order, r.written) && len(m.own) <= mostSearched && !m.canRecur(own) {
		p.note(own.order, r.written)
	}
}

// findByProgress returns the first change that a record can be among those that its writer had yet to send, or -1.
func (m *matcher) findByProgress(r *record, slack time.Duration) int {
	switch s := m.streams[r.stream]; {
	case m.Writer == nil || r.place != 0 || r.is(keyless) || s.topic.isTimeless:
		return -1
	case m.taken == 0 && !s.expiredBefore.IsZero():
		return m.findLatest(r, slack)
	case m.known == nil:
		return -1
	}
	sent := m.known.progress.before(r.written)
	first, _ := slices.BinarySearchFunc(m.own, sent, func(own change, order int64) int { return cmp.Compare(own.order, order) })
	for i := first; i > m.next && i < len(m.own) && m.own[i].micros-slack.Microseconds() <= r.written; i++ {
		if m.own[i].content == r.content {
			return i
		}
	}
	return -1
}

// findLatest is for a key's oldest record where retention has cut, so that none of its changes need be the next.
func (m *matcher) findLatest(r *record, slack time.Duration) int {
	for i := range slices.Backward(m.own) {
		if own := &m.own[i]; own.content == r.content && own.is(claimed) && own.micros-slack.Microseconds() <= r.written {
			return i
		}
	}
	return -1
}
