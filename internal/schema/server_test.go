//go:build e2e

package schema

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

var (
	seed       = flag.Uint64("seed", 1, "of the random DDL")
	statements = flag.Int("statements", 600, "how many random statements each server must accept")
)

// A shadow follows a real server through its binlog.
type shadow struct {
	*testserver.MySQL
	t         *testing.T
	tracker   *Tracker
	assembler *txn.Assembler
	reader    *parser.Reader
	rows      int
}

// A growingFile has more to read after its end.
type growingFile struct{ *os.File }

func (f growingFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	if errors.Is(err, io.EOF) {
		err = errors.New("the server has not written what it said it had")
	}
	return n, err
}

func eachServer(t *testing.T, test func(*testing.T, *shadow)) {
	t.Helper()
	for _, version := range testserver.VersionsOr("5.7", "8.4", testserver.MariaDB) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := &shadow{MySQL: testserver.StartMySQL(t, version), t: t}
			s.Run("SET NAMES utf8mb4; FLUSH BINARY LOGS")
			file, err := os.Open(filepath.Join(s.Binlogs, s.lastLog()[0]))
			require.NoError(t, err)
			defer file.Close()
			s.reader, err = parser.NewReader(growingFile{file}, parser.Options{})
			require.NoError(t, err)
			s.tracker = NewTracker(nil, Options{RequireNames: true, Warn: func(name Name, message, detail string) { t.Error(name, message, detail) }})
			s.assembler = txn.NewAssembler(txn.Options{Catalog: s.tracker})
			defer s.assembler.Close()
			test(t, s)
		})
	}
}

func (s *shadow) lastLog() []string {
	logs := s.Select("SHOW BINARY LOGS")
	return logs[len(logs)-1]
}

func (s *shadow) try(sql string) bool {
	_, err := s.ExecContext(s.t.Context(), sql)
	return err == nil
}

// catchUp also holds each table map against the catalogue.
func (s *shadow) catchUp(after string) {
	for end := s.lastLog()[1]; fmt.Sprint(s.reader.Position()) != end; {
		event, err := s.reader.Next()
		require.NoError(s.t, err)
		_, err = s.assembler.Add("log", &event)
		require.NoError(s.t, err, after)
		if event.Type.IsRows() {
			s.rows++
		}
	}
}

var (
	displayWidth = regexp.MustCompile(`^((?:tiny|small|medium|big)?int|year)\(\d+\)| zerofill| /\*M?!.*\*/`)
	plainDefault = regexp.MustCompile(`^'?(-?\d+|[a-z])(\.0+)?'?$`)
)

// literal keeps a default only if it is a small number or a letter: servers print the rest each in their own way.
func literal(kind, value string) string {
	if match := plainDefault.FindStringSubmatch(value); match != nil && regexp.MustCompile(`int|decimal|double|float|^varchar`).MatchString(kind) {
		return strings.TrimLeft(match[1], "0")
	}
	return ""
}

func (s *shadow) serversView() (lines []string) {
	const ours = " table_schema LIKE 'd%' AND table_schema NOT LIKE 'da%'"
	// After SET DEFAULT on a generated column MariaDB lists the default here, though neither INSERT nor SHOW CREATE TABLE knows of it.
	for _, c := range s.Select(`SELECT table_schema, table_name, ordinal_position, column_name, column_type, character_set_name, is_nullable,
		IF(extra RLIKE '(VIRTUAL|STORED) GENERATED', NULL, column_default) FROM information_schema.columns WHERE` + ours) {
		kind := strings.NewReplacer("geomcollection", "geometrycollection", "double(0,0)", "double").Replace(displayWidth.ReplaceAllString(c[4], "$1"))
		charset := strings.Replace(strings.Replace(c[5], "binary", "NULL", 1), "utf8mb3", "utf8", 1)
		lines = append(lines, fmt.Sprintf("%s.%s %3s %s %s %s %s %s", c[0], c[1], c[2], c[3], kind, charset, c[6], literal(kind, c[7])))
	}
	for _, k := range s.Select(`SELECT table_schema, table_name, index_name, seq_in_index, column_name FROM information_schema.statistics
		WHERE non_unique = 0 AND` + ours) {
		lines = append(lines, fmt.Sprintf("%s.%s key %s %s %s", k[0], k[1], strings.ToLower(k[2]), k[3], k[4]))
	}
	for _, table := range s.Select("SELECT table_schema, table_name, SUBSTRING_INDEX(table_collation, '_', 1) FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND" + ours) {
		lines = append(lines, fmt.Sprintf("%s.%s default %s", table[0], table[1], strings.Replace(table[2], "utf8mb3", "utf8", 1)))
	}
	for _, view := range s.Select("SELECT table_schema, table_name FROM information_schema.views WHERE" + ours) {
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, view[0]+"."+view[1]+" ") })
	}
	slices.Sort(lines)
	return lines
}

