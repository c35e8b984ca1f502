package compare

import (
	"slices"
	"time"
)

// headSize is how many records in a row can hardly be there by chance.
const headSize = 16

// A head is the log's first records for a partition, if those have no position. Where the partition has them, the range begins.
type head struct {
	records []headRecord
	open    []headRun // runs of the partition's records that match so far
	found   headRun   // zero if there is none
	seen    int
	// isAmbiguous is true if the range could as well begin at a later run, as when one row is switched on and off.
	isAmbiguous bool
}

type headRecord struct {
	group, content uint64
	was, is        State
}

// A headRun is a run of records that equal the head's first.
type headRun struct {
	offset         int64
	number, length int
	// isEarly is true if the clocks say that it was written before the head was committed.
	isEarly bool
}

func (h *head) add(e *entry, was, is State) {
	if len(h.records) < headSize {
		h.records = append(h.records, headRecord{e.group, e.content, was, is})
	}
}

// see takes the partition's next record that has a key.
func (h *head) see(r *record, committed time.Time) {
	if len(h.records) == 0 {
		return
	}
	open := append(h.open, headRun{offset: r.order, number: h.seen, isEarly: r.written < committed.Truncate(time.Millisecond).UnixMicro()})
	h.open, h.seen = open[:0], h.seen+1
	for _, run := range open {
		if run.length == len(h.records) {
			if run.length == headSize || !run.isEarly {
				h.choose(run)
			}
		} else if next := &h.records[run.length]; next.group == r.group && next.content == r.content {
			run.length++
			h.open = append(h.open, run)
		}
	}
}

// end takes the runs that the partition ends with, since a writer can have stopped anywhere.
func (h *head) end() {
	for _, run := range h.open {
		h.choose(run)
	}
}

// choose keeps the first run. A later one is that sent again, unless the records before it can be older than the head.
func (h *head) choose(run headRun) {
	if h.found.length == 0 {
		h.found = run
		return
	}
	before := run.number - h.found.number
	h.isAmbiguous = h.isAmbiguous || before > h.found.length && h.found.isEarly || couldRecur(h.records[:min(before, h.found.length)])
}

// isSure reports whether it was found, and earlier changes can't have made the same records.
func (h *head) isSure() bool {
	return !h.isAmbiguous && (h.found.length == headSize || !couldRecur(h.records[:h.found.length]))
}

// couldRecur reports whether some records may leave every key as they found it.
func couldRecur(records []headRecord) bool {
	for i, first := range records {
		isOfKey := func(r headRecord) bool { return r.group == first.group }
		was, is := first.was, first.is
		for _, later := range records[i:] {
			if isOfKey(later) {
				is = later.is
			}
		}
		isChanged := was != is && was != Unknown && is != Unknown && (was == Absent || is == Absent || was != Exists && is != Exists)
		if isChanged && !slices.ContainsFunc(records[:i], isOfKey) {
			return false
		}
	}
	return true
}
