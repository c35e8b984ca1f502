package archive

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// ByGTID reports whether a position in the server's log may mean nothing in this archive, since that is of several servers or was cut anew.
func (a *Archive) ByGTID() bool { return a.byGTID }

func (a *Archive) headOf(file File) *Head { return new(a.heads[file.version()]) }

// areOfOneServer goes by the heads that have been read, as haveGTIDs does.
func (a *Archive) areOfOneServer(files []File) bool {
	var server uint32
	return !slices.ContainsFunc(files, func(f File) bool {
		id := a.headOf(f).ServerID
		server = cmp.Or(server, id)
		return id != 0 && id != server
	})
}

func (a *Archive) haveGTIDs(files []File) bool {
	return !slices.ContainsFunc(files, func(f File) bool {
		h := a.headOf(f)
		return !h.Bare && h.sum != 0 && (h.Previous == nil || h.isAnonymous)
	})
}

// orderByGTID is for a source whose names don't give its order. Each stretch of one server's files is read whole, the earliest first.
func (a *Archive) orderByGTID(ctx context.Context, s *source, group int) error {
	isNeeded, err := a.needsGTIDs(ctx, s)
	if err == nil && isNeeded {
		err = a.readHeads(ctx, s.files)
	}
	if err != nil || !isNeeded || !a.haveGTIDs(s.files) {
		return err
	}
	files, err := a.withHeads(ctx, s.files)
	if err != nil || len(files) == 0 {
		return err
	}
	slices.SortStableFunc(files, a.compareStarts)
	for len(files) > 1 && a.headOf(files[0]).isEmpty {
		a.passOver(slog.LevelDebug, files[0].Path, "it has no transaction")
		files = files[1:]
	}
	servers := groupBy(files, func(f File) uint32 { return a.headOf(f).ServerID })
	if !a.areRelated(servers) {
		return nil
	}
	var stretches [][]File
	a.unlabelled = cmp.Or(a.unlabelled, a.headOf(files[0]).ServerID)
	for _, ofOne := range servers {
		if err := a.checkOneHistory(ofOne); err != nil {
			return err
		}
		a.label(ofOne, group)
		stretches = append(stretches, stretchesOf(ofOne)...)
	}
	slices.SortStableFunc(stretches, func(x, y []File) int { return a.compareStarts(x[0], y[0]) })
	s.files, a.byGTID = slices.Concat(stretches...), true
	if group == 1 {
		a.earliest = a.headOf(s.files[0]).Previous
	}
	return nil
}

// needsGTIDs reads only the heads at the breaks in the names, so none for a plain series.
func (a *Archive) needsGTIDs(ctx context.Context, s *source) (bool, error) {
	if err := a.noteRewriting(ctx, s); err != nil {
		return false, err
	}
	if slices.ContainsFunc(s.files, func(f File) bool {
		return collectorName.MatchString(storedName(f.Path)) && !a.keepsNames || a.labelsAll
	}) {
		return true, nil
	}
	for _, series := range bySeries(s.files) {
		var atBreaks []File
		for i, file := range series {
			_, inBundle := bundle.Split(file.Path)
			if inBundle != "" || i > 0 && !isNext(series[i-1], file) || i+1 < len(series) && !isNext(file, series[i+1]) {
				atBreaks = append(atBreaks, file)
			}
		}
		if err := a.readHeads(ctx, atBreaks); err != nil || a.contradictsNames(atBreaks) {
			return err == nil, err
		}
	}
	return false, nil
}

func isNext(file, next File) bool { return Number(next.Name) == Number(file.Name)+1 }

// contradictsNames takes files in the order of their numbers.
func (a *Archive) contradictsNames(files []File) bool {
	files = slices.DeleteFunc(slices.Clone(files), func(f File) bool { return a.headOf(f).Previous == nil })
	for i, file := range files {
		head, before := a.headOf(file), files[max(i-1, 0)]
		isTwin, isOtherServer := file.Name == before.Name, head.ServerID != a.headOf(before).ServerID
		if head.isPiece || isTwin && head.sum != a.headOf(before).sum || isOtherServer && a.compareStarts(before, file) > 0 {
			return true
		}
	}
	return false
}

// noteRewriting finds Percona Binlog Server's own files. It writes each as a server that has just started, under its own id.
func (a *Archive) noteRewriting(ctx context.Context, s *source) error {
	if !s.isOfBinlogServer || len(s.files) == 0 {
		return nil
	}
	last := slices.MaxFunc(s.files, func(x, y File) int { return compareNames(x.Name, y.Name) })
	err := a.readHeads(ctx, []File{last})
	if head := a.headOf(last); head.isRewritten() && !a.isRewritten {
		a.byGTID, a.isRewritten = true, true
		a.options.Logger.Warn("Percona Binlog Server has cut the log anew, so the files and offsets in records are its own, "+
			"and a connector's place is found and handed back by GTID", "path", s.path)
	}
	return err
}

