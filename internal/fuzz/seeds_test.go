package fuzz

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// largestSeed keeps the fuzzer quick.
const largestSeed = 3000

// eachLog visits the first file of each recorded case, as its events.
func eachLog(f *testing.F, visit func(events []parser.Event)) {
	f.Helper()
	for _, name := range binlogtest.Cases(f, "*") {
		files, err := filepath.Glob(filepath.Join(binlogtest.Folder(name), "mysql-bin.0*"))
		require.NoError(f, err)
		reader, err := parser.NewBytesReader(binlogtest.WithoutChecksums(binlogtest.Read(f, strings.TrimSuffix(files[0], ".gz"))), parser.Options{})
		require.NoError(f, err)
		var events []parser.Event
		for event, err := reader.Next(); !errors.Is(err, io.EOF); event, err = reader.Next() {
			require.NoError(f, err, name)
			events = append(events, event)
		}
		visit(events)
	}
}

// eachGroup visits short logs: a format description, and a transaction or a few.
func eachGroup(f *testing.F, visit func(log []byte)) {
	f.Helper()
	eachLog(f, func(events []parser.Event) {
		head := append([]byte(parser.Magic), events[0].Raw...)
		log, left := bytes.Clone(head), 6
		for _, event := range events[1:] {
			log = append(log, event.Raw...)
			if event.Type != parser.EventXID && event.Type != parser.EventTransactionPayload {
				continue
			}
			if len(log) <= largestSeed && left > 0 {
				visit(log)
				left--
			}
			log = bytes.Clone(head)
		}
	})
}

// eachRows visits the first rows event of each table, with its table map.
func eachRows(f *testing.F, visit func(tableMap, rows *parser.Event)) {
	f.Helper()
	eachLog(f, func(events []parser.Event) {
		seen := map[string]bool{}
		for i := 1; i < len(events); i++ {
			tableMap, rows := &events[i-1], &events[i]
			if key := rows.Type.String() + string(tableMap.Body); tableMap.Type == parser.EventTableMap && rows.Type.IsRows() && !seen[key] && len(rows.Body) <= largestSeed {
				seen[key] = true
				visit(tableMap, rows)
			}
		}
	})
}

// frame returns events as a reader gives them, from their types and bodies.
func frame(t *testing.T, mariaDB bool, kind parser.EventType, body []byte) *parser.Event {
	t.Helper()
	format := binlogtest.Format{NoChecksums: true}
	if mariaDB {
		format.Version = "10.11.6-MariaDB"
	}
	reader, err := parser.NewBytesReader(binlogtest.New(format).Event(byte(kind), 0, body).Bytes, parser.Options{MaxEventSize: 1 << 20})
	require.NoError(t, err)
	_, err = reader.Next()
	require.NoError(t, err)
	event, err := reader.Next()
	if err != nil {
		t.Skip("the reader refuses it")
	}
	return &event
}

// requireFault asks that an error, if there is one, comes with a remedy.
func requireFault(t *testing.T, err error) {
	t.Helper()
	if _, isFault := errors.AsType[*parser.Fault](err); err != nil && !isFault {
		require.Failf(t, "an error has no remedy", "%v", err)
	}
}
