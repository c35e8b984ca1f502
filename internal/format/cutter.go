package format

// A Cutter makes records of chunks, which it must be given in order.
type Cutter interface {
	// Cut calls emit with each record that the chunk completes.
	Cut(chunk *Chunk, emit func(*Record) error) error
}

// A partCutter cuts a transaction at the same changes however it was spread over units and chunks.
type partCutter struct {
	partSize int
	resume   *Progress
	record   Record

	// The transaction that is being cut.
	head     []byte
	changes  []byte // of the next part, each with its comma
	counts   []Count
	progress Progress
	skip     int64
	largest  int
	value    []byte
}

// NewCutter returns a cutter. With resume, the first transaction that it is
// given is taken up from there.
func NewCutter(options Options, resume *Progress) Cutter {
	if options.Dialect != nil {
		return newRowCutter(options.Dialect, resume)
	}
	headers := []Header{{"content-type", []byte(contentType)}, {"binlog2kafka-format", []byte(version)}}
	return &partCutter{partSize: options.PartSize, resume: resume, record: Record{Headers: headers}}
}

func (c *partCutter) Cut(chunk *Chunk, emit func(*Record) error) error {
	for i := range chunk.spans {
		s := &chunk.spans[i]
		r := &c.record
		r.Transaction, r.Piece = &chunk.unit.pieces[s.piece].Header, s.piece
		var err error
		switch {
		case s.first && s.last && s.changes == 0:
			r.Value, r.Last, r.Progress, r.Counts = nil, true, Progress{}, nil
			err = emit(r)
		case s.first && s.last && s.end-s.start <= c.partSize && c.resume == nil:
			r.Key, r.Value = appendKey(r.Key[:0], r.Transaction, 0), chunk.text[s.start:s.end]
			r.Last, r.Progress, r.Counts = true, Progress{1, int64(s.changes)}, chunk.counts[s.firstCount:][:s.countEntries]
			r.LargestChange = s.largestChange
			err = emit(r)
		default:
			err = c.cutSpan(chunk, s, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *partCutter) cutSpan(chunk *Chunk, s *span, emit func(*Record) error) error {
	if s.first {
		c.changes, c.counts, c.progress, c.skip = c.changes[:0], c.counts[:0], Progress{}, 0
		if c.resume != nil {
			c.progress, c.skip, c.resume = *c.resume, c.resume.Changes, nil
		}
	}
	if s.changes > 0 {
		c.head = append(c.head[:0], chunk.text[s.start:s.headEnd]...)
	}
	start, ends := s.headEnd+len(wholePart), chunk.ends[s.firstEnd:][:s.changes]
	for _, run := range chunk.counts[s.firstCount:][:s.countEntries] {
		for range run.N {
			text := chunk.text[start:ends[0]]
			start, ends = ends[0]+1, ends[1:]
			if err := c.add(text, run, s.last && len(ends) == 0, emit); err != nil {
				return err
			}
		}
	}
	if !s.last {
		return nil
	}
	return c.emitPart(true, emit)
}

func (c *partCutter) add(text []byte, kind Count, isLast bool, emit func(*Record) error) error {
	if c.skip > 0 {
		c.skip--
		return nil
	}
	var fields [64]byte
	frame := len(c.head) + len(appendPartFields(fields[:0], c.progress.Parts, isLast)) + len(messageEnd)
	if len(c.changes) > 0 && frame+len(c.changes)+len(text) > c.partSize {
		if err := c.emitPart(false, emit); err != nil {
			return err
		}
	}
	c.changes, c.counts = append(append(c.changes, text...), ','), addCount(c.counts, 0, kind)
	c.progress.Changes++
	c.largest = max(c.largest, len(text))
	return nil
}

func (c *partCutter) emitPart(last bool, emit func(*Record) error) error {
	r := &c.record
	r.Key, r.Value = appendKey(r.Key[:0], r.Transaction, c.progress.Parts), nil
	if len(c.changes) > 0 {
		c.value = appendPartFields(append(c.value[:0], c.head...), c.progress.Parts, last)
		c.value = append(append(c.value, c.changes[:len(c.changes)-1]...), messageEnd...)
		r.Value = c.value
		c.progress.Parts++
	}
	r.Last, r.Progress, r.Counts, r.LargestChange = last, c.progress, c.counts, c.largest
	c.changes, c.counts, c.largest = c.changes[:0], c.counts[:0], 0
	return emit(r)
}
