package parser_test

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

func ofType(events []parser.Event, types ...parser.EventType) []parser.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e parser.Event) bool { return !slices.Contains(types, e.Type) })
}

func TestPreviousGTIDsAreThoseThatTheServerListed(t *testing.T) {
	for _, name := range []string{"named-gtids-84", "named-gtids-96", "named-transactions-mariadb"} {
		var want parser.GTIDSet
		for _, group := range conformance.Load(t, name).Groups {
			if group.File == "mysql-bin.000001" {
				one, err := parser.ParseGTIDSet(*group.GTID)
				require.NoError(t, err)
				want.AddSet(one)
			}
		}
		got, err := eventsOf(t, binlogtest.Binlog(t, name, "000002"))[1].PreviousGTIDs()
		require.NoError(t, err)
		assert.Equal(t, want.String(), got.String())
	}
}

func TestAGTIDEventKnowsItsTransactionsLength(t *testing.T) {
	groups := conformance.Load(t, "named-gtids-96").Groups
	starts := ofType(eventsOf(t, binlogtest.Binlog(t, "named-gtids-96", "000001")), parser.EventGTID, parser.EventTaggedGTID)
	for i, e := range starts {
		start, err := e.GroupStart()
		require.NoError(t, err)
		assert.Equal(t, uint64(groups[i].EndOffset-groups[i].Offset), start.TransactionLength)
		assert.Equal(t, int64(i+1), start.SequenceNumber)
		assert.Equal(t, start.ImmediateCommitTime, start.OriginalCommitTime)
	}
	assert.NotEmpty(t, ofType(starts, parser.EventTaggedGTID))
}

func TestGTIDSetsReadAsServersPrintThem(t *testing.T) {
	const a, b = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "aaaaaaaa-0000-0000-0000-000000000001"
	for text, want := range map[string]string{
		"":                              "",
		b + ":7,\n" + a + ":1-3:4-5:11": a + ":1-5:11," + b + ":7",
		a + ":2:Night:1-2:day:9":        a + ":2:day:9:night:1-2",
		"1-2-30, 0-1-7":                 "0-1-7,1-2-30",
	} {
		set, err := parser.ParseGTIDSet(text)
		require.NoError(t, err)
		assert.Equal(t, want, set.String())
	}
	for _, text := range []string{a, a + ":", a + ":0", a + ":5-4", a + ":tag", "abc:1", "0-1", "0-1-x"} {
		_, err := parser.ParseGTIDSet(text)
		require.Error(t, err, text)
	}
}

func TestAGTIDSetIsASet(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var set parser.GTIDSet
	model := map[parser.GTID]bool{}
	draw := func() parser.GTID {
		return parser.GTID{UUID: [16]byte{byte(random.IntN(2))}, Tag: []string{"", "t"}[random.IntN(2)], Number: 1 + random.Uint64N(60)}
	}
	for range 300 {
		earlier, earlierModel := set.Clone(), maps.Clone(model)
		g := draw()
		var other parser.GTIDSet
		for range random.IntN(300) {
			other.Add(draw())
		}
		set.Add(g)
		model[g] = true
		again, err := parser.ParseGTIDSet(set.String())
		require.NoError(t, err)
		for _, probe := range []parser.GTID{g, draw(), draw(), draw()} {
			require.Equal(t, model[probe], again.Contains(probe))
			require.Equal(t, earlierModel[probe], earlier.Contains(probe))
			lacking := other.Lacks(&set)
			require.Equal(t, model[probe] && !other.Contains(probe), lacking.Contains(probe))
		}
	}
}

func tableMap(t *testing.T, name, table string) *parser.TableMap {
	t.Helper()
	for _, e := range ofType(eventsOf(t, binlogtest.Binlog(t, name, "000001")), parser.EventTableMap) {
		m, err := e.TableMap()
		require.NoError(t, err)
		if m.Table == table {
			return m
		}
	}
	require.Fail(t, "no such table", table)
	return nil
}

