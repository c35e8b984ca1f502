package compare_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A scenario has one partition, and a log whose nth change is committed in second n, at offset 100n.
//
// The log's "a1" sets key a to 1, and its "a" is a tombstone. A record's "a1@3" says that it is of change 3, and was written just after that.
// From 100 on it is a repair's. With "~" in place of "@" it is as old, and doesn't say. A "_" is a record that compaction has taken, and a "|" is where retention has cut.
type scenario struct {
	log, topic string
	// verdicts has a letter for each change, in capitals if it is overwritten. strays has one for each record that is none.
	verdicts, strays   string
	isClaimed, isAhead bool
	writer             *compare.Writer
	skew               time.Duration // of the writer's clock
}

var (
	letters = map[compare.Class]string{
		compare.Present: "p", compare.Differs: "d", compare.Superseded: "s", compare.Expired: "x", compare.Missing: "m", compare.Uncertain: "?",
		compare.Repeated: "r", compare.Unexpected: "u", compare.Snapshot: "n", compare.Earlier: "e", compare.Later: "l",
	}
	start = time.Unix(1_700_000_000, 1000)
	clock = start.Add(1000 * time.Hour)
	table = &format.Table{Map: new(parser.TableMap)}
)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

// valueOf has the time of writing, which is never the same on both sides.
func valueOf(value string, change int, isPlaced bool, written time.Time) []byte {
	if value == "" {
		return nil
	} else if isPlaced {
		return fmt.Appendf(nil, `{"v":%q,"n":%d,"now":%d}`, value, change, written.UnixMilli())
	}
	return fmt.Appendf(nil, `{"v":%q,"meta":{"now":%d}}`, value, written.UnixMilli())
}

var readBack = format.ReadBack{SourceFields: []string{"n", "v"}, SourceOf: func(fields [][]byte, s *format.Source) {
	n, err := strconv.Atoi(string(fields[0]))
	if *s = (format.Source{IsSnapshot: string(fields[1]) == `"*"`}); err == nil {
		s.IsPlaced, s.File, s.Pos, s.Time = true, "bin.000001", int64(1000+100*n), second(n)
	}
}}

func asItIs() compare.Decoder { return func(r *kafka.Fetched) ([]byte, error) { return r.Value, nil } }

func keyOf(word string) []byte {
	if word[0] == '-' {
		return nil
	}
	return []byte(word[:1])
}

type partition struct {
	records    []kafka.Fetched
	first, end int64
}

func (*partition) ListTopics(context.Context, func(string) bool) ([]kafka.Topic, error) {
	return []kafka.Topic{{Name: "t", Partitions: 1}}, nil
}

func (p *partition) Extent(context.Context, kafka.Partition) (first, end int64, _ error) {
	return p.first, p.end, nil
}

func (*partition) Describe(context.Context, string) (*kafka.Topic, error) {
	return new(kafka.Topic), nil
}

func (p *partition) Read(_ context.Context, _ kafka.Partition, from, end int64, visit func(*kafka.Fetched) error) (bool, error) {
	at, _ := slices.BinarySearchFunc(p.records, from, func(r kafka.Fetched, offset int64) int { return int(r.Offset - offset) })
	for ; at < len(p.records) && p.records[at].Offset < end; at++ {
		if err := visit(&p.records[at]); err != nil {
			return false, map[bool]error{false: err}[errors.Is(err, io.EOF)]
		}
	}
	return false, nil
}

