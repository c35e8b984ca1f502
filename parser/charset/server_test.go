//go:build e2e

package charset

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var update = flag.Bool("update", false, "write the tables from MySQL's answers")

// sequences gives SQL for the bytes of each place n in a table, by the longest character that uses the place.
var sequences = []struct {
	lengths     string
	first, last int
	bytes       string
}{
	{"1234", 1, 0xff, "CHAR(n)"},
	{"234", 0x8000, 0xffff, "CHAR(n)"},
	{"3", longPlane + 0x8000, longPlane + 0xffff, "CHAR(0x8f, n - 65536)"},
	{"4", longPlane, longPlane + 39419,
		"CHAR(0x81 + (n - 65536) DIV 12600, 48 + (n - 65536) DIV 1260 % 10, 0x81 + (n - 65536) DIV 10 % 126, 48 + (n - 65536) % 10)"},
}

func TestTablesAreTheServers(t *testing.T) {
	for _, version := range []string{"8.4", testserver.MariaDB} {
		t.Run(version, func(t *testing.T) {
			server := testserver.StartMySQL(t, version)
			server.Run(`CREATE DATABASE d; USE d; SET sql_mode = '', sql_log_bin = 0;
				CREATE TABLE b (n INT) WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 511) SELECT n FROM s;
				CREATE TABLE numbers (n INT PRIMARY KEY) SELECT x.n * 512 + y.n AS n FROM b x, b y WHERE x.n < 256`)
			for _, row := range server.Select("SELECT character_set_name, maxlen FROM information_schema.character_sets") {
				c := ByName(row[0])
				require.NotNil(t, c, row[0])
				assert.Equal(t, row[1], strconv.Itoa(c.MaxLength()), row[0])
				if name := c.name; name != "binary" && name != "ucs2" && name[:3] != "utf" {
					checkTable(t, server, c)
				}
			}
			collations := "SELECT id, character_set_name FROM information_schema.collations"
			if version == testserver.MariaDB {
				collations = "SELECT id, character_set_name FROM information_schema.collation_character_set_applicability"
			}
			for _, row := range server.Select(collations) {
				id, err := strconv.ParseUint(row[0], 10, 32)
				require.NoError(t, err)
				assert.Same(t, ByName(row[1]), ByCollation(uint32(id)), "collation %d of %s", id, row[1])
			}
		})
	}
}

func checkTable(t *testing.T, server *testserver.MySQL, c *Charset) {
	t.Helper()
	writing := *update && server.Version != testserver.MariaDB
	var codes table
	var wrong []string
	for _, kind := range sequences {
		if !bytes.ContainsRune([]byte(kind.lengths), rune('0'+c.maxLength)) {
			continue
		}
		for _, row := range server.Select(fmt.Sprintf(
			"SELECT n, HEX(%[1]s), CONVERT(CONVERT(%[1]s USING %s) USING utf8mb4) FROM numbers WHERE n BETWEEN %d AND %d ORDER BY n",
			kind.bytes, c.name, kind.first, kind.last)) {
			place, _ := strconv.Atoi(row[0])
			text, _ := hex.DecodeString(row[1])
			want, _ := utf8.DecodeRuneInString(row[2])
			if utf8.RuneCountInString(row[2]) != 1 || want == '?' && place != '?' || want == utf8.RuneError && c.maxLength < 4 ||
				len(text) > 1 && codes.at(int(text[0])) != 0 {
				want = 0
			}
			codes = append(append(codes, make(table, place-len(codes))...), uint16(want))
			if got, size := c.decode(text); !writing && (size == len(text) && got != want || size != len(text) && want != 0) {
				wrong = append(wrong, fmt.Sprintf("%x is %U, want %U", text, got, want))
			}
		}
	}
	assert.Empty(t, wrong[:min(len(wrong), 10)], c.name)
	if writing {
		writeTable(t, c.name, codes)
	}
}

func writeTable(t *testing.T, name string, codes table) {
	t.Helper()
	var file bytes.Buffer
	stream, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	require.NoError(t, err)
	previous := uint16(0)
	for _, code := range codes {
		require.NoError(t, binary.Write(stream, binary.LittleEndian, code-previous))
		previous = code
	}
	require.NoError(t, stream.Close())
	require.NoError(t, os.WriteFile("tables/"+name+".gz", file.Bytes(), 0o644))
}
