package fuzz

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/transaction"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func FuzzEvents(f *testing.F) {
	eachGroup(f, func(log []byte) { f.Add(log) })
	f.Fuzz(func(t *testing.T, log []byte) {
		assembler := txn.NewAssembler(txn.Options{})
		defer assembler.Close()
		reader, err := parser.NewBytesReader(log, parser.Options{MaxEventSize: 1 << 20})
		for end := int64(0); err == nil; {
			var event parser.Event
			if event, err = reader.Next(); err != nil {
				break
			}
			_, rotateErr := event.Rotate()
			_, listErr := event.PreviousGTIDs()
			requireFault(t, errors.Join(rotateErr, listErr))
			var ended *txn.Transaction
			if ended, err = assembler.Add("log", &event); ended != nil {
				require.LessOrEqual(t, end, ended.Offset, "transactions are in order, and don't overlap")
				requireFault(t, errors.Join(err, ended.Each(func(*txn.Change) error { return nil })))
				end, err = ended.EndOffset, nil
			}
		}
		if !errors.Is(err, io.EOF) {
			requireFault(t, err)
		}
	})
}

func FuzzTableMap(f *testing.F) {
	eachRows(f, func(tableMap, _ *parser.Event) { f.Add(tableMap.Format.MariaDB, tableMap.Body) })
	f.Fuzz(func(t *testing.T, mariaDB bool, body []byte) {
		table, err := frame(t, mariaDB, parser.EventTableMap, body).TableMap()
		if requireFault(t, err); err != nil {
			return
		}
		require.NotEmpty(t, table.Columns)
		for _, part := range table.PrimaryKey {
			require.True(t, part.Column >= 0 && part.Column < len(table.Columns))
		}
		requireFault(t, table.Readable())
		_, err = format.NewPlanner(transaction.New(transaction.Options{})).Plan(table, filter.ColumnRules{})
		require.NoError(t, err)
	})
}

func FuzzRows(f *testing.F) {
	eachRows(f, func(tableMap, rows *parser.Event) {
		f.Add(rows.Format.MariaDB, tableMap.Body, uint8(rows.Type), rows.Body)
	})
	f.Fuzz(func(t *testing.T, mariaDB bool, described []byte, kind uint8, body []byte) {
		table, mapErr := frame(t, mariaDB, parser.EventTableMap, described).TableMap()
		rows, rowsErr := frame(t, mariaDB, parser.EventType(kind), body).Rows()
		if mapErr != nil || rowsErr != nil {
			return
		}
		f := transaction.New(transaction.Options{})
		plan, err := format.NewPlanner(f).Plan(table, filter.ColumnRules{})
		require.NoError(t, err)
		var unit format.Unit
		unit.Begin(&format.Piece{Header: txn.Header{Unchecked: true}})
		unit.Add(&txn.Change{Table: table, Rows: rows}, plan)
		unit.End()
		cutter, messages := format.NewCutter(f, 1000, format.Progress{}), 0
		err = format.NewEncoder(f, new(sync.Pool)).Encode(&unit, func(chunk *format.Chunk) error {
			return cutter.Cut(chunk, func(record *format.Record) error {
				if record.IsMessage() {
					requireJSON(t, record.Value)
					messages++
				}
				return nil
			})
		})
		requireFault(t, err)
		require.True(t, err == nil || messages == 0, "no part of a damaged transaction goes out")
	})
}

func requireJSON(t *testing.T, text []byte) {
	t.Helper()
	if !json.Valid(text) || !utf8.Valid(text) {
		require.Failf(t, "not JSON in UTF-8", "%.2000q", text)
	}
}

func FuzzJSON(f *testing.F) {
	eachRows(f, func(tableMap, event *parser.Event) {
		table, _ := tableMap.TableMap()
		rows, _ := event.Rows()
		var reader parser.RowReader
		for reader.Reset(&rows, table); reader.Next(); {
			for i, cell := range reader.After {
				switch {
				case cell.Partial && len(reader.Before) == len(reader.After):
					f.Add(bytes.Clone(reader.Before[i].Data), bytes.Clone(cell.Data))
				case table.Columns[cell.Column].Type == parser.TypeJSON:
					f.Add(bytes.Clone(cell.Data), []byte{})
				}
			}
		}
	})
	f.Fuzz(func(t *testing.T, document, changes []byte) {
		text, err := parser.AppendJSON(nil, document)
		requireFault(t, err)
		require.True(t, err != nil || json.Valid(text), "%q", text)
		diffs, err := parser.JSONDiffs(changes)
		if err == nil {
			text, err = parser.AppendPatchedJSON(nil, document, diffs)
		}
		requireFault(t, err)
		require.True(t, err != nil || json.Valid(text), "%q", text)
	})
}

func FuzzGTIDSet(f *testing.F) {
	const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	f.Add(uuid+":1-5:11:tag:7-9,\n0-1-7", []byte{})
	const one = "\x01\x00\x00\x00\x00\x00\x00\x00"
	f.Add("", []byte(one+"sixteen bytes id"+one+one+"\xff\xff\xff\xff\xff\xff\xff\xff")) // it ends past MySQL's limit
	eachLog(f, func(events []parser.Event) { f.Add(uuid+":2", events[1].Body) })
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		typed, err := parser.ParseGTIDSet(text)
		if err != nil {
			typed = parser.GTIDSet{}
		}
		again, err := parser.ParseGTIDSet(typed.String())
		require.NoError(t, err)
		require.Equal(t, typed.String(), again.String())
		for _, kind := range []parser.EventType{parser.EventPreviousGTIDs, parser.EventGTIDList} {
			logged, err := frame(t, false, kind, body).PreviousGTIDs()
			if requireFault(t, err); err != nil {
				continue
			}
			both := typed.Clone()
			both.AddSet(typed.Lacks(&logged))
			for _, part := range []*parser.GTIDSet{&typed, &logged} {
				missing := both.Lacks(part)
				require.True(t, missing.IsEmpty(), "%s lacks %s", both.String(), missing.String())
			}
			// A checkpoint keeps what a log said as text.
			stored, err := logged.MarshalText()
			require.NoError(t, err)
			require.NoError(t, again.UnmarshalText(stored), "%s", stored)
			require.Equal(t, logged.String(), again.String())
		}
	})
}
