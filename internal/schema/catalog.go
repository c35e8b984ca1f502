package schema

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// chunkCount spreads the definitions so that DDL copies and stores only a small share of them.
const chunkCount = 64

// A Catalog is every definition at one moment. It never changes, and shares its
// unchanged chunks with the catalogues before and after it. Nil is empty.
type Catalog struct{ chunks [chunkCount]*chunk }

// A chunk maps the keys of entries to their values. Both are a stored format.
type chunk struct {
	entries map[string]string
	// edits are the last few changes, as key and value. They spare each DDL statement a copy of the map.
	edits [][2]string
}

const mostEdits = 16

func setEntry(entries map[string]string, key, value string) {
	if value == "" {
		delete(entries, key)
	} else {
		entries[key] = value
	}
}

// A key is a kind of entry, a database, a table and a qualifier, with zero bytes between.
type key struct {
	kind string
	Name
	qualifier string
}

// The kinds of entry, and what their values are.
const (
	tableEntry     = "table"     // SQL from the opening bracket on, or doubtMark and why
	databaseEntry  = "database"  // see database.String
	temporaryEntry = "temporary" // "exists"; the qualifier is the session
	droppedEntry   = "dropped"   // "gone", in a database that may have tables which the catalogue doesn't know
	// laterEntry is a table as a newer dump shows that it is after the DDL at the qualifier's position.
	laterEntry = "later"
	// dumpedEntry is a table as a newer dump has it, where the log's DDL has made it otherwise.
	dumpedEntry = "dumped"
	// declaredEntry is "logged", for a table with columns that the log's own DDL has declared.
	declaredEntry = "declared"
	// rowlessEntry is "rowless", for a table whose earlier rows the pipeline's snapshot lacks.
	rowlessEntry = "rowless"
	// linkEntry is "linked"; the qualifier is a [sqltext.Link] as JSON.
	linkEntry = "link"
)

const doubtMark = "?"

func (k key) String() string {
	return k.kind + "\x00" + k.Database + "\x00" + k.Table + "\x00" + k.qualifier
}

func parseKey(text string) key {
	fields := append(strings.SplitN(text, "\x00", 4), "", "", "")
	return key{fields[0], Name{Database: fields[1], Table: fields[2]}, fields[3]}
}

// chunk puts names that differ only by case together.
func (k key) chunk() int {
	sum := fnv.New32a()
	sum.Write([]byte(strings.ToLower(k.Name.String())))
	return int(sum.Sum32() % chunkCount)
}

func (c *Catalog) chunk(i int) map[string]string {
	if c == nil || c.chunks[i] == nil {
		return nil
	}
	if len(c.chunks[i].edits) == 0 {
		return c.chunks[i].entries
	}
	entries := map[string]string{}
	maps.Copy(entries, c.chunks[i].entries)
	for _, edit := range c.chunks[i].edits {
		setEntry(entries, edit[0], edit[1])
	}
	return entries
}

func (c *Catalog) get(k key) string {
	if c == nil {
		return ""
	}
	in, text := c.chunks[k.chunk()], k.String()
	if in == nil {
		return ""
	}
	for _, edit := range slices.Backward(in.edits) {
		if edit[0] == text {
			return edit[1]
		}
	}
	return in.entries[text]
}

func (c *Catalog) all(yield func(key, string) bool) {
	for i := range chunkCount {
		for text, value := range c.chunk(i) {
			if !yield(parseKey(text), value) {
				return
			}
		}
	}
}

func (c *Catalog) keys(kind string) (found []key) {
	for k := range c.all {
		if k.kind == kind {
			found = append(found, k)
		}
	}
	slices.SortFunc(found, func(a, b key) int { return strings.Compare(a.String(), b.String()) })
	return found
}

// Tables returns the names of the tables, in order.
func (c *Catalog) Tables() (names []Name) {
	for _, k := range c.keys(tableEntry) {
		names = append(names, k.Name)
	}
	return names
}

// Table returns a definition. Where there is none, doubt says why if the table is known to exist.
func (c *Catalog) Table(name Name) (table *Table, doubt string) {
	return decodeTable(c.get(tableKey(name)))
}

func decodeTable(value string) (table *Table, doubt string) {
	if value == "" || strings.HasPrefix(value, doubtMark) {
		return nil, strings.TrimPrefix(value, doubtMark)
	}
	r := reader{Lexer: sqltext.NewLexer(value, sqltext.Dialect{})}
	body := r.tableBody()
	err := r.err
	if err == nil {
		for i := range body.columns { // a stored definition may not say whether its my_row_id is visible
			if c := &body.columns[i]; sameName(c.Name, generatedKey) {
				c.visibility = cmp.Or(c.visibility, "INVISIBLE")
			}
		}
		table, err = body.applyTo(new(Table), Charset{})
	}
	if err != nil {
		return nil, "its stored definition can't be read: " + err.Error()
	}
	return table, ""
}

