package archive

import (
	"context"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

const (
	// listingSpacing keeps listing to a two-hundredth of the time that a run waits.
	listingSpacing = 200
	// longestBucketSpacing keeps a bucket's own interval in force.
	longestBucketSpacing = time.Second
	// timeGrain is the coarsest that a file system keeps a folder's time in.
	timeGrain = 2 * time.Second
)

// A listing says when all the files were last looked at.
type listing struct {
	at   time.Time
	took time.Duration
	// folder is the last file's, and changed is its time before that listing, or zero if that could hide a later change.
	folder  string
	changed time.Time
}

func (a *Archive) beginListing() (l listing) {
	if l.at = time.Now(); len(a.Files) > 0 {
		l.folder = storage.Dir(a.Files[len(a.Files)-1].Path)
		if changed := storage.ChangedAt(l.folder); time.Since(changed).Abs() > timeGrain {
			l.changed = changed
		}
	}
	return l
}

// glance looks only at the last file and at its folder, and reports whether that is enough for now. Listing a large archive
// at each poll would take half a core.
func (a *Archive) glance(ctx context.Context, open int) bool {
	since := time.Since(a.listing.at)
	if open < 0 || open != len(a.Files)-1 || since >= listingSpacing*a.listing.took {
		return false
	}
	last := a.Files[open]
	if storage.IsURL(last.Path) {
		return since < longestBucketSpacing
	}
	if a.listing.changed.IsZero() || storage.Dir(last.Path) != a.listing.folder || !storage.ChangedAt(a.listing.folder).Equal(a.listing.changed) {
		return false
	}
	now, err := storage.Local{}.List(ctx, last.Path)
	if err != nil || !storage.IsFile(now, last.Path) || a.hasPieces {
		return false
	}
	if last.Size, last.modified = now[0].Size, now[0].Modified; last != a.Files[open] {
		a.Files, a.offsets = append(slices.Clone(a.Files[:open]), last), append(slices.Clone(a.offsets[:open+1]), a.offsets[open]+last.Size)
	}
	return true
}
