package schema

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/bundle"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

var (
	// errDump says that a schema file is damaged.
	errDump = &parser.Fault{Problem: "the schema can't be read", Remedy: "Take the dump again"}
	// ErrNoDatabase says that a schema file's tables could be in any database.
	ErrNoDatabase = errors.New("the schema doesn't say which database its tables are in: name it with --schema-database")
	// ErrNoTables says that a file is not a schema.
	ErrNoTables = errors.New("no CREATE TABLE is in it: " +
		"--schema takes a dump, a folder of .sql files, what SHOW CREATE TABLE prints, or a connector's history")
)

// A Dump is definitions as of one moment.
type Dump struct {
	Path    string // of its first file
	Origin  Origin
	Catalog *Catalog
	// IsOngoing is true for a connector's history, which holds past its last record for as long as the connector ran.
	IsOngoing bool
}

// DumpOptions say how to read schema files.
type DumpOptions struct {
	Database string // for tables whose file names none
	FoldCase bool
	Reading  Reading
	Warn     func(table Name, message, detail string)
	Store    storage.Store
	// Content, if set, is that of the only path, which the store is then not asked for.
	Content io.Reader
	// MayBeEmpty takes a dump with no definitions, for its origin.
	MayBeEmpty bool
	// Defined, if set, is shown each CREATE DATABASE and CREATE TABLE.
	Defined func(name Name, sql []byte)
	// ReadJSON takes a file that is JSON and not SQL, and reports whether it has definitions.
	ReadJSON func(path string, content io.Reader) (found bool, err error)
}

// ReadDumps reads files and folders of SQL in order, and returns one dump for each moment that they were taken at.
func ReadDumps(ctx context.Context, paths []string, options DumpOptions) ([]Dump, error) {
	l := newLoader(options)
	l.editor.tookEffect = true
	for _, path := range paths {
		l.found = false
		if err := l.readPath(ctx, path); err != nil {
			return nil, err
		}
		if !l.found && !options.MayBeEmpty {
			return nil, fmt.Errorf("%s: %w", path, ErrNoTables)
		}
	}
	dumps := l.dumps()
	if len(dumps) == 0 && len(l.files) > 0 && options.MayBeEmpty {
		dumps = []Dump{{Path: l.files[0].path, Origin: l.files[0].origin, Catalog: new(Catalog)}}
	}
	return dumps, nil
}

type loader struct {
	options   DumpOptions
	editor    *editor
	files     []*dumpFile
	file      *dumpFile
	writers   map[key]*dumpFile
	databases map[string]string // by the prefix that a folder's files have for them
	found     bool
}

func newLoader(options DumpOptions) *loader {
	l := &loader{options: options, editor: newEditor(nil, options.FoldCase), writers: map[key]*dumpFile{}, databases: map[string]string{}}
	l.editor.reading = options.Reading
	l.editor.onSet = func(k key) { l.writers[k] = l.file }
	return l
}

type dumpFile struct {
	path     string
	origin   Origin
	prefix   string // the database, as the file's name has it
	header   string // the database, as a comment has it
	database string // as USE has it
	client   *charset.Charset
	script   script
	isOwn    bool // `binlog2kafka schema` has written it
}

func (l *loader) dumps() (dumps []Dump) {
	editors := map[Origin]*editor{}
	for k, value := range l.editor.catalog.all {
		origin := l.writers[k].origin
		if editors[origin] == nil {
			editors[origin] = newEditor(nil, false)
		}
		editors[origin].set(k, value)
	}
	for _, file := range l.files {
		if e := editors[file.origin]; e != nil {
			dumps = append(dumps, Dump{Path: file.path, Origin: file.origin, Catalog: e.clone()})
			delete(editors, file.origin)
		}
	}
	return dumps
}

