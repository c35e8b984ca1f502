package archive

import (
	"fmt"
	"path"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ErrGap says that part of the log is missing.
var ErrGap = &parser.Fault{
	Problem: "the archive has a gap",
	Remedy:  "Add what is missing; to go on without it, set source.allow_gaps",
}

// A History is the GTIDs up to some point of a stream. Checkpoints store it.
type History struct {
	All parser.GTIDSet `json:"gtids"`
	// Server is what the open file's server had logged, which its next file must agree with. It is nil if that isn't known.
	Server *parser.GTIDSet `json:"server_gtids,omitempty"`
	// Before is what came before the first file.
	Before *parser.GTIDSet `json:"gtids_before,omitempty"`
	// Joined is true once a second server's log is read, which repeats some of the first's.
	Joined bool `json:"joined,omitempty"`
	// HasGTIDs is true if the last transaction had one. A server that has stopped giving them still lists its old ones.
	HasGTIDs bool `json:"has_gtids,omitempty"`
}

// Add notes a transaction.
func (h *History) Add(g parser.GTID) {
	h.All.Add(g)
	h.HasGTIDs = !g.IsZero()
	if h.Server != nil {
		h.Server.Add(g)
	}
}

// Begin notes what a file says came before it.
func (h *History) Begin(previous *parser.GTIDSet) {
	if h.Before == nil && h.All.IsEmpty() {
		h.Before = previous
	}
	h.All.AddSet(*previous)
	h.Server = new(previous.Clone())
}

// Clone returns a copy that later changes don't reach.
func (h History) Clone() History {
	if h.All = h.All.Clone(); h.Server != nil {
		h.Server = new(h.Server.Clone())
	}
	return h
}

// noteNext takes what an event says of the next file.
func (b *Bookmark) noteNext(e *parser.Event, relay bool) error {
	switch {
	case e.Type == parser.EventStop:
		b.NextFile = Successor(b.File)
	// A relay log also holds its source's rotations.
	case e.Type == parser.EventRotate && (!relay || e.Flags&parser.FlagRelayLog != 0):
		rotate, err := e.Rotate()
		b.NextFile = beside(b.File, path.Base(strings.ReplaceAll(rotate.File, `\`, "/")))
		return err
	}
	return nil
}

// A Junction says how a file joins the one before it.
type Junction struct {
	// Crashed: the server died in the earlier file, so a transaction that is cut off there never committed.
	Crashed bool
	// Failover: the later file is another server's, and has all that it got of the earlier one's transactions.
	Failover bool
	// Overlaps: the later file may repeat transactions.
	Overlaps bool
	// RunsOn: both are relay logs, in which a transaction can run on into the next file.
	RunsOn bool
	// Gap is an error that wraps [ErrGap] if something is missing.
	Gap error
	// Later is the head of the later file.
	Later Head
}

func join(end *Bookmark, earlier *Head, next File, later *Head, history *History) (j Junction) {
	var gap error
	from, to := end.File, next.Name
	hasGTIDs := later.Previous != nil && !history.All.IsEmpty()
	sameServer := earlier.ServerID == later.ServerID || earlier.ServerID == 0
	switch want := end.NextFile; {
	case hasGTIDs && !sameServer:
		if missing := history.All.Lacks(later.Previous); !missing.IsEmpty() {
			gap = ErrGap.With("%s is another server's, and had logged %s before it, which no earlier file holds", to, missing.String())
		}
		j.Failover = true
	case !sameServer && !follows(to, Successor(from)):
		gap = ErrGap.With("%s is another server's, and only GTIDs could show how the two logs join", to)
	case want == "" && !later.afterStart:
		gap = ErrGap.With("the file has no closing event, and the server did not crash: this copy was cut short%s",
			missingGTIDs(history.Server, later.Previous))
	default:
		j.Crashed, j.RunsOn = want == "", earlier.Relay && later.Relay
		if j.Crashed {
			want = Successor(from)
		}
		gap = gapInSeries(want, to, history.Server, later)
	}
	j.Later, j.Overlaps = *later, next.group != 0
	switch missing, isProved := lackedByGTID(history, later, next.group != 0); {
	case gap == nil || !sameServer || !isProved:
	case missing.IsEmpty():
		j.Crashed, gap = end.NextFile == "", nil
	case next.group != 0: // names say nothing here
		gap = ErrGap.With("the server had logged %s before the transactions of %s, and no file holds that", missing.String(), to)
	}
	if gap != nil {
		j.Crashed, j.RunsOn, j.Gap = false, false, &parser.Error{File: from, Offset: end.Offset, Err: gap}
	}
	return j
}

// lackedByGTID returns what is missing before a file, if GTIDs can tell that alone. Backup tools leave out files with no transaction.
func lackedByGTID(history *History, later *Head, mayOverlap bool) (missing parser.GTIDSet, isProved bool) {
	switch {
	case !history.HasGTIDs || history.Server == nil || later.Previous == nil || later.isAnonymous:
		return missing, false
	case mayOverlap:
		return history.All.Lacks(later.Previous), true
	}
	return history.Server.Lacks(later.Previous), new(later.Previous.Lacks(history.Server)).IsEmpty()
}

// follows lets backup jobs put something in front of a name, and labels differ.
func follows(name, wanted string) bool { return strings.HasSuffix(path.Base(name), path.Base(wanted)) }

func gapInSeries(want, to string, logged *parser.GTIDSet, later *Head) error {
	known := logged != nil && later.Previous != nil
	var missing, extra parser.GTIDSet
	if known {
		missing, extra = logged.Lacks(later.Previous), later.Previous.Lacks(logged)
	}
	// A server that restarts under a new name for its logs can only be followed by GTID.
	renamed := known && !logged.IsEmpty() && later.afterStart && Series(want) != Series(to)
	switch {
	case !extra.IsEmpty() && (!follows(to, want) || !later.continues(logged)):
		return otherHistory(to, &extra)
	case !follows(to, want) && (!renamed || !missing.IsEmpty()):
		return ErrGap.With("%s%s", missingFiles(want, to), missingGTIDs(logged, later.Previous))
	case !missing.IsEmpty():
		return ErrGap.With("the server had logged %s before %s, and no file holds that: this copy may be cut short", missing.String(), to)
	}
	return nil
}

func otherHistory(file string, extra *parser.GTIDSet) error {
	return ErrGap.With("%s does not know of %s, which came before it: the server's log was reset, or the files are of different servers",
		file, extra.String())
}

func missingFiles(want, next string) string {
	if Series(want) == Series(next) && Number(next) > Number(want)+1 {
		return fmt.Sprintf("%s should follow, and the next file is %s: %d files are missing", want, next, Number(next)-Number(want))
	}
	return fmt.Sprintf("%s should follow, and the next file is %s", want, next)
}

func missingGTIDs(logged, previous *parser.GTIDSet) string {
	if logged == nil || previous == nil {
		return ""
	}
	if missing := logged.Lacks(previous); !missing.IsEmpty() {
		return "; the missing GTIDs are " + missing.String()
	}
	return ""
}
