package archive

import (
	"context"
	"iter"
	"path"
	"sort"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A FileHead is what a file's head shows.
type FileHead struct {
	Head
	Name string
	Err  error // why it can't be opened
	Gap  error // between it and the file before
}

// mostScans is how many files are read through, to learn whether those that are missing after them had transactions.
const mostScans = 8

// Heads looks at the files from a place on. In a bucket it looks only at the first, and at those beside a break in the names.
func (a *Archive) Heads(ctx context.Context, from int) iter.Seq[FileHead] {
	return func(yield func(FileHead) bool) {
		var earlier FileHead
		files, scans := a.Files[from:], 0
		continues := func(i int) bool { return i == len(files) || i > 0 && files[i].Name == Successor(files[i-1].Name) }
		for i, file := range files {
			if storage.IsURL(file.Path) && continues(i) && continues(i+1) {
				earlier = FileHead{}
				continue
			}
			s := FileHead{Name: file.Name}
			s.Head, s.Err = a.head(ctx, a.options.Store, file)
			var gap error
			if s.Err == nil && earlier.Name != "" && file.group == 0 {
				gap = gapBetweenHeads(earlier.Name, &earlier.Head, s.Name, &s.Head)
			}
			if gap != nil && !continues(i) && s.Previous != nil && !s.Previous.IsEmpty() && !s.isAnonymous {
				scans++
				if scans > mostScans || a.leadsUpTo(ctx, files[i-1], &s.Head) {
					gap = nil
				}
			}
			if gap != nil {
				s.Gap = &parser.Error{File: s.Name, Offset: int64(len(parser.Magic)), Err: gap}
			}
			earlier = s
			if !yield(s) {
				return
			}
		}
	}
}

// leadsUpTo reports whether a file may have all the GTIDs before a later one. The replay itself finds what can't be read.
func (a *Archive) leadsUpTo(ctx context.Context, file File, later *Head) bool {
	opened, err := a.open(ctx, a.options.Store, file)
	if err != nil {
		return true
	}
	defer opened.close()
	var logged parser.GTIDSet
	var event parser.Event
	for err = opened.NextInto(&event); err == nil; err = opened.NextInto(&event) {
		switch event.Type {
		case parser.EventPreviousGTIDs, parser.EventGTIDList:
			logged, _ = event.PreviousGTIDs()
		case parser.EventGTID, parser.EventTaggedGTID, parser.EventMariaDBGTID:
			start, _ := event.GroupStart()
			logged.Add(start.GTID)
		}
	}
	return !isEnd(err) || new(logged.Lacks(later.Previous)).IsEmpty()
}

func gapBetweenHeads(from string, earlier *Head, to string, later *Head) error {
	if earlier.ServerID != later.ServerID || Series(path.Base(from)) != Series(path.Base(to)) || Number(to) < Number(from) {
		return nil // only reading can tell
	}
	if Number(to) > Number(from)+1 {
		return ErrGap.With("%s", missingFiles(Successor(from), to))
	}
	if earlier.Previous != nil && later.Previous != nil {
		if extra := later.Previous.Lacks(earlier.Previous); !extra.IsEmpty() {
			return otherHistory(to, &extra)
		}
	}
	return nil
}

// HeadAt reads that of one file.
func (a *Archive) HeadAt(ctx context.Context, index int) (Head, error) {
	return a.head(ctx, a.options.Store, a.Files[index])
}

// LastBefore returns the place of the last file whose head meets a condition, or zero. That must hold for no file after one that fails it.
// It reads few heads, and only of the first server's files, since a later server's may lack some of that one's transactions.
func (a *Archive) LastBefore(ctx context.Context, holds func(*Head) bool) int {
	series := Series(a.Files[0].Name)
	first, _ := a.HeadAt(ctx, 0) // reading tells why a file has none
	return max(sort.Search(len(a.Files), func(i int) bool {
		head, err := a.HeadAt(ctx, i)
		return err != nil || Series(a.Files[i].Name) != series || head.ServerID != first.ServerID || !holds(&head)
	})-1, 0)
}
