package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// lookalikes are what people give in place of a binlog.
var lookalikes = []struct {
	matches func(head []byte) bool
	what    string
}{
	{func(head []byte) bool { return len(head) == 0 }, "empty"},
	{func(head []byte) bool { return len(head) > 262 && string(head[257:262]) == "ustar" }, "a tar file: name it NAME.tar, and give it as a path"},
	{startsWith("PK\x03\x04", "PK\x05\x06"), "a zip file: name it NAME.zip, and give it as a path"},
	{startsWith("\xfe\xfe\x0d\x01"), innoDBLog + ". " + errInnoDBLog.Remedy},
	{startsWith("\x89LZO"), "compressed with lzop: decompress it with `lzop -d`"},
	{func(head []byte) bool { return compression.Of(head, "") != nil }, "compressed twice: decompress it once"},
	{startsWith("age-encryption.org/", "-----BEGIN AGE "), "encrypted with age: decrypt it with `age --decrypt`"},
	{startsWith("Salted__"), "encrypted with OpenSSL: decrypt it with `openssl enc -d`"},
	{startsWith("XBCRYP"), "encrypted by XtraBackup: decrypt it with `xbcrypt --decrypt`"},
	{isOpenPGP, "encrypted with OpenPGP: decrypt it with `gpg --decrypt`"},
	{textMatching(`PSEUDO_(SLAVE|REPLICA)_MODE|pseudo_replica_mode|DELIMITER /\*!\*/|(?m)^# at \d+|max_insert_delayed_threads`),
		"the text that mysqlbinlog prints: use the file that it read, or have it copy one with --raw"},
	{textMatching(`-- (MySQL|MariaDB) dump|CREATE TABLE`), "a dump in SQL, which goes after --schema"},
	{textMatching(`^\S*\.\d{6,}\r?\n`), "an index of binlogs"},
	{utf8.Valid, "text"},
}

const innoDBLog = "a binlog in the format that MariaDB keeps inside InnoDB, which this version doesn't read"

var errInnoDBLog = &parser.Fault{
	Problem: "the file is " + innoDBLog,
	Remedy: "Take the binlogs of a replica that has log_slave_updates and no binlog_storage_engine. " +
		"To read only the older files, name them, as in 'mysql-bin.0*'",
}

// isOpenPGP knows the packets that hold a message's key.
func isOpenPGP(head []byte) bool {
	return startsWith("-----BEGIN PGP MESSAGE")(head) || startsWith("\x84", "\x85", "\x8c", "\xc1", "\xc3")(head) && !utf8.Valid(head)
}

func startsWith(prefixes ...string) func([]byte) bool {
	return func(head []byte) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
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
	return unknownContent
}

const unknownContent = "something that does not begin with the bytes fe 62 69 6e"

var errWALG = &parser.Fault{
	Problem: "the file is not compressed as its name says, so WAL-G has encrypted it, or it is damaged",
	Remedy:  "Have WAL-G decrypt the files with `wal-g binlog-fetch --since BACKUP`, and give the folder that WALG_MYSQL_BINLOG_DST names",
}

// mayBeEncryptedByWALG goes by the folder, since such a file keeps its name, and libsodium's has no magic.
func mayBeEncryptedByWALG(file File, content *peeked, err error) bool {
	if path.Base(path.Dir(file.Path)) != "binlog_005" {
		return false
	}
	return errors.Is(err, parser.ErrNotBinlog) && content != nil && (isOpenPGP(content.head) || whatIs(content.head) == unknownContent) ||
		errors.Is(err, compression.ErrDamaged) && path.Ext(file.Path) == ".br"
}

// describe fails only if the store does.
func (a *Archive) describe(ctx context.Context, file File) (string, error) {
	content, err := OpenContent(ctx, a.options.Store, file.Path)
	if err != nil {
		return "unreadable", storeError(file, err)
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, headSize)) // what could be read tells enough
	return whatIs(head), nil
}

// storeError returns an error only if it says nothing of a file, so that no choice may rest on it.
func storeError(file File, err error) error {
	if _, isFault := errors.AsType[*parser.Fault](err); isFault || errors.Is(err, fs.ErrNotExist) || !storage.IsURL(file.Path) {
		return nil
	}
	return err
}
