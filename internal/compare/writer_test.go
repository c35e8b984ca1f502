package compare_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
)

// A history is what has really happened to a partition. Changes from 1 to end are in the log, and the writer may have got further.
type history struct {
	words    map[int]string
	end      int
	kept     []int // the changes that have a record, in the partition's order
	expired  int   // the last before what retention has left, if it has cut
	hasHole  bool
	scenario scenario
}

func randomHistory(random *rand.Rand, form string) *history {
	h := &history{words: map[int]string{}, end: 1 + random.IntN(30), expired: -1000}
	keys, values, first, last := 1+random.IntN(6), 2+random.IntN(2)*random.IntN(50), -random.IntN(10), h.end+random.IntN(2)*random.IntN(10)
	from, to := 0, 0
	if h.hasHole = random.IntN(3) > 0; h.hasHole {
		from = 1 + random.IntN(h.end)
		to = from + 1 + random.IntN(last-from+1)
	}
	var log, topic []string
	var sent []int
	for n := first; n <= last; n++ {
		if h.words[n] = fmt.Sprintf("%c%d", 'a'+random.IntN(keys), random.IntN(values)); n > 0 && n <= h.end {
			log = append(log, h.words[n])
		}
		if n < from || n >= to {
			sent = append(sent, n)
		}
	}
	compacted, cut := random.IntN(3)/2*random.IntN(len(sent)), random.IntN(4)/3*random.IntN(len(sent))
	for i, n := range sent {
		switch isOfKey := func(later int) bool { return h.words[later][0] == h.words[n][0] }; {
		case i < cut:
			topic = append(topic, "|")
		case i < compacted && slices.ContainsFunc(sent[i+1:compacted], isOfKey):
			topic = append(topic, "_")
		default:
			topic, h.kept = append(topic, fmt.Sprint(h.words[n], form, n)), append(h.kept, n)
		}
	}
	if cut > 0 {
		h.expired = h.kept[0] - 1
	}
	h.scenario = scenario{
		log: strings.Join(log, " "), topic: strings.Join(topic, " "), isClaimed: true,
		writer: &compare.Writer{HasBegun: true, MayBeAhead: last > h.end || random.IntN(2) == 0, IsAhead: last > h.end},
	}
	return h
}

// newest returns the change of the last record with another's key, or one before all.
func (h *history) newest(n int) int {
	for _, kept := range slices.Backward(h.kept) {
		if h.words[kept][0] == h.words[n][0] {
			return kept
		}
	}
	return -1000
}

func (h *history) isLastOfKey(n int) bool {
	for later := n + 1; later <= h.end; later++ {
		if h.words[later][0] == h.words[n][0] {
			return false
		}
	}
	return true
}

func TestAHoleIsNeverMissedOrInvented(t *testing.T) {
	const rounds = 10_000
	for _, form := range []string{"@", "~"} {
		random, holes, uncertain := rand.New(rand.NewPCG(5, 6)), 0, 0
		for range rounds {
			h := randomHistory(random, form)
			verdicts, strays := h.scenario.run(t, 1<<20)
			about := fmt.Sprintf("%+v, %+v: %s, %s", h.scenario, *h.scenario.writer, verdicts, strays)
			switch {
			case h.hasHole:
			case form == "~" && h.scenario.writer.IsAhead && strings.ContainsAny(h.scenario.topic, "|_"): // all that is left of a key may be later
				require.NotRegexp(t, "[mdPu]", verdicts+strays, "a false alarm in %s", about)
			default:
				require.NotRegexp(t, "[m?dPu]", verdicts+strays, "a false alarm in %s", about)
			}
			for n := 1; n <= h.end; n++ {
				newest := h.newest(n)
				require.False(t, verdicts[n-1] == 'm' && newest >= n, "to send change %d would take its key back in %s", n, about)
				if h.isLastOfKey(n) && newest < n && n > h.expired && h.words[newest] != h.words[n] {
					require.Contains(t, "m?P", verdicts[n-1:n], "change %d is lost in %s", n, about)
					if holes++; verdicts[n-1] == '?' {
						uncertain++
					}
				}
			}
		}
		assert.Greater(t, holes, rounds/4)
		assert.LessOrEqual(t, uncertain, map[string]int{"@": holes / 100, "~": holes / 4}[form])
	}
}

// The first tombstone is one that a repair has sent, of a change before the log.
func TestATombstoneSaysNothingOfTheWritersClock(t *testing.T) {
	s := scenario{log: "b1 c1 b2 b3 a", topic: "b1~1 a~2 c1~2 b2~3 b3~4", isClaimed: true, writer: &compare.Writer{HasBegun: true}}
	s.run(t, 1<<20)
	assert.Zero(t, s.writer.Skew)
}

func TestOnlyManyRecordsShowTheWritersClock(t *testing.T) {
	var log, topic []string
	for n := 1; n <= 40; n++ {
		log, topic = append(log, fmt.Sprint("b", n)), append(topic, fmt.Sprint("b", n, "~", n))
	}
	for _, behind := range []time.Duration{0, 3 * time.Second} {
		s := scenario{log: strings.Join(log, " ") + " a1", topic: "b1~1 a1~2 " + strings.Join(topic[1:], " "), writer: &compare.Writer{HasBegun: true}, skew: -behind}
		s.run(t, 1<<20)
		assert.InDelta(t, behind.Seconds(), s.writer.Skew.Seconds(), 0.01)
	}
}
