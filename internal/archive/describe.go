package archive

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// lookalikes are what people give in place of a binlog.
var lookalikes = []struct {
	matches func(head []byte) bool
	what    string
}{
	{func(head []byte) bool { return len(head) == 0 }, "empty"},
	{func(head []byte) bool { return len(head) > 262 && string(head[257:262]) == "ustar" }, "a tar file: unpack it"},
	{startsWith("PK\x03\x04", "PK\x05\x06"), "a zip file: unpack it"},
	{startsWith("\xfd7zXZ"), "compressed with xz: decompress it, or use gzip or zstd"},
	{startsWith("BZh"), "compressed with bzip2: decompress it, or use gzip or zstd"},
	{startsWith("\x04\x22\x4d\x18"), "compressed with lz4: decompress it, or use gzip or zstd"},
	{startsWith("\x1f\x8b", "\x28\xb5\x2f\xfd"), "compressed twice: decompress it once"},
	{textMatching(`PSEUDO_(SLAVE|REPLICA)_MODE|pseudo_replica_mode|DELIMITER /\*!\*/|(?m)^# at \d+|max_insert_delayed_threads`),
		"the text that mysqlbinlog prints: use the file that it read, or have it copy one with --raw"},
	{textMatching(`-- (MySQL|MariaDB) dump|CREATE TABLE`), "a dump in SQL, which goes after --schema"},
	{textMatching(`^\S*\.\d{6,}\r?\n`), "an index of binlogs"},
	{utf8.Valid, "text"},
}

func startsWith(prefixes ...string) func([]byte) bool {
	return func(head []byte) bool {
		for _, prefix := range prefixes {
			if bytes.HasPrefix(head, []byte(prefix)) {
				return true
			}
		}
		return false
	}
}

// textMatching drops zero bytes, to see through UTF-16.
func textMatching(pattern string) func([]byte) bool {
	compiled := regexp.MustCompile(pattern)
	return func(head []byte) bool { return compiled.Match(bytes.ReplaceAll(head, []byte{0}, nil)) }
}

var isBinlog = startsWith(parser.Magic, parser.EncryptedMagic)

// whatIs says what a file's first bytes are, or returns "" for a binlog.
func whatIs(head []byte) string {
	if isBinlog(head) {
		return ""
	}
	for _, lookalike := range lookalikes {
		if lookalike.matches(head) {
			return lookalike.what
		}
	}
	return "something that does not begin with the bytes fe 62 69 6e"
}

func (a *Archive) describe(ctx context.Context, file File) string {
	content, err := OpenContent(ctx, a.options.Store, file.Path)
	if err != nil {
		return "unreadable"
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, headSize)) // what could be read tells enough
	return whatIs(head)
}
