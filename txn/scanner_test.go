package txn_test

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// compareWithAssembler scans wherever no transaction is open, and returns how many the scanner has taken.
func compareWithAssembler(t *testing.T, log []byte, options txn.Options) (scanned int) {
	t.Helper()
	log = slices.Concat(log, log[len(parser.Magic):]) // the second time, every table is known
	reader, err := parser.NewBytesReader(log, parser.Options{})
	require.NoError(t, err)
	assembler := txn.NewAssembler(options)
	defer assembler.Close()
	scanner, isAhead := assembler.Scanner(), false
	for {
		if format := reader.Format(); !assembler.InTransaction() && format != nil && format.Checksums {
			scanner.Rest = txn.Run{File: "file", Span: parser.Span{Data: log[reader.Position():], Offset: reader.Position(), Format: format}}
			isAhead = scanner.Scan()
		}
		event, err := reader.Next()
		var ended *txn.Transaction
		if err == nil {
			ended, err = assembler.Add("file", &event)
		}
		if err != nil {
			require.False(t, isAhead, "the scanner has taken what the assembler refuses: %v", err)
			return scanned
		} else if ended == nil || !isAhead {
			continue
		}
		scanned, isAhead = scanned+1, false
		changes := []txn.Change{}
		require.NoError(t, ended.Each(func(c *txn.Change) error {
			changes = append(changes, *c)
			return nil
		}))
		require.Equal(t, ended.Header, scanner.Header)
		require.Equal(t, changes, append([]txn.Change{}, scanner.Changes...))
		require.Equal(t, event, scanner.Last)
	}
}

// altered returns a log with other times, and with a few changes to its bytes that the checksums agree with.
func altered(log []byte, random *rand.Rand) []byte {
	const typeAt = 4
	log, offsets := slices.Clone(log), binlogtest.Boundaries(log)
	for i := 2; i < len(offsets); i++ {
		event := log[offsets[i-1] : offsets[i]-crc32.Size]
		if len(event) < parser.HeaderSize { // the log has no checksums
			break
		}
		event[0] = byte(random.Uint32())
		switch body := event[parser.HeaderSize:]; random.IntN(len(offsets)) {
		case 0:
			event[typeAt] = log[offsets[1+random.IntN(len(offsets)-2)]+typeAt]
		case 1, 2:
			if len(body) > 0 {
				body[random.IntN(min(len(body), 16))] ^= 1 << random.IntN(8)
			}
		}
		binary.LittleEndian.PutUint32(log[offsets[i]-crc32.Size:], crc32.ChecksumIEEE(event))
	}
	return log
}

func TestAScannerGivesWhatAnAssemblerDoesOrNothing(t *testing.T) {
	files, err := filepath.Glob(binlogtest.CasePath("*", "binlogs", "*[0-9]"))
	require.NoError(t, err)
	logs := [][]byte{newLog().Transaction(0, 1, "").Transaction(1, 200, "").Begin().Commit().Begin().Rows(0, 1, "").Commit().Bytes}
	for _, file := range files {
		logs = append(logs, binlogtest.Read(t, file))
	}
	random, scanned := rand.New(rand.NewPCG(1, 2)), 0
	for _, log := range logs {
		scanned += compareWithAssembler(t, log, txn.Options{})
		compareWithAssembler(t, log, txn.Options{KeepsQueries: true})
		compareWithAssembler(t, log, txn.Options{Repeats: func(g parser.GTID) bool { return g.Number%3 == 0 }})
		for range 10 {
			compareWithAssembler(t, altered(log, random), txn.Options{})
		}
	}
	require.Greater(t, scanned, 150)
}
