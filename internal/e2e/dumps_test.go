//go:build e2e

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var recordsDumps = flag.Bool("record-dumps", false, "write testdata/dumps anew")

var needs = regexp.MustCompile(`-- @needs (\S+)`)

// play runs the steps of scenarios that the server can. It takes their paths in testdata.
func play(t *testing.T, server *testserver.MySQL, scenarios ...string) {
	t.Helper()
	isMariaDB := testserver.IsMariaDB(server.Version)
	since := func(major string) bool { return !isMariaDB && server.Version >= major }
	meets := map[string]bool{"mariadb": isMariaDB, "mysql": !isMariaDB, "mysql8": since("8"), "8.0.23": since("8"), "mysql9": since("9"), "9.0": since("9")}
	for _, path := range scenarios {
		for step := range strings.SplitSeq(string(binlogtest.Read(t, binlogtest.Path(path))), "\n\n") {
			if need := needs.FindStringSubmatch(step); need == nil || meets[need[1]] {
				server.Run(step)
			}
		}
	}
}

// fillEveryCharset gives each character set a column, with every character that it has of a wide choice.
func fillEveryCharset(server *testserver.MySQL) {
	var text []rune
	for _, span := range [][2]rune{{0, 0x52f}, {0x531, 0x6ff}, {0xe01, 0xe5b}, {0x10d0, 0x10f0}, {0x3041, 0x30ff}, {0x8861, 0x8a40}, {0xac00, 0xac40}, {0x1f600, 0x1f604}} {
		for r := span[0]; r <= span[1]; r++ {
			text = append(text, r)
		}
	}
	columns, values := "id INT PRIMARY KEY", "1"
	for _, charset := range server.Select("SHOW CHARACTER SET") {
		columns += fmt.Sprintf(", in_%s TEXT CHARACTER SET %[1]s", charset[0])
		values += fmt.Sprintf(", CONVERT(@text USING %s)", charset[0])
	}
	server.Run(fmt.Sprintf("SET @text = %s; CREATE TABLE corner.every (%s) ENGINE=MyISAM; INSERT INTO corner.every VALUES (%s)",
		textLiteral(string(text)), columns, values))
}

// withPosition returns the options that make a dump of one moment, and note that.
func withPosition(server *testserver.MySQL) []string {
	if server.Version == "5.7" || testserver.IsMariaDB(server.Version) {
		return []string{"--single-transaction", "--master-data=2"}
	}
	return []string{"--single-transaction", "--source-data=2"}
}

// mydumper runs once for each database, into one folder. The threads of 0.10 race when it lists several databases,
// and when it waits to unlock tables that are not InnoDB's. On a busy machine it then hangs.
func mydumper(t *testing.T, server *testserver.MySQL, databases []string, options ...string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "nightly")
	for _, database := range databases {
		tool(t, "mydumper", append([]string{
			"--defaults-file=/dev/null", "-u", "root", "-S", server.Socket, "-o", folder, "--database", database, "--trx-consistency-only",
		}, options...)...)
	}
	return folder
}

// A dumped server has run the scenarios, and its log has been read.
type dumped struct {
	*testserver.MySQL
	t      *testing.T
	logged conformance.Tables
}

func (d *dumped) mysqldump(options string, databases ...string) []byte {
	return d.Tool("mysqldump", slices.Concat(withPosition(d.MySQL), strings.Fields(options), []string{"--routines", "--events", "--databases"}, databases)...)
}

func (d *dumped) check(name, path string, settings ...string) {
	d.t.Run(name, func(t *testing.T) {
		read := conformance.TablesAfter(t, dump(t, append(settings, "--snapshot", path)...))
		assert.Empty(t, slices.DeleteFunc(d.logged.Differences(t, read), func(difference string) bool {
			// It prints the double 1.0 as 1, and a string that was cast to binary in Base64.
			isOf57 := strings.HasPrefix(difference, `corner.document.j: "[1.0,`) || strings.HasPrefix(difference, `corner.document.j: "[\"aaa`)
			return conformance.IsBeyondADump(difference) || d.Version == "5.7" && isOf57
		}))
	})
}