// The expected values are those of the scenarios' CREATE TABLE statements.
func TestOptionalMetadata(t *testing.T) {
	for _, name := range []string{"named-corners-84", "named-corners-mariadb"} {
		m := tableMap(t, name, "prefixed")
		assert.Equal(t, []parser.KeyPart{{Column: 1}, {Column: 2, Prefix: 3}}, m.PrimaryKey)
		assert.Equal(t, parser.Column{Type: parser.TypeEnum, Nullable: true, Length: 1, Name: "e", Charset: charset.ByName("utf16"), Labels: []string{"é", "水"}}, m.Columns[5])
	}
	assert.True(t, tableMap(t, "named-corners-84", "tagged").Columns[3].Invisible)
	assert.Equal(t, 3, tableMap(t, "named-types-96", "embedding").Columns[1].Dimensions)
	assert.Equal(t, 1020, tableMap(t, "named-types-96", "word").Columns[2].Length)
}

func TestSmallEvents(t *testing.T) {
	maria := eventsOf(t, binlogtest.Binlog(t, "named-transactions-mariadb", "000001"))
	rotate, err := ofType(maria, parser.EventRotate)[0].Rotate()
	require.NoError(t, err)
	assert.Equal(t, parser.Rotate{File: "mysql-bin.000002", Position: 4}, rotate)
	prepare, err := ofType(maria, parser.EventXAPrepare)[0].XAPrepare()
	require.NoError(t, err)
	assert.Equal(t, parser.XAPrepare{ID: parser.XAID{Global: "kept", Branch: "branch", Format: 7}}, prepare)
	sql, err := ofType(maria, parser.EventAnnotateRows)[0].RowsQuery()
	require.NoError(t, err)
	assert.Equal(t, "INSERT INTO account VALUES (1, 'first', 100), (2, 'second', 50)", string(sql))
	file, err := ofType(maria, parser.EventBinlogCheckpoint)[0].BinlogCheckpoint()
	require.NoError(t, err)
	assert.Equal(t, "mysql-bin.000001", file)

	_, err = maria[0].XID()
	require.ErrorIs(t, err, parser.ErrMalformed, "an event of another type")
}

func TestAPayloadsEventsHaveItsOffset(t *testing.T) {
	payload := ofType(eventsOf(t, binlogtest.Binlog(t, "named-types-84-compressed", "000001")), parser.EventTransactionPayload)[1]
	var inner parser.PayloadReader
	require.NoError(t, inner.Reset(&payload))
	var types []string
	for {
		e, err := inner.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		assert.Equal(t, payload.Offset, e.Offset)
		types = append(types, e.Type.String())
		if sql, err := e.RowsQuery(); err == nil {
			types = append(types, string(sql[:12]))
		}
	}
	assert.Equal(t, []string{"Query", "Rows_query", "UPDATE whole", "Table_map", "Update_rows", "Xid"}, types)
}

func TestJSONThatIsTooDeepOrPointsAtItselfIsRefused(t *testing.T) {
	nested := func(depth int) []byte {
		array := []byte{0, 0, 4, 0}
		for range depth - 1 {
			size := 7 + len(array)
			array = append([]byte{1, 0, byte(size), byte(size >> 8), 2, 7, 0}, array...)
		}
		return append([]byte{2}, array...)
	}
	_, err := parser.AppendJSON(nil, nested(parser.MaxJSONDepth))
	require.NoError(t, err)
	_, err = parser.AppendJSON(nil, nested(parser.MaxJSONDepth+1))
	require.ErrorContains(t, err, "nested")

	// Each level names the next twice, which would be 2^100 values.
	array := []byte{0, 0, 4, 0}
	for range 100 {
		size := 10 + len(array)
		array = append([]byte{2, 0, byte(size), byte(size >> 8), 2, 10, 0, 2, 10, 0}, array...)
	}
	_, err = parser.AppendJSON(nil, append([]byte{2}, array...))
	require.ErrorIs(t, err, parser.ErrMalformed)
}
