package archive

import (
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// When MySQL begins a file, it waits only for the commits that have an XID. So the file's list of previous GTIDs
// can omit some of the last, such as that of an XA COMMIT (MySQL bug 118797). The list of a later file has them again.

// mostOmitted is more than commit at once.
const mostOmitted = 1000

// MayOmit reports whether the file's list lacks a number shortly before that of its first transaction.
func (h *Head) MayOmit() bool {
	return !h.afterStart && !h.first.MariaDB && h.first.Number > 1 && !h.Previous.ReachesAll(new(numbersBefore(h.first, mostOmitted)))
}

// continues reports whether the file goes on right after what is known to be logged, whatever its list says.
// A server that was reset or restored would use some of those numbers again.
func (h *Head) continues(logged *parser.GTIDSet) bool {
	if logged == nil || h.Previous == nil || h.afterStart || h.first.MariaDB {
		return false
	} else if kind := h.firstHeader.Type; kind == parser.EventRotate || kind == parser.EventStop { // the next file will tell
		return true
	}
	earlier := h.first
	earlier.Number--
	return logged.Contains(earlier) && !logged.Contains(h.first)
}

// numbersBefore returns at most so many of the GTIDs that its server gives before one, which is not its first.
func numbersBefore(g parser.GTID, most uint64) parser.GTIDSet {
	last := g.Number - 1
	g.Number -= min(most, last)
	earlier, _ := parser.ParseGTIDSet(fmt.Sprintf("%s-%d", g, last)) // it is one that an event has had
	return earlier
}
