package query_test

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/query"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A source has a few variables, and no table.
type source struct{}

func (source) Facts(context.Context) (*query.Facts, error) {
	return &query.Facts{
		Variables: map[string]string{"log_bin": "ON", "gtid_mode": "ON", "binlog_format": "ROW", "time_zone": "-03:30", "lower_case_table_names": "0"},
		Files:     []config.Position{{File: "b.000001", Offset: 900}, {File: "b.000002", Offset: 157}}, End: config.Position{File: "b.000002", Offset: 157},
	}, nil
}

func (source) Tables(context.Context) (*schema.Catalog, bool, error)             { return nil, false, nil }
func (source) GTIDsAt(context.Context, config.Position) (*parser.GTIDSet, error) { return nil, nil }
func (source) Kill(uint32) bool                                                  { return false }

// run returns a script's rows as the mysql client prints them, with commas and semicolons.
func run(ctx context.Context, script string) (string, error) {
	var rows []string
	err := (&query.Session{Source: source{}}).Run(ctx, script, true, func(r *query.Result, _ bool) error {
		for _, row := range r.Rows {
			cells := make([]string, len(r.Columns))
			for i := range cells {
				cells[i] = cmp.Or(map[bool]string{false: "NULL"}[row[i].Valid], row[i].String)
			}
			rows = append(rows, strings.Join(cells, ","))
		}
		return nil
	})
	return strings.Join(rows, ";"), err
}

// The end-to-end tests hold such answers against a real server's.
var answers = map[string]string{
	"select @@log_bin, @@GLOBAL.gtid_mode AS m, @unset, -1 LIMIT 1;":                            "1,ON,NULL,-1",
	"/* mysql-connector-j */SELECT @@session.binlog_format FROM DUAL":                           "ROW",
	"SET @A := 'it''s', time_zone = '+01:00'; SELECT @a, @@time_zone, @@global.time_zone":       "it's,+01:00,-03:30",
	"SET NAMES utf8mb4 COLLATE utf8mb4_bin; SET SESSION TRANSACTION READ ONLY; SELECT 1":        "1",
	"set sql_mode=CONCAT(@@time_zone,',A'),NAMES utf8mb4; SELECT @@sql_mode, CONCAT('a', @b)":   "-03:30,A,NULL",
	"SET STATEMENT max_statement_time=600 FOR SELECT @@log_bin":                                 "1",
	"SHOW VARIABLES LIKE 'LOG\\_%'":                                                             "log_bin,ON",
	"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'other') OR Value = 'row'":        "binlog_format,ROW;log_bin,ON",
	"SHOW VARIABLES WHERE Variable_name LIKE '%mode' AND Value != 'OFF'":                        "gtid_mode,ON",
	"SHOW BINARY LOGS; SHOW MASTER STATUS":                                                      "b.000001,900;b.000002,157;b.000002,157,,,",
	"SELECT TIME_TO_SEC(TIMEDIFF(NOW(), UTC_TIMESTAMP()))":                                      "-12600",
	"SELECT GTID_SUBTRACT('3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9', ''), GTID_SUBSET('', '')": "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9,1",
}

func TestAnswers(t *testing.T) {
	for script, want := range answers {
		got, err := run(t.Context(), script)
		require.NoError(t, err, script)
		assert.Equal(t, want, got, script)
	}
}

func TestNothingUnknownPassesForEmpty(t *testing.T) {
	for script, cause := range map[string]string{
		"SELECT * FROM d.t":                        "no rows of its tables",
		"SELECT COUNT(1) FROM t WHERE 0":           "no rows of its tables",
		"SELECT 1 FROM information_schema.tables":  "doesn't know",
		"DELETE FROM t":                            "doesn't know",
		"FLUSH TABLES WITH READ LOCK":              "doesn't know",
		"SET GLOBAL read_only = 0":                 "doesn't know",
		"SET @@global.read_only = 0":               "doesn't know",
		"SHOW TABLE STATUS":                        "doesn't know",
		"SHOW VARIABLES WHERE other = 1":           "doesn't know",
		"SELECT 1 UNION SELECT 2":                  "doesn't know",
		"":                                         "doesn't know",
		"SHOW DATABASES":                           "--schema",
		"SHOW FULL TABLES IN d":                    "--schema",
		"SHOW CREATE TABLE d.t":                    "--tables-at",
		"SELECT @@other":                           "Unknown system variable",
		"SELECT GTID_SUBTRACT('x', '')":            "Malformed",
		"SELECT " + strings.Repeat("(", 100_000):   "so deep",
		"SELECT 1" + strings.Repeat(", 1", 10_000): "so long",
		"SET @a = '" + strings.Repeat("x", 200_000) + "', @b = @a, @c = @a": "no more variables",
	} {
		_, err := run(t.Context(), script)
		assert.ErrorContains(t, err, cause, script[:min(len(script), 50)])
	}
}

func FuzzScript(f *testing.F) {
	for script := range answers {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := run(t.Context(), script); err != nil {
			require.ErrorAs(t, err, new(*mysql.MyError))
		}
		require.Less(t, len(query.Redact(script)), 10_000)
	})
}
