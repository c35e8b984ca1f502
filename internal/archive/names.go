package archive

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// naming has the choices that give files their names. They last, since keys and checkpoints have those names.
type naming struct {
	// ownNames has the server's name for each stored one that a backup tool may have changed.
	ownNames map[string]string
	// keepsNames is for a pipeline that has begun under the stored names.
	keepsNames bool
	// unlabelled is the server whose files need no label. With labelsAll there is none.
	unlabelled uint32
	labelsAll  bool
}

var (
	// collectorName is what Percona's operator for PXC calls a binlog: its first time, lately its number, and a hash of its GTIDs.
	collectorName = regexp.MustCompile(`^binlog_\d+_(?:(\d{6,18})_)?[0-9a-f]{32}$`)
	// mayHavePrefix is for a series' name. It spares the usual ones a look at a file's end.
	mayHavePrefix = regexp.MustCompile(`_|[-.](mysql-?bin|mariadb-bin|binlog)$`)
)

// ownName takes a name with no label.
func (a *Archive) ownName(stored string) string {
	if own := a.ownNames[stored]; own != "" && !a.keepsNames {
		return own
	}
	return stored
}

// giveOwnNames undoes a backup tool's renaming, by the Rotate events that files end in.
func (a *Archive) giveOwnNames(ctx context.Context, s *source) error {
	var collected, prefixed []File
	for _, file := range s.files {
		switch base := path.Base(file.Name); {
		case a.keepsNames || a.ownNames[base] != "":
		case collectorName.MatchString(base):
			collected = append(collected, file)
		case Number(base) > 0 && mayHavePrefix.MatchString(Series(base)):
			prefixed = append(prefixed, file)
		}
	}
	if err := a.nameCollected(ctx, collected); err != nil {
		return err
	}
	if err := a.namePrefixed(ctx, prefixed, s.files); err != nil {
		return err
	}
	for i, file := range s.files {
		s.files[i].Name = beside(file.Name, a.ownName(path.Base(file.Name)))
	}
	return nil
}

// nextName returns what a file calls the one after it, or "".
func (a *Archive) nextName(ctx context.Context, file File) (string, error) {
	end, err := a.storedTail(ctx, file)
	if err == nil && end.closing() == nil && path.Base(file.Path) != path.Base(file.Name) { // it is wrapped in something
		end, err = a.contentTail(ctx, file)
	}
	return end.nextName(), err
}

// mostTails is how many files of a series are asked for its name. The last is often still open.
const mostTails = 3

// namePrefixed takes off what stands before the server's name for a series.
func (a *Archive) namePrefixed(ctx context.Context, files, all []File) error {
	var known []string // the servers' own series
	for _, file := range all {
		if own := a.ownNames[path.Base(file.Name)]; own != "" && !slices.Contains(known, Series(own)) {
			known = append(known, Series(own))
		}
	}
	seriesIn := func(name string) int {
		return slices.IndexFunc(known, func(own string) bool { return strings.HasSuffix(Series(name), own) })
	}
	sortByNumber(files)
	asked, failed := map[string]int{}, 0
	for _, file := range slices.Backward(files) {
		if seriesIn(file.Name) >= 0 || asked[Series(file.Name)] == mostTails || failed == 3*mostTails {
			continue
		}
		asked[Series(file.Name)]++
		next, err := a.nextName(ctx, file)
		if err != nil {
			return err
		}
		if next != "" && follows(Successor(file.Name), next) {
			known = append(known, Series(next))
		} else {
			failed++
		}
	}
	for _, file := range files {
		base := path.Base(file.Name)
		a.ownNames[base] = base
		if at := seriesIn(base); at >= 0 {
			a.ownNames[base] = known[at] + path.Ext(base)
		}
	}
	return a.keepServersApart(ctx, files)
}

// keepServersApart leaves the prefixes on if they tell servers apart that have no GTIDs.
func (a *Archive) keepServersApart(ctx context.Context, files []File) error {
	var lasts []File
	for _, series := range bySeries(files) {
		lasts = append(lasts, series[len(series)-1])
	}
	if len(lasts) < 2 {
		return nil
	}
	err := a.readHeads(ctx, lasts)
	if a.areOfOneServer(lasts) || a.haveGTIDs(lasts) {
		return err
	}
	for _, file := range files {
		a.ownNames[path.Base(file.Name)] = path.Base(file.Name)
	}
	return err
}

// nameCollected leaves a file its stored name if no Rotate event gives the server's.
func (a *Archive) nameCollected(ctx context.Context, files []File) error {
	if err := a.readHeads(ctx, files); err != nil {
		return err
	}
	series, asked, names := map[uint32]string{}, map[uint32]int{}, make([]string, len(files))
	readers, whileReading := errgroup.WithContext(ctx)
	readers.SetLimit(mostReaders)
	var err error
	for i, file := range slices.Backward(files) {
		switch server := a.heads[file.version()].ServerID; {
		case collectorName.FindStringSubmatch(path.Base(file.Name))[1] == "":
			readers.Go(func() (err error) {
				names[i], err = a.nextName(whileReading, file)
				return err
			})
		case series[server] == "" && asked[server] < mostTails && err == nil:
			names[i], err = a.nextName(ctx, file)
			series[server], asked[server] = Series(names[i]), asked[server]+1
		}
	}
	if err := errors.Join(err, readers.Wait()); err != nil {
		return err
	}
	for i, file := range files {
		base, head := path.Base(file.Name), a.heads[file.version()]
		switch number := collectorName.FindStringSubmatch(base)[1]; {
		case head.sum == 0: // it may not be whole yet
		case number != "":
			a.ownNames[base] = cmp.Or(series[head.ServerID], "binlog") + "." + number
		case names[i] != "":
			a.ownNames[base] = numbered(Series(names[i]), Number(names[i])-1)
		default:
			a.ownNames[base] = base
		}
	}
	return nil
}
