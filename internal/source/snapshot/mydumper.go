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

var (
	// notedRows is a table in the metadata since 0.14. Its own name has a line since 0.15.
	notedRows = regexp.MustCompile("(?m)^\\[[`\"](.+?)[`\"]\\.[`\"](.*)[`\"]\\]\\r?\\n(?:real_table_name ?= ?(.*?)\\r?\\n)?[Rr]ows = (\\d+)")
	chunkFile = regexp.MustCompile(`^[^.]+\.(.+?)(?:\.(\d{5,}))?(\.\d{5,})?(?:\.sql|-metadata)$`)
	// aliasName stands for a table's name that a file's can't hold.
	aliasName = regexp.MustCompile(`^mydumper_\d+$`)
)

// tableOf returns the table as the name of one of mydumper's files has it.
func (d *Dump) tableOf(name string) schema.Name {
	if parts := chunkFile.FindStringSubmatch(name); parts != nil && d.isFolder {
		return schema.Name{Database: d.databaseOf(name), Table: parts[1]}
	}
	return schema.Name{}
}

// checkMydumper finds a dump that was not finished. It returns each table's rows, which mydumper counts since 0.11.
func (d *Dump) checkMydumper(ctx context.Context) (map[schema.Name]int64, error) {
	notes, err := storage.ReadFile(ctx, d.Store, d.others[mydumperFile].Path)
	if err == nil && !bytes.Contains(notes, []byte("Finished dump")) {
		err = &parser.Error{File: mydumperFile, Err: errCut.With("mydumper has not noted that it finished")}
	}
	counts := map[schema.Name]int64{}
	for _, noted := range notedRows.FindAllStringSubmatch(string(notes), -1) {
		name := schema.Name{Database: d.databaseOf(noted[1]), Table: cmp.Or(noted[3], noted[2])}
		counts[name], _ = strconv.ParseInt(noted[4], 10, 64) // they are digits
	}
	for name, object := range d.others {
		if strings.HasSuffix(name, "-metadata") && err == nil { // before 0.14 each table has a file for its count
			notes, err = storage.ReadFile(ctx, d.Store, object.Path)
			counts[d.tableOf(name)], _ = strconv.ParseInt(string(bytes.TrimSpace(notes)), 10, 64) // another text says nothing
		}
	}
	if err == nil && len(counts) == 0 {
		err = d.checkNumbers()
	}
	return counts, err
}

// checkNumbers looks for a hole among a table's files, which is the only sign of a lost one where no rows are counted.
func (d *Dump) checkNumbers() error {
	next := map[schema.Name]int{}
	for _, f := range d.files {
		parts, table := chunkFile.FindStringSubmatch(f.name), d.tableOf(f.name)
		if parts == nil || parts[2] == "" {
			continue
		}
		number, _ := strconv.Atoi(parts[2]) // they are digits
		if number > max(next[table], 1) {   // they count from 0 or from 1
			if err := d.refusePart(table, "the file before this one is lost, unless --rows found that range empty"); err != nil {
				return &parser.Error{File: f.name, Err: err}
			}
		}
		next[table] = number + 1
	}
	return nil
}