// checkCharsets takes those in which the second byte of a character can be a backslash, and one more.
func (d *dumped) checkCharsets() {
	own := conformance.Tables{"dumped-too.trap": d.logged["dumped-too.trap"]}
	for _, charset := range []string{"sjis", "cp932", "gbk", "big5", "gb18030", "ujis"} {
		for _, more := range []string{"", " --hex-blob"} {
			if charset == "gb18030" && testserver.IsMariaDB(d.Version) {
				continue
			}
			d.t.Run("in "+charset+more, func(t *testing.T) {
				p := succeed(t, "dump", "--include=dumped-too.trap", "--snapshot", save(t, d.mysqldump("--default-character-set="+charset+more, "dumped-too")))
				assert.Empty(t, own.Differences(t, conformance.TablesAfter(t, p.stdout.Bytes())))
			})
		}
	}
	d.t.Run("in latin1", func(t *testing.T) {
		arguments := []string{"--include=dumped-too.western", "--snapshot", save(t, d.mysqldump("--default-character-set=latin1", "dumped-too"))}
		stopped := start(t, append([]string{"dump"}, arguments...)...)
		require.Equal(t, 3, stopped.status())
		assert.Empty(t, stopped.stdout.String(), "an emoji has become a ?")
		lines := dump(t, append(arguments, "--set=source.allow_question_marks=true")...)
		assert.Contains(t, string(lines), `{"id":1,"own":"é€","wide":"naïve ?","e":"été","j":"\"é\\u001f\""}`)
	})
}

func (d *dumped) record(files binlogtest.Files, more ...string) {
	folder := binlogtest.Path("dumps", d.Version)
	require.NoError(d.t, os.RemoveAll(folder))
	files.WriteTo(d.t, folder)
	shell(d.t, folder, `mkdir binlogs; cp "$1"/*.0* binlogs; gzip -9n binlogs/* *.sql; [[ -z ${2:-} ]] || tar -czf mydumper.tar.gz -C "$2" .`,
		append([]string{d.Binlogs}, more...)...)
}

func TestARowOfADumpIsItsRowInTheLog(t *testing.T) {
	t.Parallel()
	for _, version := range testserver.Versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			const zone = "-03:30"
			d := &dumped{t: t, MySQL: testserver.StartMySQL(t, version,
				"--default-time-zone="+zone, "--loose-gtid-mode=OFF", "--loose-enforce-gtid-consistency=OFF")}
			play(t, d.MySQL, "scenarios/types.sql", "scenarios/corners.sql", "scenarios/dumped.sql")
			fillEveryCharset(d.MySQL)
			d.logged = conformance.TablesAfter(t, dump(t, d.Binlogs))
			databases, zoneOfCompact := []string{"kinds", "corner", "dumped-too"}, "UTC"
			if strings.HasPrefix(version, "9.") {
				zoneOfCompact = zone
			}
			for options, zone := range map[string]string{
				"--opt": "", "--hex-blob": "", "--complete-insert": "", "--skip-extended-insert": "", "--default-character-set=binary": "",
				"--replace --skip-comments": "", "--insert-ignore --no-autocommit --add-drop-database": "", "--compatible=ansi": "",
				"--compact": zoneOfCompact, "--skip-tz-utc": zone,
			} {
				settings := []string{"--set=source.snapshot_time_zone=" + zone}
				if options == "--compact" || options == "--compatible=ansi" { // it names no character set, and has a ?
					settings = append(settings, "--set=source.snapshot_charset=utf8mb4")
				}
				d.check("with "+options, save(t, d.mysqldump(options, databases...)), settings...)
			}
			plain := d.mysqldump("", databases...)
			d.check("with CRLF", save(t, bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))))
			d.checkCharsets()
			if version == "9.6" && *recordsDumps {
				d.record(binlogtest.Files{"nightly.sql": plain})
			}
			if version == "8.4" || strings.HasPrefix(version, "9.") { // mydumper asks for SHOW MASTER STATUS
				return
			}
			// It can't quote the first name, and it leaves out the second's invisible column with no word of that.
			d.Run("DROP TABLE IF EXISTS kinds.`odd ``name`, corner.tagged")
			delete(d.logged, "kinds.odd `name")
			delete(d.logged, "corner.tagged")
			folder := mydumper(t, d.MySQL, databases, "--triggers", "--routines", "--events")
			d.check("by mydumper", folder)
			d.check("by mydumper in chunks", mydumper(t, d.MySQL, databases, "--compress", "--rows=2", "--statement-size=500", "--complete-insert"))
			if version == testserver.MariaDB && *recordsDumps {
				d.record(binlogtest.Files{"nightly.sql": plain}, folder)
			}
		})
	}
}
