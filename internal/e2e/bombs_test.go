//go:build e2e

package e2e

import (
	"bytes"
	"compress/zlib"
	byteorder "encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const bombSize = 900 << 20

// hugeHeader starts an event whose size is within what servers write.
func hugeHeader() []byte {
	header := make([]byte, parser.HeaderSize)
	header[4] = byte(parser.EventQuery)
	byteorder.LittleEndian.PutUint32(header[9:], bombSize)
	return header
}

// packZeros compresses a head, and after it so many zeros.
func packZeros(t *testing.T, with func(io.Writer) io.WriteCloser, head []byte, count int) []byte {
	t.Helper()
	var packed bytes.Buffer
	stream, block := with(&packed), make([]byte, 1<<20)
	_, err := stream.Write(head)
	for ; count > 0 && err == nil; count -= len(block) {
		_, err = stream.Write(block)
	}
	require.NoError(t, err)
	require.NoError(t, stream.Close())
	return packed.Bytes()
}

func asZstd(w io.Writer) io.WriteCloser {
	stream, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is good
	return stream
}

func asZlib(w io.Writer) io.WriteCloser {
	stream, _ := zlib.NewWriterLevel(w, zlib.BestSpeed) // the level is good
	return stream
}

// inflatesTo is MariaDB's compressed data.
func inflatesTo(t *testing.T, size int) []byte {
	t.Helper()
	return append(byteorder.BigEndian.AppendUint32([]byte{0x84}, uint32(size)), packZeros(t, asZlib, nil, size)...)
}

// oneRow adds a transaction that inserts a value into each column of a table whose columns all have a type with four bytes of length.
func oneRow(log *binlogtest.Log, columnType byte, columns int, value []byte) []byte {
	table := slices.Concat([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01d\x00\x01t\x00"), []byte{byte(columns)}, bytes.Repeat([]byte{columnType}, columns),
		[]byte{byte(columns)}, bytes.Repeat([]byte{4}, columns), []byte{0})
	cell := append(byteorder.LittleEndian.AppendUint32(nil, uint32(len(value))), value...)
	rows := append([]byte{1, 0, 0, 0, 0, 0, 1, 0, 2, 0, byte(columns), 0xff, 0}, bytes.Repeat(cell, columns)...)
	return log.Begin().Event(byte(parser.EventTableMap), 0, table).Event(byte(parser.EventWriteRows), 0, rows).Commit().Bytes
}

// deepDocument is large arrays of one element, each inside the last.
func deepDocument(depth int) (document []byte) {
	const largeArray, headSize = 3, 13
	order := byteorder.LittleEndian
	document = []byte{largeArray}
	for ; depth > 0; depth-- {
		document = order.AppendUint32(append(order.AppendUint32(order.AppendUint32(document, 1), uint32(depth*headSize+8)), largeArray), headSize)
	}
	return order.AppendUint32(order.AppendUint32(document, 0), 8)
}

func TestBombsAreRefusedInHalfAGibibyte(t *testing.T) {
	const jsonType, compressedBlobType, depth = 245, 140, 2_000_000
	sound := func() *binlogtest.Log {
		return binlogtest.New(binlogtest.Format{NoChecksums: true}).Transaction(0, 1, "")
	}
	ddl := func(text string) []byte {
		return sound().Query("CREATE TABLE t (id INT, text LONGTEXT)").Query(text).Unnamed().Transaction(1, 1, "").Bytes
	}
	payload, nest := packZeros(t, asZstd, hugeHeader(), bombSize), strings.Repeat("(", depth)
	payloadHead := append(byteorder.LittleEndian.AppendUint64([]byte{1, 9, 254}, uint64(len(payload))), 0)
	for name, c := range map[string]struct {
		file    []byte
		zeros   int64
		mention string
	}{
		"a huge length":         {append(sound().Bytes, hugeHeader()...), bombSize, "over the size limit"},
		"a zstd file":           {packZeros(t, asZstd, append(sound().Bytes, hugeHeader()...), bombSize), 0, "over the size limit"},
		"a payload":             {sound().Event(byte(parser.EventTransactionPayload), 0, append(payloadHead, payload...)).Bytes, 0, "over the size limit"},
		"a compressed query":    {sound().Event(byte(parser.EventQueryCompressed), 0, append(make([]byte, 14), inflatesTo(t, 600<<20)...)).Bytes, 0, "over the size limit"},
		"compressed columns":    {oneRow(sound(), compressedBlobType, 8, inflatesTo(t, 70<<20)), 0, "over the size limit"},
		"deep JSON":             {oneRow(sound(), jsonType, 1, deepDocument(depth)), 0, "nested more than 200 deep"},
		"a deep default":        {ddl("ALTER TABLE t ADD c INT DEFAULT " + nest), 0, "in doubt"},
		"a deep list":           {ddl("ALTER TABLE t ADD " + nest + "c INT" + strings.Repeat(")", depth)), 0, "in doubt"},
		"a deep query in a DDL": {ddl("CREATE OR REPLACE TABLE t " + nest + "SELECT 1" + strings.Repeat(")", depth)), 0, "in doubt"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(binlogtest.Files{"mysql-bin.000001": c.file}.Write(t), "mysql-bin.000001")
			require.NoError(t, os.Truncate(path, int64(len(c.file))+c.zeros))
			p := &process{Cmd: testserver.Command(t, "prlimit", "--data=536870912", binary, "dump", path)}
			p.Stdout, p.Stderr = &p.stdout, &p.stderr
			require.NoError(t, p.Start())
			require.Equal(t, 3, p.statusWithin(time.Minute), "%.1000s", &p.stderr)
			assert.Regexp(t, `mysql-bin.000001:\d+.*`+c.mention, p.stderr.String())
			assert.Less(t, p.stderr.Len(), 5000)
			assert.Contains(t, p.stdout.String(), `"after":{"id":0,`, "what came before is published")
		})
	}
}

func TestLargeRowsWorkOrAreRefusedInHalfAGibibyte(t *testing.T) {
	const mebibyte, blobType, worked, refused = 1 << 20, 252, 0, 3
	log := func() *binlogtest.Log { return binlogtest.New(binlogtest.Format{NoChecksums: true}) }
	dump := func(size int) []byte {
		return []byte("CREATE DATABASE d;\nUSE d;\nCREATE TABLE t (id INT PRIMARY KEY, text LONGTEXT) CHARSET=utf8mb4;\n" +
			"INSERT INTO t VALUES (1,'" + strings.Repeat("a", size) + "');\n")
	}
	for name, c := range map[string]struct {
		content   func() []byte
		arguments []string
		status    int
	}{
		"five rows in a transaction": {func() []byte {
			five := log().Begin().TableMap("d", "t")
			for id := range 5 {
				five.Rows(id, 1, strings.Repeat("a\n", 40*mebibyte))
			}
			return five.Commit().Bytes
		}, nil, refused},
		"control characters": {func() []byte { return log().Transaction(0, 1, strings.Repeat("\x01", 30*mebibyte)).Bytes }, nil, worked},
		"a blob":             {func() []byte { return oneRow(log(), blobType, 1, bytes.Repeat([]byte{0xff}, 80*mebibyte)) }, nil, worked},
		"escapes as Canal": {
			func() []byte { return log().Transaction(0, 1, strings.Repeat("\"", 80*mebibyte)).Bytes }, []string{"--format", "canal"}, refused,
		},
		"a statement": {func() []byte {
			return log().Query("CREATE TABLE t (a INT) /*" + strings.Repeat("a", 80*mebibyte) + "*/").Bytes
		}, nil, refused},
		"a dump's row":      {func() []byte { return dump(35 * mebibyte) }, []string{"--snapshot"}, worked},
		"a dump's too long": {func() []byte { return dump(200 * mebibyte) }, []string{"--snapshot"}, refused},
	} {
		t.Run(name, func(t *testing.T) {
			file := map[bool]string{true: "dump.sql", false: "mysql-bin.000001"}[slices.Contains(c.arguments, "--snapshot")]
			path := filepath.Join(binlogtest.Files{file: c.content()}.Write(t), file)
			p := &process{Cmd: testserver.Command(t, "prlimit", slices.Concat([]string{"--data=536870912", binary, "dump"}, c.arguments, []string{path})...)}
			p.Stderr = &p.stderr
			require.NoError(t, p.Start())
			require.Equal(t, c.status, p.statusWithin(time.Minute), "%.1000s", &p.stderr)
			assert.Equal(t, c.status == refused, strings.Contains(p.stderr.String(), "for the memory that this process may have"))
		})
	}
}
