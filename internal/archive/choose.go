package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const binlogServerFile = "metadata.json"

var (
	temporaryName = regexp.MustCompile(`(?i)^\.|(~|\.(te?mp|part|partial|filepart|crdownload|download|inprogress|gstmp|_COPYING_|swp))$`)
	packedName    = regexp.MustCompile(`(?i)\.\d{6,}\.(lzo|7z|gpg|pgp|age|enc|xbcrypt)$`)
	copyName      = regexp.MustCompile(`\.\d{6,}\D`)
	// sidePath has what backup tools keep beside binlogs: notes, full backups and their chunks.
	sidePath   = regexp.MustCompile(`(-gtid-set|\.json|/index\.yaml|/dump\.tar|\.\d{20})$|/(last-binlog-set-[^/]*$|basebackups_005/)`)
	innoDBName = regexp.MustCompile(`(?i)\d\.ibb$`)
	logsName   = regexp.MustCompile(`(?i)bin|log`)
)

func isNumbered(f File) bool {
	return Number(f.Name) > 0 && !temporaryName.MatchString(path.Base(f.Name))
}

func hasBinlogName(f File) bool { return isNumbered(f) || collectorName.MatchString(path.Base(f.Name)) }

// choose keeps the source's binlogs. A file with a binlog's name is kept unseen,
// so that a damaged one is an error and not passed over.
func (a *Archive) choose(ctx context.Context, s *source) error {
	if err := a.expandBundles(ctx, s); err != nil {
		return err
	}
	c := chooser{Archive: a, source: s, found: s.files, hasBinlogs: slices.ContainsFunc(s.files, hasBinlogName)}
	if s.named && !c.hasBinlogs {
		return a.expandIndexes(ctx, s)
	}
	s.files = nil
	for _, file := range c.found {
		isWanted, err := c.isWanted(ctx, file)
		if err != nil {
			return err
		} else if isWanted {
			s.files = append(s.files, file)
		}
	}
	switch {
	case len(s.files) > 0 || a.options.Growing:
		return c.checkStrays(ctx)
	case len(c.found) == 0:
		c.content = "the folder is empty"
	case c.content == "":
		c.content = "only files that are temporary, copies, or a backup tool's own"
	}
	return fmt.Errorf("%s: %w. %s", s.path, errNoBinlogs.With("%s", c.content), errNoBinlogs.Remedy)
}

// expandBundles puts their files in their place. Beside loose binlogs only a name can show that a bundle is not a whole server's backup.
func (a *Archive) expandBundles(ctx context.Context, s *source) error {
	found, hasLoose, isNamed := s.files, slices.ContainsFunc(s.files, hasBinlogName), s.named
	s.files = nil
	for _, file := range found {
		base := path.Base(file.Path)
		if !bundle.IsName(base) || temporaryName.MatchString(base) ||
			!isNamed && (sidePath.MatchString(file.Path) || hasLoose && !logsName.MatchString(base)) {
			s.files = append(s.files, file)
			continue
		}
		members, err := a.options.Store.List(ctx, bundle.Inside(file.Path))
		switch fault, isFault := errors.AsType[*parser.Fault](err); {
		case a.options.Growing && MayBeUnwritten(err):
			a.passOver(slog.LevelWarn, file.Path, "it is not whole; it is read again when it changes")
			continue
		case isFault && !strings.Contains(err.Error(), fault.Remedy):
			return fmt.Errorf("%w. %s", err, fault.Remedy)
		case err != nil:
			return err
		}
		if err := s.addAll(members); err != nil {
			return err
		}
		s.named = false
	}
	return nil
}

type chooser struct {
	*Archive
	source     *source
	found      []File
	hasBinlogs bool
	content    string // of the first that is passed over
	described  int
	strays     []File // binlogs with no server's name
}

// mostDescribed bounds the requests for a bucket's files that have no binlog's name, and lie beside some that do.
const mostDescribed = 20

func (c *chooser) isWanted(ctx context.Context, file File) (bool, error) {
	base, s := path.Base(file.Name), c.source
	isUnpacked := func(f File) bool { return f.Name == strings.TrimSuffix(file.Name, path.Ext(base)) }
	switch {
	case innoDBName.MatchString(base):
		return false, fmt.Errorf("%s: %w. %s", file.Path, errInnoDBLog, errInnoDBLog.Remedy)
	case isNumbered(file) && (s.named || len(base)-len(Series(base)) == minDigits+1), collectorName.MatchString(base):
		return true, nil
	case sidePath.MatchString(file.Path) && !isNumbered(file):
		s.isOfBinlogServer = s.isOfBinlogServer || base == binlogServerFile
		return false, nil
	case temporaryName.MatchString(base):
		c.passOver(slog.LevelInfo, file.Path, "it has a temporary file's name")
		return false, nil
	case packedName.MatchString(base) && !slices.ContainsFunc(c.found, isUnpacked):
		return true, nil // to be refused, with what it is
	case isNumbered(file) && slices.ContainsFunc(s.files, func(f File) bool { return Series(f.Name) == Series(file.Name) }):
		return true, nil
	case c.passedOver[file.Path] && !isNumbered(file):
		return false, nil
	case c.described >= mostDescribed && c.hasBinlogs && !isNumbered(file) && storage.IsURL(file.Path):
		c.passOver(slog.LevelInfo, file.Path, "it has no binlog's name")
		return false, nil
	}
	c.described++
	switch what, err := c.describe(ctx, file); {
	case err != nil:
		return false, err
	case what != "":
		c.passOver(slog.LevelInfo, file.Path, "it is "+what)
		c.content = cmp.Or(c.content, fmt.Sprintf("%s is %s", path.Base(file.Path), what))
	case isNumbered(file) || (s.named || !c.hasBinlogs) && !copyName.MatchString(base):
		return true, nil
	default:
		c.strays = append(c.strays, file)
	}
	return false, nil
}

// checkStrays refuses a binlog with no server's name, unless one of those that are read has all that it has.
func (c *chooser) checkStrays(ctx context.Context) error {
	if len(c.strays) == 0 {
		return nil
	}
	if err := c.readHeads(ctx, slices.Concat(c.strays, c.source.files)); err != nil {
		return err
	}
	read := map[uint32]File{}
	for _, file := range c.source.files {
		read[c.heads[file.version()].sum] = file
	}
	for _, stray := range c.strays {
		sum := c.heads[stray.version()].sum
		original, isCopy := read[sum]
		if isCopy && sum != 0 {
			isLonger, err := c.isLonger(ctx, stray, original)
			if err != nil {
				return err
			}
			isCopy = !isLonger
		}
		if !isCopy && sum != 0 {
			return storage.SetupErrorf("%s is a binlog with no server's name for one, and has events that the others lack. "+
				"Give it its name, such as mysql-bin.000007, to have it read; or take it away", stray.Path)
		}
		c.passOver(slog.LevelInfo, stray.Path, "it has no server's name for a binlog, and nothing that the others lack")
	}
	return nil
}