var (
	sqlFile = regexp.MustCompile(`(?i)\.sql$`)
	// Data, views, routines and accounts, as mydumper and MySQL Shell name their files. A routine's body could be taken for DDL.
	needlessFile = regexp.MustCompile(`(-schema-(post|triggers|view)|\.\d{5}|\.triggers|\.pre|^@(\.post|\.users)?)\.sql`)
	// db.table-schema.sql and db-schema-create.sql are mydumper's, and db@table.sql is MySQL Shell's.
	tableFile    = regexp.MustCompile(`^(?:([^.]+)\..+-schema(?:-sequence)?|([^@]+)@.+)\.sql`)
	databaseFile = regexp.MustCompile(`^(.+?)(?:-schema-create)?\.sql`)
)

func (l *loader) readPath(ctx context.Context, path string) error {
	if l.options.Content != nil {
		return l.readFile(ctx, path, Origin{})
	}
	listed, err := l.options.Store.List(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the schema %s: %w", path, archive.ErrNoSuchPath)
	case err != nil:
		return err
	case storage.IsFile(listed, path) && bundle.IsName(listed[0].Path):
		return l.readPath(ctx, bundle.Inside(listed[0].Path))
	case storage.IsFile(listed, path):
		return l.readFile(ctx, listed[0].Path, Origin{})
	}
	var databaseFiles, tableFiles []string
	for _, file := range listed {
		switch base := filepath.Base(file.Path); {
		case !sqlFile.MatchString(compression.TrimSuffix(base)) || needlessFile.MatchString(base):
		case tableFile.MatchString(base):
			tableFiles = append(tableFiles, file.Path)
		default:
			databaseFiles = append(databaseFiles, file.Path)
		}
	}
	origin, err := folderOrigin(ctx, l.options.Store, listed)
	for _, file := range slices.Concat(databaseFiles, tableFiles) {
		if err == nil {
			err = l.readFile(ctx, file, origin)
		}
	}
	return err
}

