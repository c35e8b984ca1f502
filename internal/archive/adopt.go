package archive

import (
	"context"
	"path"
	"slices"
)

// Adopt makes the archive's names and order fit a checkpoint, which may be from when it had other files.
func (a *Archive) Adopt(ctx context.Context, b *Bookmark, history *History) error {
	if b.File != "" && a.adoptNames(b) {
		if err := a.Relist(ctx); err != nil {
			return err
		}
	}
	if at := a.Index(b.File); at >= 0 && a.Files[at].group != 0 {
		a.setFiles(a.withUnreadAfter(at, history))
	}
	return nil
}

// adoptNames reports whether it has changed how files are named.
func (a *Archive) adoptNames(b *Bookmark) bool {
	base, at := path.Base(b.File), a.Index(b.File)
	same := slices.IndexFunc(a.Files, func(f File) bool {
		return f.group != 0 && path.Base(f.Name) == base && a.headOf(f).sum == b.FileSum
	})
	isRenamed := func(stored string) bool { return a.ownName(stored) != stored }
	switch {
	case at >= 0 && (same < 0 || a.headOf(a.Files[at]).sum == b.FileSum):
		return false
	case b.NextFile != "" && isRenamed(path.Base(b.NextFile)), isRenamed(base):
		a.keepsNames = true
	case serverLabel.MatchString(b.File):
		a.labelsAll = true
	case same >= 0:
		a.unlabelled = a.headOf(a.Files[same]).ServerID
	default:
		return false
	}
	return true
}

// withUnreadAfter moves behind a file all of its group that may hold more than has been read, and the rest before it.
// Another server's file can arrive late, and sort before the checkpoint's.
func (a *Archive) withUnreadAfter(at int, history *History) []File {
	current := a.Files[at]
	from := slices.IndexFunc(a.Files, func(f File) bool { return f.group == current.group })
	to := from
	for to < len(a.Files) && a.Files[to].group == current.group {
		to++
	}
	// A file has been read if a later one of its server begins within what has.
	reached := map[uint32]File{}
	for _, file := range a.Files[from:to] {
		head := a.headOf(file)
		if latest, has := reached[head.ServerID]; history.All.ReachesAll(head.Previous) && (!has || a.compareStarts(file, latest) > 0) {
			reached[head.ServerID] = file
		}
	}
	var read, unread []File
	for _, file := range a.Files[from:to] {
		latest, has := reached[a.headOf(file).ServerID]
		switch {
		case file == current:
		case has && path.Base(file.Name) != path.Base(latest.Name) && a.compareStarts(file, latest) < 0:
			read = append(read, file)
		default:
			unread = append(unread, file)
		}
	}
	return slices.Concat(a.Files[:from], read, []File{current}, unread, a.Files[to:])
}
