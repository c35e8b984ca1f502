package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// mydumperFile marks a folder as mydumper's.
const mydumperFile = "metadata"

// readDatabaseNames finds the databases behind mydumper_0 and the like, which stand for names that a file's can't hold.
func (d *Dump) readDatabaseNames(ctx context.Context) error {
	d.databases = map[string]string{}
	for name, object := range d.others {
		switch prefix, isDatabase := strings.CutSuffix(name, "-schema-create.sql"); {
		case isDatabase && strings.Contains(prefix, "."):
			return &parser.Error{File: name, Err: errUnreadable.With("a database has a dot in its name, so the files' names are ambiguous")}
		case isDatabase && strings.HasPrefix(prefix, "mydumper_"):
			options := d.Schema
			options.Defined = func(defined schema.Name, _ []byte) { d.databases[prefix] = defined.Database }
			if _, err := schema.ReadDumps(ctx, []string{object.Path}, options); err != nil {
				return err
			}
		}
	}
	return nil
}

// databaseOf takes the name of one of mydumper's files.
func (d *Dump) databaseOf(name string) string {
	prefix, _, _ := strings.Cut(name, ".")
	return cmp.Or(d.databases[prefix], prefix)
}

var notedRows = regexp.MustCompile("(?m)^\\[[`\"](.+?)[`\"]\\..*\\]\\r?\\nreal_table_name ?= ?(.*?)\\r?\\nrows = (\\d+)")

// checkMydumper finds a dump that was not finished. It returns each table's rows, which mydumper counts since 0.14.
func (d *Dump) checkMydumper(ctx context.Context) (map[schema.Name]int64, error) {
	notes, err := storage.ReadFile(ctx, d.Store, d.others[mydumperFile].Path)
	if err == nil && !bytes.Contains(notes, []byte("Finished dump")) {
		err = &parser.Error{File: mydumperFile, Err: errCut.With("mydumper has not noted that it finished")}
	}
	counts := map[schema.Name]int64{}
	for _, noted := range notedRows.FindAllStringSubmatch(string(notes), -1) {
		counts[schema.Name{Database: d.databaseOf(noted[1]), Table: noted[2]}], _ = strconv.ParseInt(noted[3], 10, 64) // they are digits
	}
	return counts, err
}
