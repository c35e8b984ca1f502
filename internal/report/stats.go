package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

const largestShown = 10

type stats struct {
	Files        int                             `json:"files"`
	From         time.Time                       `json:"from,omitzero"`
	To           time.Time                       `json:"to,omitzero"`
	Transactions int64                           `json:"transactions"`
	Uncounted    int64                           `json:"uncounted_transactions"` // whose rows can't all be read
	Events       map[string]*eventCount          `json:"events"`
	Tables       map[string]exporter.TableCounts `json:"tables"`
	Largest      []largeTransaction              `json:"largest_transactions"`

	assembler *txn.Assembler
	row       parser.RowReader
}

type eventCount struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

type largeTransaction struct {
	exporter.Position
	Bytes int64 `json:"bytes"`
	Rows  int64 `json:"rows"`
}

// Stats sums up an archive, or after an error as much of it as was read. Rows are those that were committed.
func Stats(ctx context.Context, w io.Writer, files *archive.Archive, spillDir string, asJSON bool) error {
	s := stats{
		Files: len(files.Files), Events: map[string]*eventCount{}, Tables: map[string]exporter.TableCounts{}, Largest: []largeTransaction{},
		assembler: txn.NewAssembler(txn.Options{SpillDir: spillDir}),
	}
	defer s.assembler.Close()
	err := walk(ctx, files, s.add)
	if asJSON {
		return cmp.Or(json.NewEncoder(w).Encode(s), err)
	}
	return cmp.Or(s.write(w), err)
}

func (s *stats) add(file string, e *parser.Event, inner bool) error {
	count := s.Events[e.Type.String()]
	if count == nil {
		count = new(eventCount)
		s.Events[e.Type.String()] = count
	}
	count.Count++
	if count.Bytes += int64(e.Size); inner {
		return nil
	}
	t, err := s.assembler.Add(file, e)
	if t == nil && errors.Is(err, txn.ErrUnfinished) { // as after a crash: this event begins the next one
		s.assembler.Discard()
		t, err = s.assembler.Add(file, e)
	}
	switch {
	case t == nil:
		return err
	case t.Outcome != txn.Committed:
		return nil
	case err != nil:
		s.Uncounted++
	}
	return s.addTransaction(t)
}

func (s *stats) addTransaction(t *txn.Transaction) error {
	s.Transactions++
	if at := t.CommitTime(); t.CommitMicros != 0 {
		if s.From.IsZero() || at.Before(s.From) {
			s.From = at
		}
		if at.After(s.To) {
			s.To = at
		}
	}
	entry := largeTransaction{Position: exporter.Position(t.Position), Bytes: t.Size()}
	err := t.Each(func(change *txn.Change) error {
		if change.Table == nil {
			return nil
		}
		var rows int64
		for s.row.Reset(&change.Rows, change.Table); s.row.Next(); {
			rows++
		}
		name := change.Table.Database + "." + change.Table.Table
		counts := s.Tables[name]
		*[]*int64{parser.Insert: &counts.Inserts, parser.Update: &counts.Updates, parser.Delete: &counts.Deletes}[change.Rows.Op] += rows
		s.Tables[name], entry.Rows = counts, entry.Rows+rows
		if err := s.row.Err(); err != nil {
			return change.Wrap(err)
		}
		return nil
	})
	at := sort.Search(len(s.Largest), func(i int) bool { return s.Largest[i].Bytes < entry.Bytes })
	s.Largest = slices.Insert(s.Largest, at, entry)
	s.Largest = s.Largest[:min(len(s.Largest), largestShown)]
	return err
}

func (s *stats) write(w io.Writer) error {
	list := facts{newTable(w)}
	list.add("files", humanize.Comma(int64(s.Files)))
	list.add("from", moment(s.From))
	list.add("to", moment(s.To))
	list.add("transactions", humanize.Comma(s.Transactions))
	if s.Uncounted > 0 {
		list.add("with rows not counted", humanize.Comma(s.Uncounted)+"; `binlog2kafka verify` says why")
	}
	fmt.Fprintln(list, "\nEVENT\tCOUNT\tSIZE")
	for _, name := range slices.Sorted(maps.Keys(s.Events)) {
		fmt.Fprintf(list, "%s\t%s\t%s\n", name, humanize.Comma(s.Events[name].Count), size(s.Events[name].Bytes))
	}
	writeTables(list, s.Tables)
	if len(s.Largest) > 0 {
		fmt.Fprintln(list, "\nLARGEST TRANSACTIONS\tSIZE\tROWS")
	}
	for _, t := range s.Largest {
		fmt.Fprintf(list, "%s\t%s\t%s\n", printable(t.String()), size(t.Bytes), humanize.Comma(t.Rows))
	}
	return list.Flush()
}
