// Package conformance holds messages against what the server that wrote a
// recorded case said itself, through SELECT and SHOW BINLOG EVENTS.
// testdata/README.md describes the cases.
package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// A Head is the fields by which SHOW BINLOG EVENTS knows a transaction.
type Head struct {
	File      string  `json:"file"`
	Offset    int64   `json:"offset"`
	EndOffset int64   `json:"end_offset"`
	GTID      *string `json:"gtid"`
	ServerID  uint32  `json:"server_id"`
	XID       *uint64 `json:"xid"`
}

// A Message is one value of the transaction format, or all the parts of one transaction.
type Message struct {
	Head
	CommitTime string   `json:"commit_time"`
	Part       int      `json:"part"`
	Last       bool     `json:"last"`
	Changes    []Change `json:"changes"`
}

// A Change is one of a message's changes.
type Change struct {
	Op         string          `json:"op"`
	DB         string          `json:"db"`
	Table      string          `json:"table"`
	Key        []string        `json:"key"`
	Before     Row             `json:"before"`
	After      Row             `json:"after"`
	SQL        string          `json:"sql"`
	SQLBase64  string          `json:"sql_base64"`
	Context    json.RawMessage `json:"context"`
	ErrorCode  int             `json:"error_code"`
	LoadedFile json.RawMessage `json:"loaded_file"`
}

func (c *Change) isText() bool { return c.Op == "ddl" || c.Op == "statement" }

// Transactions parses lines of messages, and joins the parts of each transaction.
func Transactions(t testing.TB, lines []byte) (whole []Message) {
	t.Helper()
	open := false
	for line := range bytes.Lines(lines) {
		var m Message
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(&m), "%.300s", line)
		require.NotEmpty(t, m.Changes)
		if open {
			last := &whole[len(whole)-1]
			require.Equal(t, []any{last.Head, last.CommitTime, last.Part + 1}, []any{m.Head, m.CommitTime, m.Part})
			last.Changes, last.Part = append(last.Changes, m.Changes...), m.Part
		} else {
			require.Zero(t, m.Part)
			whole = append(whole, m)
		}
		open = !m.Last
	}
	require.False(t, open, "the output ends inside a transaction")
	return whole
}

// A place is a file and an offset, which the recorder writes as an array.
type place struct {
	file   string
	offset int64
}

func (p *place) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]any{&p.file, &p.offset})
}

func (p place) before(other place) bool {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.offset, other.offset)) < 0
}

func (h *Head) place() place { return place{h.File, h.Offset} }

// Truth is a case's expected.json.
type Truth struct {
	PartialImages bool    `json:"partial_images"`
	Microseconds  bool    `json:"microseconds"`
	Groups        []Group `json:"groups"`
	Steps         []step  `json:"steps"`
}

// A Group is an event group that the server listed. It has no outline where its own events don't settle what is published.
type Group struct {
	Head
	Outline []struct {
		Op        string  `json:"op"`
		Table     string  `json:"table"`
		DB        *string `json:"db"`
		SQL       *string `json:"sql"`
		SQLBase64 string  `json:"sql_base64"`
		Context   bool    `json:"context"`
	} `json:"outline"`
}

type step struct {
	Start   place      `json:"start"`
	End     place      `json:"end"`
	Clock   [2]string  `json:"clock"`
	Expect  string     `json:"expect"`
	SQL     string     `json:"sql"`
	Text    string     `json:"text"`
	Removed []tableRow `json:"removed"`
	Added   []tableRow `json:"added"`
}

// Load reads what the server said of a case.
func Load(t testing.TB, name string) (truth Truth) {
	t.Helper()
	require.NoError(t, json.Unmarshal(binlogtest.Read(t, binlogtest.CasePath(name, "expected.json")), &truth))
	return truth
}

// Check fails the test unless the lines are exactly the messages of a case.
func Check(t testing.TB, name string, lines []byte) {
	t.Helper()
	truth, left := Load(t, name), Transactions(t, lines)
	for i, m := range left {
		require.True(t, i == 0 || left[i-1].place().before(m.place()), "%v is out of order", m.place())
		at := slices.IndexFunc(truth.Groups, func(g Group) bool { return g.place() == m.place() })
		require.GreaterOrEqual(t, at, 0, "no event group starts at %v", m.place())
		require.Equal(t, truth.Groups[at].Head, m.Head)
	}
	for _, s := range truth.Steps {
		n := 0
		for n < len(left) && left[n].place().before(s.End) {
			n++
		}
		truth.checkStep(t, &s, left[:n])
		left = left[n:]
	}
	require.Empty(t, left, "transactions after the last step")
}

func (truth *Truth) checkStep(t testing.TB, s *step, messages []Message) {
	t.Helper()
	pattern := `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`
	if truth.Microseconds {
		pattern = strings.Replace(pattern, "Z", `\.\d{6}Z`, 1)
	}
	var rows []Change
	var kinds []string
	hasText := s.Text == ""
	for _, m := range messages {
		require.Regexp(t, pattern, m.CommitTime, s.SQL)
		at := strings.TrimSuffix(m.CommitTime, "Z")
		require.True(t, s.Clock[0][:len(at)] <= at && at <= s.Clock[1], "%s: commit_time %s, want within %v", s.SQL, at, s.Clock)
		for _, c := range m.Changes {
			if hasText = hasText || strings.Contains(c.SQL, s.Text); c.isText() {
				kinds = append(kinds, c.Op)
			} else {
				rows = append(rows, c)
			}
		}
	}
	require.True(t, hasText, "%s: no sql holds %q", s.SQL, s.Text)
	want := strings.Split(s.Expect, "+")
	if slices.Contains(want, "rows") {
		require.NoError(t, matchRows(s, rows, truth.PartialImages), s.SQL)
	} else {
		require.Empty(t, rows, s.SQL)
	}
	slices.Sort(kinds)
	require.ElementsMatch(t, slices.DeleteFunc(want, func(kind string) bool { return kind == "rows" }), slices.Compact(kinds), s.SQL)
	for _, g := range truth.Groups {
		if g.Outline != nil && !g.place().before(s.Start) && g.place().before(s.End) {
			var changes []Change
			if i := slices.IndexFunc(messages, func(m Message) bool { return m.place() == g.place() }); i >= 0 {
				changes = messages[i].Changes
			}
			g.checkOutline(t, s, changes)
		}
	}
}

// checkOutline checks that the statements, and the runs of row changes, come in the log's order.
func (g *Group) checkOutline(t testing.TB, s *step, changes []Change) {
	t.Helper()
	runs := slices.CompactFunc(slices.Clone(changes), func(a, b Change) bool {
		return !a.isText() && a.Op == b.Op && a.DB == b.DB && a.Table == b.Table
	})
	require.Len(t, runs, len(g.Outline), s.SQL)
	for i, want := range g.Outline {
		got := runs[i]
		if want.Op != "" {
			require.Equal(t, want.Op+" "+want.Table, got.Op+" "+got.DB+"."+got.Table, s.SQL)
			continue
		}
		if strings.HasSuffix(s.Text, "<withheld>") {
			want.SQL, want.SQLBase64 = &s.Text, ""
		}
		require.Equal(t, *cmp.Or(want.DB, &got.DB), got.DB, s.SQL)
		require.Equal(t, *cmp.Or(want.SQL, &got.SQL), got.SQL)
		require.Equal(t, want.SQLBase64, got.SQLBase64, s.SQL)
		require.Equal(t, want.Context, got.Context != nil, s.SQL)
	}
}
