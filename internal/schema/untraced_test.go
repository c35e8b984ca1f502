package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

func TestWhatChangesRowsWithNoTraceInTheLog(t *testing.T) {
	const child = "CREATE TABLE c (p INT, CONSTRAINT of_p FOREIGN KEY (p) REFERENCES p (id) "
	for statements, want := range map[string]string{
		"TRUNCATE t; truncate table other.`u`":                            "d.t TRUNCATE 0, other.u TRUNCATE 1",
		"TRUNCATE t; TRUNCATE t":                                          "d.t TRUNCATE 1",
		"ALTER TABLE t DROP PARTITION p0":                                 "d.t a dropped partition 0",
		"ALTER TABLE t TRUNCATE PARTITION ALL":                            "d.t a truncated partition 0",
		"ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u":                "d.t an exchanged partition 0, d.u an exchanged partition 0",
		"ALTER TABLE t IMPORT TABLESPACE":                                 "d.t an imported tablespace 0",
		"ALTER TABLE t ADD note TEXT COMMENT 'DROP PARTITION p0'":         "",
		"ALTER TABLE t ADD at TIMESTAMP ON UPDATE CURRENT_TIMESTAMP":      "",
		"DROP TEMPORARY TABLE t":                                          "",
		child + "ON DELETE RESTRICT)":                                     "",
		child + "ON UPDATE SET NULL)":                                     "d.c a foreign key that cascades ",
		child + "ON DELETE CASCADE); RENAME TABLE c TO e":                 "d.e a foreign key that cascades ",
		child + "ON DELETE CASCADE); ALTER TABLE c DROP FOREIGN KEY OF_P": "",
	} {
		var u schema.Untraced
		for i, sql := range strings.Split(statements, "; ") {
			u.See(schema.Record{Database: "d", SQL: sql}, fmt.Sprint(i))
		}
		var found []string
		for _, m := range u.Of(func(schema.Name) bool { return true }) {
			found = append(found, fmt.Sprint(m.Table, " ", m.Cause, " ", m.At))
		}
		assert.Equal(t, want, strings.Join(found, ", "), statements)
	}
}
