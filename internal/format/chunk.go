package format

// ChunkSize is the size at which a chunk is handed on. A row of nulls grows a
// hundredfold as text, so a unit's own size is no bound on its output.
const ChunkSize = 1 << 20

// A Chunk is encoded text for a [Cutter]. It refers to its unit, which must outlive it.
type Chunk struct {
	unit     *Unit
	text     []byte
	entries  []Entry
	counts   []Count
	itemEnds []int // in text
	headers  []ownHeader
}

type ownHeader struct {
	name  string
	value Extent
}

// Shrink lets go of the text if an unusual row has grown it.
func (c *Chunk) Shrink() {
	if cap(c.text) > 2*ChunkSize {
		*c = Chunk{}
	}
}

// Topics yields that of each message, in order.
func (c *Chunk) Topics(yield func(string) bool) {
	for i := range c.entries {
		if c.entries[i].isMessage && !yield(c.entries[i].Topic) {
			return
		}
	}
}

// An Entry is a record as it lies in a chunk.
//
// Its value can hold a list, with an item for each change. The cutter then makes as many
// parts of a transaction's items as their size needs, each with the text around the list.
type Entry struct {
	Key, Value Extent
	// Hole is replaced by the format's [Filler]. In a list it has the text for a transaction that is one part.
	Hole Extent
	// ListAt, unless zero, is where the first item begins. Commas stand between the items.
	ListAt int

	Constant []Header
	Topic    string
	Spread   Spread
	Millis   int64
	Origin   Origin
	// Finish, if set, may overwrite bytes of the record when its turn has come.
	Finish func(*Record) error

	counts, items, headers Extent // in the chunk's lists
	largest                int    // item
	piece                  int
	isMessage              bool
	last                   bool
}

// An Extent is a stretch of a chunk's text. A key or value of no length is null, unless it is [Empty].
type Extent struct{ Start, End int }

// Empty has no bytes, and is not null.
var Empty = Extent{-1, -1}

// OrEmpty returns an extent that is not null.
func (x Extent) OrEmpty() Extent {
	if x.Start == x.End {
		return Empty
	}
	return x
}

// Len returns its size.
func (x Extent) Len() int { return x.End - x.Start }

// In returns its part of a chunk's text, or nil.
func (x Extent) In(text []byte) []byte {
	switch {
	case x.Start != x.End:
		return text[x.Start:x.End]
	case x == Empty:
		return []byte{}
	}
	return nil
}