func (s *scenario) run(t *testing.T, memory int) (verdicts, strays string) {
	t.Helper()
	p, isGap, states := new(partition), false, map[byte]compare.State{}
	stateOf := func(value string) compare.State { return compare.State(crc32.ChecksumIEEE([]byte(value))) }
	for word := range strings.FieldsSeq(s.topic) {
		if p.end++; word == "|" {
			p.first = p.end
		} else if at := strings.IndexAny(word, "@~"); at > 0 {
			n, err := strconv.Atoi(word[at+1:])
			require.NoError(t, err)
			if n <= 0 {
				states[word[0]] = stateOf(word[1:at])
			}
			written := second(n).Add(5*time.Millisecond + s.skew)
			p.records = append(p.records, kafka.Fetched{
				IsTransactional: n >= 100, Offset: p.end - 1, Key: keyOf(word), Value: valueOf(word[1:at], n, word[at] == '@', written), Time: written, FollowsGap: isGap,
			})
		}
		isGap = word == "_"
	}
	topics, err := compare.ReadEnds(t.Context(), compare.Options{
		Cluster: p, ReadBack: readBack, Clock: clock, SpillDir: t.TempDir(), Memory: memory, NewDecoder: asItIs,
	}, nil)
	require.NoError(t, err)
	c := topics.Compare()
	defer c.Close()
	if c.Writer = s.writer; s.isAhead {
		c.Writer = &compare.Writer{HasBegun: true, MayBeAhead: true, IsAhead: true}
	}
	var at *compare.Cursor
	for i, word := range strings.Fields(s.log) {
		offset := int64(1000 + 100*(i+1))
		at = &compare.Cursor{Passed: new(parser.GTIDSet), Transaction: &txn.Header{
			Position: txn.Position{File: "bin.000001", Offset: offset - 10}, EndOffset: offset + 1, CommitMicros: second(i + 1).UnixMicro(),
		}}
		was := cmp.Or(states[word[0]], compare.Absent)
		states[word[0]] = stateOf(word[1:])
		require.NoError(t, c.Add(t.Context(), compare.Change{At: at, IsClaimed: s.isClaimed, Was: was, Is: states[word[0]], Record: &format.Record{
			Topic: "t", Key: keyOf(word), Value: valueOf(word[1:], i+1, strings.Contains(s.topic, "@"), clock), Transaction: at.Transaction,
			Origin: format.Origin{Table: table},
		}}))
	}
	var shown strings.Builder
	byOffset := make([]string, p.end)
	require.NoError(t, c.Finish(t.Context(), at, func(s *compare.Stray) { byOffset[s.Offset] = letters[s.Class] }, func(v *compare.Verdict) {
		shown.WriteString(map[bool]string{false: letters[v.Class], true: "P"}[v.IsOverwritten])
	}))
	return shown.String(), strings.Join(byOffset, "")
}

