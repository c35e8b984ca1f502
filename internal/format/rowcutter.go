package format

// A rowCutter makes a record of each entry.
type rowCutter struct {
	dialect      Dialect
	tableHeaders []Header
	resumed      int64 // records of the first transaction that an earlier run has published
	made         int64 // of this transaction
	orders       orders

	record  Record
	value   []byte
	headers []Header
	counts  [1]Count
}

func newRowCutter(dialect Dialect, resume *Progress) *rowCutter {
	c := &rowCutter{dialect: dialect, tableHeaders: dialect.headers()}
	if resume != nil {
		c.resumed = resume.Changes
	}
	return c
}

func (c *rowCutter) Cut(chunk *Chunk, emit func(*Record) error) error {
	for i := range chunk.entries {
		made, r := &chunk.entries[i], &c.record
		*r = Record{Transaction: &chunk.unit.pieces[made.piece].Header, Piece: made.piece, Last: made.ends}
		switch {
		case !made.ends:
			c.fill(r, made, chunk.text)
		case r.Transaction.Outcome != 0: // what only moves the checkpoint can come before the transaction that is resumed
			c.made, c.resumed = 0, 0
			c.orders.reset()
		}
		if err := emit(r); err != nil {
			return err
		}
	}
	return nil
}

func (c *rowCutter) fill(r *Record, made *entry, text []byte) {
	r.Key, r.Value, r.Topic, r.Spread = made.key.in(text), made.value.in(text), made.topic, made.spread
	r.Tombstone, r.Origin, r.Standing = r.Value == nil, made.origin, made.standing
	if made.hole > 0 {
		c.value = c.dialect.fillHole(append(c.value[:0], text[made.value.start:made.hole]...), made, &c.orders)
		c.value = append(c.value, text[made.hole:made.value.end]...)
		r.Value = c.value
	}
	if made.origin.Change != nil {
		r.Headers = c.tableHeaders
	}
	if made.headerName != "" {
		c.headers = append(append(c.headers[:0], Header{made.headerName, made.header.in(text)}), r.Headers...)
		r.Headers = c.headers
	}
	if made.count.N > 0 {
		c.counts[0] = made.count
		r.Counts, r.LargestChange = c.counts[:], len(r.Value)
	}
	if c.made++; c.made <= c.resumed {
		r.Standing = Resumed
	}
	done := max(c.made, c.resumed)
	r.Progress = Progress{Parts: int(done), Changes: done}
}
