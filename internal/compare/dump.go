package compare

import (
	"bytes"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Dump has the tables as they were at some place in the log. Each key that has not changed since is held against its row there.
type Dump struct {
	// At is the last transaction that it has. [Comparison.Reach] sets it.
	At *Cursor
	// Has reports whether it has a table's rows, be they none. Any goroutine may call it.
	Has func(database, table string) bool
	// Topics are those of its tables that have no rows.
	Topics []string
	// Read shows the record of each row, or one for each form that the row can have. It may be called twice.
	Read func(ctx context.Context, show func(*format.Record) error) error
	// ExpectsAll is true if the writer is known to have sent a snapshot.
	ExpectsAll bool
	// Skipped is set to the tables whose records have no key, or are events.
	Skipped map[string]bool

	order int64 // of the first change after it
}

// Reach says that the changes which are added from here on are not in the dump.
func (c *Comparison) Reach(at *Cursor) { c.Dump.At, c.Dump.order = at.Clone(), c.count }

// A row is the hash of the columns that a record shares with the dump. The zero one is deleted.
type row struct{ values, shape uint64 }

// columns are those that a dump's rows have in one topic's records.
type columns struct {
	within  string // the field that has them, if they are not the value's own
	isFloat map[string]bool
	// shapes has the columns of each of the topic's rows, which may be older than some. It is nil for those of the dump's own.
	shapes map[uint64]map[string]bool
}

// mostShapes is more than a table is altered without being sent again.
const mostShapes = 64

func (c *Comparison) readDump(ctx context.Context) error {
	if c.Dump == nil {
		return nil
	}
	c.Dump.Skipped = map[string]bool{}
	for _, name := range c.Dump.Topics {
		if err := c.Include(ctx, name); err != nil {
			return err
		} else if t := c.topics[name]; t != nil {
			t.isOfDump = true
		}
	}
	var hasher rowHasher
	var learned *format.Table
	return c.eachRow(ctx, func(t *comparedTopic, table *format.Table, own *change, value []byte) {
		if table != learned || t.columns == nil {
			learned, t.isOfDump = table, true
			t.learnColumns(table, c.all.options.ReadBack.RowFields(table), value)
		}
		dumped := hasher.hash(t.columns, nil, value)
		own.content, own.place, t.columns.shapes[dumped.shape] = dumped.values, dumped.shape, nil
		c.rows.Add(*own)
	})
}

// readOtherShapes hashes the dump's rows again, by the columns that older records have.
func (c *Comparison) readOtherShapes(ctx context.Context) error {
	hasOthers := false
	for _, t := range c.topics {
		if t.columns != nil {
			maps.DeleteFunc(t.columns.shapes, func(_ uint64, names map[string]bool) bool { return len(names) == 0 })
			hasOthers = hasOthers || len(t.columns.shapes) > 0
		}
	}
	if !hasOthers {
		return nil
	}
	var hasher rowHasher
	return c.eachRow(ctx, func(t *comparedTopic, _ *format.Table, own *change, value []byte) {
		for _, names := range t.columns.shapes {
			dumped := hasher.hash(t.columns, names, value)
			own.content, own.place = dumped.values, dumped.shape
			c.rows.Add(*own)
		}
	})
}

func (c *Comparison) eachRow(ctx context.Context, show func(*comparedTopic, *format.Table, *change, []byte)) error {
	var before change
	return c.Dump.Read(ctx, func(r *format.Record) error {
		table := r.Origin.Table
		if table == nil || !c.Dump.Has(table.Map.Database, table.Map.Table) {
			return nil
		} else if r.Origin.IsEvent {
			c.Dump.Skipped[table.Name] = true
			return nil
		}
		t, err := c.topic(ctx, r.Topic)
		if err != nil {
			return err
		}
		return c.each(t, r, func(_ *stream, own *change, value []byte) {
			if own.is(keyless) {
				c.Dump.Skipped[table.Name] = true
			} else if own.group != before.group || own.content != before.content {
				before = *own
				show(t, table, own, value)
			}
		})
	})
}

// learnColumns takes a value, and those of its fields that are said to have its row.
func (t *comparedTopic) learnColumns(table *format.Table, fields []string, value []byte) {
	if t.columns == nil {
		t.columns = &columns{isFloat: map[string]bool{}, shapes: map[uint64]map[string]bool{}}
	}
	has := false
	for name, member := range jsontext.Members(value) {
		if has = has || slices.Contains(fields, string(name)); len(fields) == 1 && fields[0] == string(name) && bytes.HasPrefix(member, []byte("{")) {
			t.columns.within, value, has = fields[0], member, false
			break
		}
	}
	for name := range jsontext.Members(value) {
		if name := string(name); slices.Contains(fields, name) || !has && (t.columns.within != "" || !strings.HasPrefix(name, "__")) {
			col := columnOf(table, name)
			t.columns.isFloat[name] = col != nil && col.Type == parser.TypeFloat
		}
	}
}

// A rowHasher belongs to one goroutine.
type rowHasher struct {
	digits []byte
	shape  uint64 // the last that is known
}

// text returns the part of a value that has its row.
func (c *columns) text(value []byte) []byte {
	for name, member := range jsontext.Members(value) {
		if c.within == "" {
			break
		} else if string(name) == c.within {
			return member
		}
	}
	return value
}

// hash takes only some of the columns, if those are given. A dump has a FLOAT in six digits.
func (h *rowHasher) hash(of *columns, only map[string]bool, value []byte) (r row) {
	value = of.text(value)
	for name, member := range jsontext.Members(value) {
		isFloat, isColumn := of.isFloat[string(name)]
		if !isColumn || only != nil && !only[string(name)] {
			continue
		} else if isFloat {
			h.digits = appendDigits(h.digits[:0], member, asFloat, 5)
			member = h.digits
		}
		column := maphash.Bytes(seed, name)
		r.shape, r.values = r.shape+column, r.values+maphash.Bytes(seed, member)*(column|1)
	}
	if r.shape == 0 && len(value) > 0 && string(value) != "null" {
		r.values = maphash.Bytes(seed, value)
	}
	return r
}

func (r *reader) takeRow(e *record, value []byte) {
	t, source := r.stream.topic, &r.digester.source
	if source.Table != "" {
		e.set(ofDump, r.Dump.Has(source.Database, source.Table))
	} else {
		e.set(ofDump, t.isOfDump && !t.hasOthers)
	}
	if e.is(tombstone) || e.is(deletes) || e.is(keyless) {
		return
	} else if t.columns == nil {
		e.row = r.rows.hash(new(columns), nil, value)
		return
	}
	if e.row = r.rows.hash(t.columns, nil, value); e.row.shape == r.rows.shape {
		return
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	if _, isKnown := t.columns.shapes[e.row.shape]; !isKnown && len(t.columns.shapes) < mostShapes {
		names := map[string]bool{}
		for name := range jsontext.Members(t.columns.text(value)) {
			names[string(name)] = true
		}
		t.columns.shapes[e.row.shape] = names
	}
	r.rows.shape = e.row.shape
}

// judgeRow holds the key's last record against the dump.
func (m *matcher) judgeRow() {
	last := &m.last
	var dumped *change
	isSame := false
	for own := m.rows.Peek(); own != nil && own.group == m.group; own = m.rows.Peek() {
		if isSame = isSame || last.row == (row{own.content, own.place}); dumped == nil {
			dumped = new(*own)
		}
		m.rows.Next()
	}
	isLive := last.row != row{}
	switch {
	case isSame && isLive, m.isAfterDump, m.later, last.is(afterDump), last.class == Unexpected && dumped == nil:
	case dumped == nil:
		if isLive && last.is(ofDump) {
			m.show(last, Ghost)
		}
	default:
		s := m.streams[dumped.stream]
		switch dumped.class = NotInTopic; {
		case isLive:
			dumped.class, dumped.foundIn, dumped.foundAt = Stale, last.stream, last.order
		case m.taken == 0 && (!s.topic.Missing && s.topic.partitions[s.Index].first > 0 || !m.Dump.ExpectsAll && !m.sightings.hasRows):
			dumped.class = Unpublished
		}
		isCut := m.Writer.MayBeAhead && s.expiredBefore.After(m.end.Transaction.CommitTime())
		dumped.set(mayBeGone, m.taken == 0 && (isCut || m.mayHaveLostDelete(s)))
		m.verdicts.Add(*dumped)
	}
}