// withHeads leaves out what is still being written, and fails at what can't be read.
func (a *Archive) withHeads(ctx context.Context, files []File) (readable []File, _ error) {
	for _, file := range files {
		head, err := a.head(ctx, a.options.Store, file)
		switch {
		case err == nil && head.Previous != nil:
			readable = append(readable, file)
		case a.options.Growing && (err == nil || MayBeUnwritten(err)):
		case err == nil:
			return nil, &parser.Error{File: file.Path, Err: parser.ErrCutHeader.With("it ends before its list of GTIDs")}
		default:
			return nil, err
		}
	}
	return readable, nil
}

// compareStarts orders two files by the GTIDs before them, or where neither has all of the other's, by time.
func (a *Archive) compareStarts(x, y File) int {
	first, second := a.headOf(x), a.headOf(y)
	switch isEarlier, isLater := second.Previous.ReachesAll(first.Previous), first.Previous.ReachesAll(second.Previous); {
	case isEarlier && !isLater:
		return -1
	case isLater && !isEarlier:
		return 1
	}
	return cmp.Or(cmp.Compare(first.Time, second.Time), compareNames(x.Name, y.Name))
}

// groupBy keeps the files' order, within each group and among the groups.
func groupBy[K comparable](files []File, keyOf func(File) K) (groups [][]File) {
	places := map[K]int{}
	for _, file := range files {
		key := keyOf(file)
		if _, isKnown := places[key]; !isKnown {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], file)
	}
	return groups
}

// bySeries returns the files of each series, by number.
func bySeries(files []File) [][]File {
	groups := groupBy(files, func(f File) string { return Series(f.Name) })
	for _, series := range groups {
		sortByNumber(series)
	}
	return groups
}

// areRelated reports whether each server shares some GTID with those before it, unlike two clusters whose files lie in one folder.
func (a *Archive) areRelated(servers [][]File) bool {
	var all parser.GTIDSet
	for i, files := range servers {
		var own parser.GTIDSet
		for _, file := range []File{files[0], files[len(files)-1]} {
			own.AddSet(*a.headOf(file).Previous)
			own.Add(a.headOf(file).first)
		}
		if i > 0 && new(all.Lacks(&own)).String() == own.String() && new(own.Lacks(&all)).String() == all.String() {
			return false
		}
		all.AddSet(own)
	}
	return true
}

// checkOneHistory refuses a server that has given the same GTIDs twice, since the second ones would pass for repeats.
func (a *Archive) checkOneHistory(files []File) error {
	for i := 1; i < len(files); i++ {
		x, y := files[i-1], files[i]
		earlier, later := a.headOf(x), a.headOf(y)
		isInSeries := Number(y.Name) > 0 && Series(x.Name) == Series(y.Name)
		if later.Time < earlier.Time || isInSeries && Number(y.Name) < Number(x.Name) || x.Name == y.Name && later.Time != earlier.Time {
			return storage.SetupErrorf("%s and %s have the same server id, and their GTIDs, times and numbers disagree: "+
				"the server's log was reset, or it was restored from a backup. Give the files of one history at a time", x.Path, y.Path)
		}
	}
	return nil
}

var serverLabel = regexp.MustCompile(`(^|/)server-\d+/`)

// label keeps the names of one server's files apart from another's, and a file's later pieces from its beginning.
func (a *Archive) label(files []File, group int) {
	sums := map[string]uint32{} // of the files that keep their names
	for i := range files {
		file, head, folder := &files[i], a.headOf(files[i]), ""
		if a.labelsAll || head.ServerID != a.unlabelled {
			folder = fmt.Sprintf("server-%d", head.ServerID)
		}
		if sum := cmp.Or(sums[file.Name], head.sum); head.isPiece || sum != head.sum {
			folder = path.Join(folder, pieceLabel(*file))
		} else {
			sums[file.Name] = sum
		}
		if head.isPiece && !a.hasPieces {
			a.hasPieces = true
			a.options.Logger.Warn("some files lack their first transactions, so the offsets in their records are not the server's, "+
				"and a connector's place is found and handed back by GTID", "such_as", file.Path)
		}
		file.Name, file.group = path.Join(path.Dir(file.Name), folder, path.Base(file.Name)), group
	}
}

// pieceLabel returns the folder of the file or of its bundle, and that bundle's name if it says more than MOCO's does.
func pieceLabel(file File) string {
	around, _ := bundle.Split(file.Path)
	if name := storedName(around); around != "" && name != "binlog" {
		return name
	}
	return path.Base(storage.Dir(cmp.Or(around, file.Path)))
}

func stretchesOf(files []File) (stretches [][]File) {
	for i, file := range files {
		if i == 0 || Number(file.Name) > Number(files[i-1].Name)+1 {
			stretches = append(stretches, nil)
		}
		stretches[len(stretches)-1] = append(stretches[len(stretches)-1], file)
	}
	return stretches
}
