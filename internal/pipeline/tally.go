package pipeline

import (
	"unique"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Tally says what some records hold.
type Tally struct {
	Counts metrics.Counts
	// Rows has the changes of each table, by its full name and op.
	Rows map[unique.Handle[string]]*[parser.Delete + 1]int64
}

func (t *Tally) addRows(table unique.Handle[string], op parser.Op, n int64) {
	rows := t.Rows[table]
	if rows == nil {
		if t.Rows == nil {
			t.Rows = map[unique.Handle[string]]*[parser.Delete + 1]int64{}
		}
		rows = new([parser.Delete + 1]int64)
		t.Rows[table] = rows
	}
	rows[op] += n
}

// Add adds another tally to this one.
func (t *Tally) Add(other *Tally) {
	t.Counts.Add(&other.Counts)
	for table, rows := range other.Rows {
		for op, n := range rows {
			t.addRows(table, parser.Op(op), n)
		}
	}
}

func (t *Tally) countRecord(r *format.Record) {
	c := &t.Counts
	c.Records++
	c.RecordBytes += int64(len(r.Key) + len(r.Value))
	for _, run := range r.Counts {
		n := int64(run.N)
		if run.Omitted {
			c.OmittedRows += n
		}
		if run.Altered {
			c.AlteredRows += n
		}
		switch {
		case run.Op == parser.Insert:
			c.Inserts += n
		case run.Op == parser.Update:
			c.Updates += n
		case run.Op == parser.Delete:
			c.Deletes += n
		case run.DML:
			c.Statements += n
		default:
			c.DDL += n
		}
		if run.Table != nil {
			t.addRows(run.Table.ID, run.Op, n)
		}
	}
}

func (t *Tally) countTransaction(outcome txn.Outcome, beforeStart, published bool) {
	switch c := &t.Counts; {
	case outcome == 0:
	case outcome == txn.Repeated:
		c.Repeated++
	case beforeStart:
		c.BeforeStart++
	case outcome == txn.RolledBack:
		c.RolledBack++
	case outcome == txn.Prepared:
		c.Prepared++
	case published:
		c.Published++
	default:
		c.Empty++
	}
}
