package checkpoint

import (
	"encoding/json"
	"slices"

	"github.com/benbjohnson/immutable"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// An Undecided XA transaction is read again from its file on resume.
type Undecided struct {
	config.Position
	After          archive.Bookmark `json:"after"` // the event before it
	End            archive.Bookmark `json:"end"`
	PreparedMicros int64            `json:"prepared_micros,omitempty"`
	// Tables has their definitions as they were at the PREPARE.
	Tables schema.Excerpt `json:"tables,omitempty"`
}

// An XAList has undecided transactions, oldest first. It never changes, and shares most of its memory with the list that it was made of,
// since each mark has one. The zero value is empty.
type XAList struct {
	byNumber *immutable.SortedMap[int, *Undecided]
	next     int
}

// With returns a list with one more, and the number of that.
func (l XAList) With(xa *Undecided) (_ XAList, number int) {
	if l.byNumber == nil {
		l.byNumber = immutable.NewSortedMap[int, *Undecided](nil)
	}
	return XAList{l.byNumber.Set(l.next, xa), l.next + 1}, l.next
}

// Without takes the number of one that it has.
func (l XAList) Without(number int) XAList {
	if l.Len() == 1 {
		return XAList{}
	}
	return XAList{l.byNumber.Delete(number), l.next}
}

// Len counts them.
func (l XAList) Len() int {
	if l.byNumber == nil {
		return 0
	}
	return l.byNumber.Len()
}

// All yields each with its number.
func (l XAList) All(yield func(int, *Undecided) bool) {
	if l.byNumber == nil {
		return
	}
	for each := l.byNumber.Iterator(); !each.Done(); {
		if number, xa, _ := each.Next(); !yield(number, xa) {
			return
		}
	}
}

// Oldest returns nil for an empty list.
func (l XAList) Oldest() *Undecided {
	for _, xa := range l.All {
		return xa
	}
	return nil
}

// Positions returns where they were prepared.
func (l XAList) Positions() (positions []config.Position) {
	for _, xa := range l.All {
		positions = append(positions, xa.Position)
	}
	return positions
}

// MarshalJSON writes an array.
func (l XAList) MarshalJSON() ([]byte, error) {
	all := make([]*Undecided, 0, l.Len())
	for _, xa := range l.All {
		all = append(all, xa)
	}
	return json.Marshal(all)
}

// UnmarshalJSON reads one.
func (l *XAList) UnmarshalJSON(text []byte) error {
	var all []Undecided
	err := json.Unmarshal(text, &all)
	*l = XAList{}
	for xa := range slices.Values(all) {
		*l, _ = l.With(&xa)
	}
	return err
}
