// Package snapshot is the source that reads the rows of a dump. It turns their literals into row images, so that the formats write
// them as they do the log's.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The faults of a dump.
var (
	errCut = &parser.Fault{
		Problem: "the dump is cut short", Remedy: "Copy it again, or use another. If the tool itself failed, take the dump again",
	}
	errUnreadable = &parser.Fault{
		Problem: "the dump's rows can't be read",
		Remedy:  "Give a dump as mysqldump, mariadb-dump, mydumper or MySQL Shell wrote it; or leave the table out with --exclude",
	}
	errNoMoment = &parser.Fault{
		Problem: "the dump's tables are not of one moment",
		Remedy:  "Give one dump that was taken in one transaction, as by mysqldump --single-transaction --source-data=2",
	}
	errPartial = &parser.Fault{
		Problem: "the dump has only some of a table's rows, which would pass for all",
		Remedy:  "Give a whole dump, or leave the table out with --exclude. To publish the rows that it has, set source.allow_partial_dump",
	}
	errOtherDump = &parser.Fault{
		Problem: "this is not the dump that the pipeline has begun with",
		Remedy:  "Give that dump. To start over with this one, delete the topics and run `binlog2kafka reset`",
	}
)

// Options say what to read, and whom to tell.
type Options struct {
	Settings config.Source
	Schema   schema.DumpOptions
	Filter   *filter.Filter
	Store    storage.Store
	Logger   *slog.Logger
	Notices  *source.Notices
	// NeedsWholeRows is true for a format that has no way to say that a row lacks a column.
	NeedsWholeRows bool
	// Shows reports whether a column, as database.table.column, is in the records as far as the format is concerned.
	Shows func(column string) bool
}

// A Dump is one file of SQL, or a folder of mydumper's or MySQL Shell's.
type Dump struct {
	Options
	path  string
	files []file // that have rows, in order
	// others are a folder's remaining files, by their names.
	others   map[string]storage.Object
	isFolder bool
	// databases has those that mydumper gives another name in its files' names, by that name.
	databases map[string]string
	shell     *shellNotes // nil unless the dump is MySQL Shell's
	size      int64
	modified  time.Time
	sum       uint32
	isSealed  bool // each file has been read through
}

type file struct {
	storage.Object
	name   string // as in keys
	before int64  // the stored bytes of those before it
	// seal has the sums of its blocks, as its first reading found them. A block that is not full is the last.
	seal []uint32
}

var (
	shellRowsFile    = regexp.MustCompile(`\.(tsv|csv|txt)$`)
	mydumperRowsFile = regexp.MustCompile(`\.(sql|dat)$`)
	digits           = regexp.MustCompile(`@*\d+`)
	// definitionFile is how mydumper names what is not rows.
	definitionFile = regexp.MustCompile(`-schema(-\w+)*\.sql$`)
)

// Open lists a dump's files.
func Open(ctx context.Context, o Options) (*Dump, error) {
	d := &Dump{Options: o, path: o.Settings.Snapshot, others: map[string]storage.Object{}}
	listed, err := o.Store.List(ctx, d.path)
	if storage.IsFile(listed, d.path) && bundle.IsName(listed[0].Path) {
		d.path = bundle.Inside(listed[0].Path)
		listed, err = o.Store.List(ctx, d.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the snapshot %s: %w", d.path, archive.ErrNoSuchPath)
	} else if err != nil {
		return nil, err
	}
	d.isFolder = len(listed) != 1
	isShells := slices.ContainsFunc(listed, func(o storage.Object) bool { return path.Base(o.Path) == shellFile })
	names := map[string]bool{}
	for _, object := range listed {
		names[compression.TrimSuffix(path.Base(object.Path))] = true
	}
	hasRows := func(name string) bool { // a table's own name can end in -schema
		return mydumperRowsFile.MatchString(name) && (!definitionFile.MatchString(name) || names[strings.TrimSuffix(name, ".sql")+"-schema.sql"])
	}
	if isShells {
		hasRows = shellRowsFile.MatchString
	}
	for _, object := range listed {
		name := compression.TrimSuffix(path.Base(object.Path))
		if path.Dir(object.Path) != path.Dir(listed[0].Path) {
			return nil, config.Errorf("the snapshot %s has files in several folders: give the folder of one dump", d.path)
		} else if !d.isFolder || hasRows(name) {
			d.files = append(d.files, file{Object: object, name: name})
		} else {
			d.others[name] = object
		}
	}
	d.sort()
	switch err = d.sumUp(ctx); {
	case err != nil || !d.isFolder:
	case isShells:
		d.shell, err = d.readShellNotes(ctx, shellFile)
	default:
		err = d.readDatabaseNames(ctx)
	}
	return d, err
}

// sort puts the files of one table together, in the order of their numbers.
func (d *Dump) sort() {
	keys := map[string]string{}
	for _, f := range d.files {
		keys[f.name] = digits.ReplaceAllStringFunc(f.name, func(number string) string {
			plain := strings.TrimLeft(number, "@")
			return number[:min(1, len(number)-len(plain))] + fmt.Sprintf("%020s", plain)
		})
	}
	slices.SortFunc(d.files, func(a, b file) int {
		return cmp.Or(strings.Compare(keys[a.name], keys[b.name]), strings.Compare(a.name, b.name))
	})
}

// sumUp knows a dump by its files' names and sizes, and by the beginning that has its position.
func (d *Dump) sumUp(ctx context.Context) error {
	const beginning = 8 << 10
	sum := crc32.NewIEEE()
	for i, f := range d.files {
		fmt.Fprintln(sum, f.Size)
		d.files[i].before, d.size = d.size, d.size+f.Size
		if f.Modified.After(d.modified) {
			d.modified = f.Modified
		}
	}
	first := cmp.Or(d.others[shellFile].Path, d.others[mydumperFile].Path)
	if !d.isFolder {
		first = d.files[0].Path
	} else if first == "" {
		return config.Errorf("the snapshot %s is a folder with no %s and no %s. Give one file of SQL, or the folder of a finished dump "+
			"by mydumper or MySQL Shell", d.path, mydumperFile, shellFile)
	}
	content, err := archive.OpenContent(ctx, d.Store, first)
	if err == nil {
		defer content.Close()
		_, err = io.Copy(sum, io.LimitReader(content, beginning))
	}
	if err != nil {
		return &parser.Error{File: path.Base(first), Err: err}
	}
	d.sum = sum.Sum32()
	return nil
}

// Size returns how many files have rows, and their bytes as they are stored.
func (d *Dump) Size() (files int, bytes int64) { return len(d.files), d.size }