func TestEachClass(t *testing.T) {
	for name, s := range map[string]scenario{
		"whole":                            {log: "a1 b1 a2", topic: "z0@0 a1@1 b1@2 a2@3", verdicts: "ppp", strays: "e"},
		"behind":                           {log: "a1 b1 a2", topic: "a1@1", verdicts: "pmm"},
		"a hole":                           {log: "a1 b1 c1 b2", topic: "a1@1 b2@4", verdicts: "psmp"},
		"a hole before later records":      {log: "a1 b1 c1", topic: "a1@1 b7@9", verdicts: "psm", strays: "l"},
		"a hole before a snapshot":         {log: "a1 b1 c1 b2", topic: "a1@1 b*@3", verdicts: "psmm", strays: "n"},
		"healed":                           {log: "a1 b1 a2", topic: "a1@1 a2@3 b1@2", verdicts: "ppp"},
		"sent again":                       {log: "a1 a2", topic: "a1@1 a2@2 a1@1 a2@2", verdicts: "pp", strays: "rr"},
		"sent again in part":               {log: "a1 a2 b1", topic: "a1@1 a2@2 b1@3 a1@1", verdicts: "pPp", strays: "r"},
		"swapped":                          {log: "a1 a2", topic: "a2@2 a1@1", verdicts: "pP"},
		"changed":                          {log: "a1 b1", topic: "a1@1 b9@2", verdicts: "pd"},
		"cut by retention":                 {log: "a1 b1 c1 d1", topic: "| c1@3", verdicts: "xxpm"},
		"with no key":                      {log: "-1 -1 -2", topic: "-1@1 -2@3", verdicts: "pmp"},
		"flattened":                        {log: "a1 b1 a2", topic: "a2~0 a1~1 b1~2", verdicts: "ppm", strays: "e"},
		"flattened, with a hole":           {log: "a1 b1 c1 b2", topic: "a1~1 b2~4", isClaimed: true, verdicts: "psmp"},
		"flattened, and unexplained":       {log: "a1 b1 b2 b3", topic: "a1~1 b9~3", isClaimed: true, verdicts: "p??m", strays: "u"},
		"flattened, with a later record":   {log: "a1 b1 c1", topic: "a1~1 b9~7", isClaimed: true, isAhead: true, verdicts: "psm", strays: "l"},
		"a value that is yet to come":      {log: "a1 a2 a1", topic: "a1~9", verdicts: "pmm"},
		"a value that may have come again": {log: "a1 a2 a1", topic: "_ a1~9", verdicts: "p??"},
		"a value that is the last":         {log: "a1 a2 a1", topic: "_ a1~9", isClaimed: true, verdicts: "psp"},
		"a value that may be later":        {log: "a1 a2", topic: "a1~9", isAhead: true, verdicts: "p?"},
		"a repair that was cut off":        {log: "a1 a2 b1", topic: "b1~3 c9~7 a1~100", isClaimed: true, isAhead: true, verdicts: "pmp", strays: "l"},
		"a switch that was on before":      {log: "a1 a0 a1 a0", topic: "a1~-2 a0~-1 a1~1", verdicts: "???m"},
		"flattened, with no key":           {log: "-1 -1 a1 -2", topic: "-1~1 a1~3 -2~4", verdicts: "pmpp"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, memory := range []int{1 << 20, 1} { // which puts each hash on disk
				verdicts, strays := s.run(t, memory)
				assert.Equal(t, []string{s.verdicts, s.strays}, []string{verdicts, strays})
			}
		})
	}
}

func TestAKeyWithMoreChangesThanAreHeldAtOnce(t *testing.T) {
	const changes, from, to = 60_000, 10_000, 45_000
	for _, form := range []string{"@", "~"} {
		var log, topic []string
		for n := 1; n <= changes; n++ {
			if log = append(log, fmt.Sprint("a", n)); n <= from || n > to && n < changes {
				topic = append(topic, fmt.Sprint("a", n, form, n))
			}
		}
		verdicts, strays := (&scenario{log: strings.Join(log, " "), topic: strings.Join(topic, " ")}).run(t, 1<<20)
		assert.Empty(t, strays)
		assert.True(t, verdicts == strings.Repeat("p", from)+strings.Repeat("s", to-from)+strings.Repeat("p", changes-to-1)+"m") //nolint:testifylint // too long to print
	}
}

// Few keys and few values make records that come again and again. Whatever can't be told must be uncertain, and never wrong.
func TestWhatAWriterHadSentOfFlattenedRowsIsNeverMistaken(t *testing.T) {
	const rounds = 2000
	random, uncertain := rand.New(rand.NewPCG(3, 4)), 0
	for range rounds {
		var log, topic []string
		keys, values, changes := 1+random.IntN(4), 2+random.IntN(3), 1+random.IntN(30)
		sent := random.IntN(changes + 1)
		for n := -random.IntN(30); n <= changes; n++ {
			word := fmt.Sprintf("%c%d", 'a'+random.IntN(keys), random.IntN(values))
			if n > 0 {
				log = append(log, word)
			}
			if n <= sent {
				topic = append(topic, fmt.Sprint(word, "~", n))
			}
		}
		s := scenario{log: strings.Join(log, " "), topic: strings.Join(topic, " "), skew: -time.Duration(random.IntN(2)*random.IntN(900)) * time.Millisecond}
		verdicts, _ := s.run(t, 1<<20)
		require.Regexp(t, fmt.Sprintf("^[p?]{%d}[m?]*$", sent), verdicts, "%+v", s)
		if strings.Contains(verdicts, "?") {
			uncertain++
		}
	}
	assert.Less(t, uncertain, rounds/4)
}
