//go:build e2e

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var (
	seed       = flag.Uint64("seed", 1, "of the random workloads and faults")
	rowChanges = flag.Int64("row-changes", 40_000, "how many the random workloads publish at least, on all servers together")
	setups     = flag.Int("setups", 1, "how many sets of binlog settings each server runs under")
)

// rebuilt is a consumer's tables: each row's published values, by table, id and column.
type rebuilt map[string]map[string]map[string]string

var ddlComment = regexp.MustCompile(`/\* ddl\d+ \*/`)

// apply is strict: a row that is lost, repeated or out of order shows at the next change to it.
func (tables rebuilt) apply(t *testing.T, c *conformance.Change, effects map[string]func(rebuilt)) (rows int64) {
	if c.Op == "ddl" {
		if comment := ddlComment.FindString(c.SQL); comment != "" {
			effects[comment](tables)
		}
		return 0
	}
	if tables[c.Table] == nil {
		tables[c.Table] = map[string]map[string]string{}
	}
	table, row := tables[c.Table], map[string]string{}
	if id := c.Before.Get("id"); c.Op != "insert" && c.Op != "read" {
		if row = table[id]; row == nil {
			require.Failf(t, "no such row", "%s of %s: %s", c.Op, c.Table, c.Before)
		}
		for _, field := range c.Before {
			if have := cmp.Or(row[field.Name], "null"); have != string(field.Value) {
				require.Failf(t, "another row", "%s of %s, id %s: %s was published as %s, and is now said to have been %s", c.Op, c.Table, id, field.Name, have, field.Value)
			}
		}
		delete(table, id)
	}
	for _, field := range c.After {
		row[field.Name] = string(field.Value)
	}
	if c.Op != "delete" {
		if table[row["id"]] != nil {
			require.Failf(t, "the row is there already", "%s of %s: %s", c.Op, c.Table, c.After)
		}
		table[row["id"]] = row
	}
	return 1
}

func (tables rebuilt) requireAllAsSelected(t *testing.T, server *testserver.MySQL, w *workload) {
	t.Helper()
	require.ElementsMatch(t, slices.Concat(server.Select("SHOW TABLES FROM d")...), slices.Collect(maps.Keys(w.tables)))
	for name, columns := range w.tables {
		tables.requireAsSelected(t, server, name, columns)
	}
}

func (tables rebuilt) requireAsSelected(t *testing.T, server *testserver.MySQL, name string, columns []randomColumn) {
	t.Helper()
	query := "SELECT id"
	for _, c := range columns {
		query += fmt.Sprintf(", "+c.selected, c.name)
	}
	selected := server.Select(query + " FROM d." + name)
	require.Equal(t, len(selected), len(tables[name]), "rows of %s", name) //nolint:testifylint // Len would print them all
	for _, want := range selected {
		row := maps.Clone(tables[name][want[0]])
		require.NotNil(t, row, "%s lacks row %s", name, want[0])
		for i, c := range columns {
			published, got, want := cmp.Or(row[c.name], "null"), "NULL", want[1+i]
			if delete(row, c.name); published != "null" {
				got = c.asServer(published)
			}
			if got != want && (c.settle == nil || c.settle(got) != c.settle(want)) {
				require.Equal(t, want, got, "%s.%s %.80s, published as %s", name, c.name, c.declared, published)
			}
		}
		require.Len(t, row, 1, "only the id is left")
	}
}

// binlogSettings goes through the row images in turn. A server passes over the options that it doesn't have.
func binlogSettings(r *rand.Rand, turn int) []string {
	image := []string{"FULL", "MINIMAL", "NOBLOB"}[turn%3]
	onOrOff := func() string { return pick(r, "ON", "OFF") }
	options := []string{
		"--binlog-row-image=" + image, "--binlog-checksum=" + pick(r, "CRC32", "NONE"), "--max-binlog-size=1M",
		"--binlog-row-event-max-size=" + pick(r, "256", "8192", "1048576"), "--loose-binlog-row-metadata=" + pick(r, "MINIMAL", "FULL"),
		"--loose-gtid-mode=" + onOrOff(), "--loose-enforce-gtid-consistency=ON", "--loose-binlog-rows-query-log-events=" + onOrOff(),
		"--loose-binlog-transaction-compression=" + onOrOff(), "--loose-log-bin-compress=" + onOrOff(),
	}
	if image == "FULL" { // else a consumer would have to patch documents itself
		options = append(options, "--loose-binlog-row-value-options=PARTIAL_JSON")
	}
	return options
}

func TestRandomWorkloadsRebuildWhatSelectShows(t *testing.T) {
	t.Parallel()
	var total atomic.Int64
	t.Cleanup(func() { t.Logf("%d row changes in all", total.Load()) })
	versions := testserver.Versions()
	for turn := range *setups * len(versions) {
		version, random := versions[turn%len(versions)], rand.New(rand.NewPCG(*seed, uint64(turn)))
		options := binlogSettings(random, turn)
		t.Run(fmt.Sprint(version, "/", turn), func(t *testing.T) {
			t.Parallel()
			t.Log(strings.Join(options, " "))
			total.Add(rebuild(t, testserver.StartMySQL(t, version, options...), random, *rowChanges/int64(*setups*len(versions))))
		})
	}
}

// begin creates the first tables.
func (w *workload) begin(t *testing.T, server *testserver.MySQL, random *rand.Rand) {
	t.Helper()
	server.Run("CREATE DATABASE d CHARACTER SET utf8mb4; SET time_zone = '+00:00'")
	w.pool, w.tables, w.effects, w.ran = server.Pool(), map[string][]randomColumn{}, map[string]func(rebuilt){}, map[string]int{}
	s := w.connect(t.Context(), random)
	require.NoError(t, s.err)
	for range 6 {
		s.create(t.Context())
	}
	require.Len(t, w.tables, 6)
}

// rebuild writes, publishes and compares in rounds, so that each run but the first resumes.
func rebuild(t *testing.T, server *testserver.MySQL, random *rand.Rand, goal int64) (rows int64) {
	const rowsPerRound = 20_000
	w := new(workload)
	w.begin(t, server, random)
	topic, tables, consumed := newTopic(), rebuilt{}, 0
	for rows < goal {
		require.NoError(t, w.write(t.Context(), random, min(goal*2/3, rowsPerRound)))
		succeed(t, runArguments(t, topic, "--set=output.part_size=100KB", "--set=memory.budget=1MiB", server.Binlogs)...)
		lines := consume(t, topic)
		for _, transaction := range conformance.Transactions(t, lines[consumed:]) {
			for i := range transaction.Changes {
				rows += tables.apply(t, &transaction.Changes[i], w.effects)
			}
		}
		require.Greater(t, len(lines), consumed)
		consumed = len(lines)
		tables.requireAllAsSelected(t, server, w)
	}
	t.Logf("%d row changes; statements: %v", rows, w.ran)
	for _, kind := range []string{"INSERT", "UPDATE", "DELETE", "SAVEPOINT", "XA PREPARE", "XA COMMIT"} {
		require.Positive(t, w.ran[kind], kind)
	}
	return rows
}
