package transaction_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	first  = "mysql-bin.000001"
	second = "mysql-bin.000002"
	topic  = testrun.Topic
)

func TestMessagesAreWhatTheServerSaid(t *testing.T) {
	for _, name := range binlogtest.Cases(t, "*") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, partSize := range []string{"900KiB", "300"} {
				conformance.Check(t, name, testrun.Dump(t, binlogtest.Folder(name), "source.schema", binlogtest.Schema(name), "output.part_size", partSize).Lines)
			}
		})
	}
}

func TestAReleaseThatIsNumberedByTheCalendarIsReadAsTheNewest(t *testing.T) {
	const name, versionAt = "named-types-96", len(parser.Magic) + parser.HeaderSize + 2
	files := binlogtest.Files{}
	for _, path := range testrun.FilesOf(t, binlogtest.Folder(name)) {
		log := binlogtest.Read(t, path)
		copy(log[versionAt:], "26.7.0\x00")
		end := binlogtest.Boundaries(log)[1] - 4
		binary.LittleEndian.PutUint32(log[end:], crc32.ChecksumIEEE(log[len(parser.Magic):end]))
		files[strings.TrimSuffix(filepath.Base(path), ".gz")] = log
	}
	conformance.Check(t, name, testrun.Dump(t, files.Write(t)).Lines)
}

// TestMessagesAreWhatTheServerSaid compares JSON columns by value. This one is about their text.
func TestJSONIsPrintedAsSelectPrintsIt(t *testing.T) {
	truth := binlogtest.Read(t, binlogtest.Path("cases", "named-corners-84", "expected.json"))
	const printed = `[1.0, -0.0, 0.0000001, 0.000000000000001, 1e-16, 100000000000000.0, 1e15, 1.2345678901234568e17, 65535, 4294967295]`
	require.Contains(t, string(truth), printed)
	assert.Contains(t, string(testrun.Dump(t, binlogtest.Folder("named-corners-84")).Lines), strings.ReplaceAll(printed, " ", ""))
}

func TestKeyNamesAreInTheKeysOrder(t *testing.T) {
	assert.Contains(t, string(testrun.Dump(t, binlogtest.Folder("named-corners-84")).Lines), `"table":"prefixed","key":["n","b"],`)
}

func TestColumnsWithoutNamesAreNumberedAndWarnedOfOnce(t *testing.T) {
	log := binlogtest.Binlog(t, "tracked-evolution-57", "000002")
	folder := binlogtest.Files{second: log}.Write(t)
	o := testrun.Dump(t, folder, "filter.include", "app.person")
	assert.Contains(t, string(o.Lines), `"table":"person","after":{"@1":{"signed":-2,"unsigned":18446744073709551614},"@2":{"base64":"Wm/r"},"@3":2,"@4":3,`)
	assert.Equal(t, 1, strings.Count(o.Log, "table=app.person"))

	assert.Contains(t, string(testrun.Dump(t, folder, "filter.include", "app.person", "output.int64_as_strings", "true").Lines),
		`"@1":{"signed":"-2","unsigned":"18446744073709551614"},`)
	assert.Contains(t, string(testrun.Dump(t, folder, "filter.include", "app.person", "source.assume_signed", "true").Lines), `"after":{"@1":-2,`)
}

func TestTextThatDependsOnAnUnknownCharacterSetStopsTheRun(t *testing.T) {
	folder := binlogtest.Files{second: binlogtest.Binlog(t, "tracked-evolution-57", "000002")}.Write(t)
	o := testrun.TryDump(t, folder)
	testrun.RequireKind(t, exporter.Input, o.Err, `column "tide" of "app.barn"`, "CREATE DATABASE", "source.assume_server_charset")
	assert.NotContains(t, string(o.Lines), `"tide":"`)
	assert.Contains(t, string(testrun.Dump(t, folder, "source.assume_server_charset", "true").Lines), `"tide":{"base64":"6XTp"}`)
	database := testrun.FileWith(t, "CREATE DATABASE app CHARACTER SET latin1;")
	assert.Contains(t, string(testrun.Dump(t, folder, "source.schema", database).Lines), `"tide":"été"`)
}

func TestWideNumbersCanBeStrings(t *testing.T) {
	lines := string(testrun.Dump(t, binlogtest.Folder("named-types-80"), "output.int64_as_strings", "true").Lines)
	assert.Contains(t, lines, `"ui":4294967295,"b":"9223372036854775807","ub":"18446744073709551615"`)
	assert.Contains(t, lines, `"b9":256,"b64":"18446744073709551615"`)
	assert.Regexp(t, `"xid":"\d+"`, lines)
}

func TestRecordsHaveUniqueKeysAndPartsShareAPartition(t *testing.T) {
	log := testrun.NewLog()
	for i := range 100 {
		log.Transaction(3*i, 3, "text")
	}
	var lines bytes.Buffer
	c := testrun.Settings(t, testrun.FolderOf(t, log), "output.part_size", "1", "kafka.partitioner", "hash", "kafka.create.partitions", "4")
	_, err := exporter.Run(t.Context(), exporter.Options{Config: c, Output: &lines, Records: true})
	require.NoError(t, err)

	partitions, used := map[int64]int{}, map[int]bool{}
	for line := range bytes.Lines(lines.Bytes()) {
		var record struct {
			Topic, Key, Value string
			Partition         int
			Headers           map[string]string
		}
		var m conformance.Message
		require.NoError(t, errors.Join(json.Unmarshal(line, &record), json.Unmarshal([]byte(record.Value), &m)))
		assert.Equal(t, fmt.Sprintf("%s:%d%s", first, m.Offset, []string{"", "/1", "/2"}[m.Part]), record.Key)
		assert.Equal(t, "binlog", record.Topic)
		assert.Equal(t, map[string]string{"content-type": "application/json", "binlog2kafka-format": "transaction/1"}, record.Headers)
		if m.Part == 0 {
			partitions[m.Offset], used[record.Partition] = record.Partition, true
		}
		assert.Equal(t, partitions[m.Offset], record.Partition)
	}
	assert.Len(t, partitions, 100)
	assert.Len(t, used, 4)
}

func TestOversizeValuesCanBeOmitted(t *testing.T) {
	c := testrun.NewCluster(t)
	c.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "40000"})
	folder, small := binlogtest.Folder("named-types-80"), []string{"kafka.compression", "none", "output.part_size", "30000"}
	c.RequireFailure(exporter.Input, "output.oversize", folder, small...)
	result := c.Run(folder, append(small, "output.oversize", "omit")...)
	assert.Equal(t, int64(3), result.OmittedRows)
	lines := c.Lines()
	assert.Contains(t, string(lines), fmt.Sprintf(`"mt":{"omitted":{"size":66000,"sha256":"%x"}},"lt":"",`, sha256.Sum256(bytes.Repeat([]byte("m"), 66000))))
	assert.Contains(t, string(lines), fmt.Sprintf(`"j":{"omitted":{"size":70026,"sha256":"%x"}}`, sha256.Sum256([]byte(`{"":5,"n":123456,"pad":"`+strings.Repeat("q", 70000)+`"}`))))
	assert.Len(t, conformance.Transactions(t, lines), len(conformance.Transactions(t, testrun.Dump(t, folder).Lines)))
}