// ChunksSince returns, by name, the chunks that differ from an earlier catalogue's. One that is now empty is nil.
func (c *Catalog) ChunksSince(earlier *Catalog) (map[string][]byte, error) {
	changed := map[string][]byte{}
	for i := range chunkCount {
		if c == earlier || c != nil && earlier != nil && c.chunks[i] == earlier.chunks[i] || maps.Equal(c.chunk(i), earlier.chunk(i)) {
			continue
		}
		var packed bytes.Buffer
		if len(c.chunk(i)) > 0 {
			stream := gzip.NewWriter(&packed)
			if err := errors.Join(json.NewEncoder(stream).Encode(c.chunk(i)), stream.Close()); err != nil {
				return nil, err
			}
		}
		changed[chunkName(i)] = packed.Bytes()
	}
	return changed, nil
}

func chunkName(i int) string { return "tables-" + strconv.Itoa(i) }

// maxChunkBytes bounds what a damaged chunk can inflate to. An honest one this large would mean millions of tables.
const maxChunkBytes = 64 << 20

// FromChunks returns the catalogue that ChunksSince stored.
func FromChunks(stored map[string][]byte) (*Catalog, error) {
	c := new(Catalog)
	for i := range chunkCount {
		packed, ok := stored[chunkName(i)]
		if !ok {
			continue
		}
		c.chunks[i] = new(chunk)
		stream, err := gzip.NewReader(bytes.NewReader(packed))
		if err == nil {
			err = json.NewDecoder(io.LimitReader(stream, maxChunkBytes)).Decode(&c.chunks[i].entries)
		}
		if err != nil {
			return nil, fmt.Errorf("chunk %s of the table definitions: %w", chunkName(i), err)
		}
	}
	return c, nil
}

// With returns the catalogue with another's entries in place of its own.
func (c *Catalog) With(other *Catalog) *Catalog {
	e := newEditor(c, false)
	for _, name := range other.Tables() {
		e.drop(name)
		e.set(keyOf(rowlessEntry, name), c.get(keyOf(rowlessEntry, name)))
	}
	for k, value := range other.all {
		if k.kind != databaseEntry || parseDatabase(value).charset.Charset != nil || c.get(k) == "" {
			e.set(k, value)
		}
	}
	return e.clone()
}

// WithRowsOf returns the catalogue with a note on each table whose rows a snapshot doesn't have.
func (c *Catalog) WithRowsOf(hasRows func(Name) bool) *Catalog {
	e := newEditor(c, false)
	for _, name := range c.Tables() {
		if !hasRows(name) {
			e.set(keyOf(rowlessEntry, name), "rowless")
		}
	}
	return e.clone()
}

// CreateTable returns the statement that defines a table.
func (c *Catalog) CreateTable(name Name) string {
	return "CREATE TABLE " + quoteTable(name) + " " + c.get(tableKey(name))
}

// An Excerpt is a few definitions, small enough to be kept in a checkpoint itself.
type Excerpt map[string]string

// Catalog returns the excerpt as a catalogue.
func (x Excerpt) Catalog() *Catalog {
	e := newEditor(nil, false)
	for text, value := range x {
		e.set(parseKey(text), value)
	}
	return e.clone()
}

// With returns the excerpt with its tables as a catalogue has them, where it does.
func (x Excerpt) With(c *Catalog) Excerpt {
	updated := maps.Clone(x)
	for text := range x {
		if k := parseKey(text); c.get(tableKey(k.Name)) != "" {
			updated[text] = c.get(k)
		}
	}
	return updated
}

// WriteSQL writes the definitions as a file that [ReadDumps] reads back. takenAt is FILE:OFFSET, or empty.
func (c *Catalog) WriteSQL(w io.Writer, takenAt string) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, ownHeader)
	if takenAt != "" {
		fmt.Fprintf(out, "%s%s\n", takenAtComment, takenAt)
	}
	fmt.Fprintln(out, "SET NAMES utf8mb4;")
	for _, k := range c.keys(databaseEntry) {
		fmt.Fprintf(out, "\nCREATE DATABASE %s", sqltext.QuoteName(k.Database))
		if known := parseDatabase(c.get(k)).charset; known.Charset != nil && !known.Assumed {
			fmt.Fprintf(out, " CHARACTER SET %s", known)
		}
		fmt.Fprintln(out, ";")
	}
	for _, k := range c.keys(tableEntry) {
		value := c.get(k)
		if why, inDoubt := strings.CutPrefix(value, doubtMark); inDoubt {
			value = "(`unknown` int) COMMENT " + sqltext.QuoteString(doubtComment+why)
		}
		fmt.Fprintf(out, "\nCREATE TABLE %s %s;\n", quoteTable(k.Name), value)
	}
	return out.Flush()
}