func (l *loader) readFile(ctx context.Context, path string, ofFolder Origin) error {
	l.file = &dumpFile{path: path}
	l.files = append(l.files, l.file)
	if match := tableFile.FindStringSubmatch(filepath.Base(path)); match != nil {
		l.file.prefix = match[1] + match[2]
	}
	err := l.read(ctx)
	if l.file.script = (script{}); l.file.origin == (Origin{}) {
		l.file.origin = ofFolder
	}
	if fault, ok := errors.AsType[*parser.Fault](err); ok {
		return fmt.Errorf("%s: %w. %s", path, err, fault.Remedy)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (l *loader) read(ctx context.Context) (err error) {
	text := l.options.Content
	if text == nil {
		file, err := archive.OpenContent(ctx, l.options.Store, l.file.path)
		if err != nil {
			return err
		}
		defer file.Close()
		text = file
	}
	content := bufio.NewReader(storage.AsText(text))
	start, _ := content.Peek(256) // an error comes again with the next read
	if l.options.ReadJSON != nil && bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		l.found, err = l.options.ReadJSON(l.file.path, content)
		return err
	}
	statement := func(text []byte, line int) error { return cmp.Or(context.Cause(ctx), l.statement(text, line)) }
	l.file.script = script{onStatement: statement, onComment: l.comment}
	return l.file.script.read(content)
}

var headerDatabase = regexp.MustCompile(`^-- Host: .*?Database: (.*?)(?:\s+Table: .*)?\s*$`)

func (l *loader) comment(text []byte) {
	if bytes.HasPrefix(text, []byte(ownHeader)) {
		l.found, l.file.isOwn = true, true
	}
	if match := headerDatabase.FindSubmatch(text); match != nil {
		l.file.header = string(match[1])
	}
	l.file.origin.note(text, gtidPatterns[0])
}

func (l *loader) statement(text []byte, line int) error {
	f := l.file
	if client := f.charsetOf(text); client != nil {
		text, _ = client.AppendUTF8(nil, text)
	}
	named, _ := url.PathUnescape(f.prefix) // MySQL Shell escapes names; one that isn't so has a header too
	r := reader{Lexer: sqltext.NewLexer(string(text), sqltext.Dialect{AnyServer: true})}
	r.database = cmp.Or(f.database, l.databases[f.prefix], named, l.options.Database, f.header)
	if bytes.Contains(text, []byte("GTID_PURGED")) || r.seesAny("SET", "CHANGE") {
		f.origin.note(text, gtidPatterns[0])
	}
	switch {
	case r.Accept("USE"):
		f.database = r.Next().Text
		return nil
	case r.Accept("SET", "NAMES"):
		f.client = charset.ByName(r.Next().Text)
		f.script.dataByLines = f.client != nil && slices.Contains([]string{"big5", "cp932", "gb18030", "gbk", "sjis"}, f.client.String())
		return nil
	case r.Accept("SET"):
		return nil
	case quotesNames(r.Lexer):
		r.Dialect.ANSIQuotes = true
		r.Lexer = sqltext.NewLexer(string(text), r.Dialect)
	}
	s := r.statement()
	if !is[*harmless](s) && !is[*unreadable](s) && !utf8.Valid(text) {
		if readable, _ := charset.UTF8MB4.AppendUTF8(nil, text); hasDamagedName((&reader{Lexer: sqltext.NewLexer(string(readable), r.Dialect)}).statement()) {
			s = doubtful(s, errors.New("a name or a label in it is not UTF-8"))
		}
	}
	if database, ok := s.(*changeDatabase); ok && database.creates && l.options.Defined != nil {
		l.options.Defined(Name{Database: database.name}, text)
	} else if is[*createTable](s) && l.options.Defined != nil {
		l.options.Defined(s.tables()[0], text)
	}
	return l.apply(s, line)
}

var tableCharset = regexp.MustCompile(`\n\) .*DEFAULT CHARSET=(\w+)`)

// charsetOf returns nil for text that needs no conversion, or whose character set is unknown.
// Under SET NAMES binary mydumper writes a definition in that of its table.
func (f *dumpFile) charsetOf(text []byte) *charset.Charset {
	switch {
	case utf8.Valid(text):
		return nil
	case f.client != charset.Binary:
		return f.client
	}
	if match := tableCharset.FindSubmatch(text); match != nil && string(match[1]) != "binary" {
		return charset.ByName(string(match[1]))
	}
	return nil
}

// quotesNames knows a definition that was printed under ANSI_QUOTES.
func quotesNames(sql sqltext.Lexer) bool {
	if !sql.Accept("CREATE") || !sql.AcceptAny("TABLE", "DATABASE") {
		return false
	}
	sql.Accept("IF", "NOT", "EXISTS")
	return sql.Peek().Kind == sqltext.String
}

func (l *loader) apply(s statement, line int) error {
	e := l.editor
	if s = e.withoutTemporaries(s, new(txn.Header), &txn.Statement{ThreadSpecific: true}); is[*harmless](s) {
		return nil
	}
	e.at, e.readsPrinted = fmt.Sprintf("%s line %d", l.file.path, line), !l.file.isOwn
	for _, name := range s.tables() {
		if name.Database == "" {
			return ErrNoDatabase
		} else if strings.ContainsRune(name.Database, 0) {
			return errDump.With("line %d: its database has a NUL in its name", line)
		}
		if known := e.database(name.Database); !known.whole {
			known.whole = true
			e.set(databaseKey(name.Database), known.String())
		}
	}
	s.apply(e)
	switch s := s.(type) {
	case *changeDatabase:
		if match := databaseFile.FindStringSubmatch(filepath.Base(l.file.path)); match != nil && s.creates {
			l.databases[match[1]] = s.name
		}
		l.found = l.found || s.creates
	case *createTable:
		l.found = true
	case *unreadable:
		l.found = l.found || s.creates
	}
	for _, name := range s.tables() {
		if why, inDoubt := strings.CutPrefix(e.get(tableKey(name)), doubtMark); inDoubt {
			l.options.Warn(name, "a table of the schema is in doubt", why)
		}
	}
	return nil
}