func (s *shadow) ourView() (lines []string) {
	catalog := s.tracker.Catalog()
	for _, name := range catalog.Tables() {
		table, doubt := catalog.Table(name)
		if table == nil {
			lines = append(lines, name.String()+" "+doubt)
			continue
		}
		if table.column("cycle_count") < 0 { // not a sequence
			lines = append(lines, fmt.Sprintf("%s default %s", name, strings.Replace(table.Charset.String(), "utf8mb3", "utf8", 1)))
		}
		for i, c := range table.Columns {
			c.Alias = ""
			charset, nullable := "NULL", "NO"
			if c.Charset.Charset != nil && !c.isBinary() {
				charset = strings.Replace(c.Charset.String(), "utf8mb3", "utf8", 1)
			}
			if c.Nullable {
				nullable = "YES"
			}
			kind := c.String()
			lines = append(lines, fmt.Sprintf("%s %3d %s %s %s %s %s", name, i+1, c.Name, kind, charset, nullable, literal(kind, strings.Replace(c.Default, "TRUE", "1", 1))))
		}
		for _, key := range table.Keys {
			for i, part := range key.Parts {
				if key.Unique {
					lines = append(lines, fmt.Sprintf("%s key %s %d %s", name, strings.ToLower(key.Name), i+1, cmp.Or(part.Column, "NULL")))
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// agree compares with information_schema, and then with a table map of each table.
func (s *shadow) agree(after string, before ...string) {
	s.catchUp(after)
	want, got := s.serversView(), s.ourView()
	changed := slices.DeleteFunc(before, func(line string) bool { return slices.Contains(want, line) })
	require.Equal(s.t, strings.Join(want, "\n"), strings.Join(got, "\n"), "%s\nchanged:\n%s", after, strings.Join(changed, "\n"))
	s.Run("SET @mode = @@sql_mode, sql_mode = ''")
	for _, name := range s.tracker.Catalog().Tables() {
		if strings.Contains(after, name.Table) && s.try("INSERT INTO "+quoteTable(name)+" VALUES ()") {
			s.try("DELETE FROM " + quoteTable(name))
		}
	}
	s.Run("SET sql_mode = @mode")
	s.catchUp(after)
}

func TestRandomDDLOnRealServers(t *testing.T) {
	eachServer(t, func(t *testing.T, s *shadow) {
		s.Run("SET sql_mode = ''; CREATE DATABASE d; CREATE DATABASE d2 CHARSET cp1251; USE d")
		g := generator{Rand: rand.New(rand.NewPCG(*seed, 4)), mariaDB: testserver.IsMariaDB(s.Version), modern: s.Version != "5.7"}
		g.columns = func(table string) (names []string) {
			lexer := sqltext.NewLexer(table, sqltext.Dialect{})
			name, _ := lexer.TableName("d")
			for _, row := range s.Select(fmt.Sprintf("SELECT column_name FROM information_schema.columns WHERE table_schema = '%s' AND table_name = '%s' ORDER BY ordinal_position",
				name.Database, name.Table)) {
				names = append(names, sqltext.QuoteName(row[0]))
			}
			return names
		}
		for accepted := 0; accepted < *statements; {
			before := s.ourView()
			if sql := g.statement(); s.try(sql) {
				accepted++
				s.agree(sql, before...)
			}
		}
		require.Greater(t, s.rows, *statements)
	})
}

func TestSamplesOnRealServers(t *testing.T) {
	eachServer(t, func(t *testing.T, s *shadow) {
		ran := 0
		for _, sample := range samples(t) {
			s.Run("SET sql_mode = DEFAULT; DROP DATABASE IF EXISTS d; DROP DATABASE IF EXISTS d2; DROP DATABASE IF EXISTS d3;" + strings.Join(sampleSetup, ";") + "; USE d")
			s.try("CREATE SEQUENCE seq")
			s.try(map[string]string{"ansi_quotes": "SET sql_mode = 'ANSI_QUOTES'", "oracle_mode": "SET sql_mode = 'ORACLE'"}[sample.topic])
			// information_schema lists the columns that system versioning and periods add to keys, which a table map doesn't need.
			if sample.topic == "create_select" { // only a server may say START TRANSACTION there
				sample.sql = "CREATE TABLE cts SELECT id, b FROM t"
			}
			if s.try(sample.sql) && s.try("SET sql_mode = DEFAULT") && sample.topic != "versioning" {
				ran++
				s.agree(sample.sql)
			} else if s.catchUp(sample.sql); sample.topic == "versioning" {
				for _, name := range s.tracker.Catalog().Tables() {
					s.try("INSERT IGNORE INTO " + quoteTable(name) + " VALUES ()")
				}
				s.catchUp(sample.sql)
			}
		}
		require.Greater(t, ran, 110)
	})
}
