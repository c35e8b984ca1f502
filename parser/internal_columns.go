package parser

import (
	"regexp"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
)

// AlibabaRowID is the name of the hidden column that Alibaba Cloud's RDS adds to a table with no key.
const AlibabaRowID = "__#alibaba_rds_row_id#__"

var (
	mariaDBHashName = regexp.MustCompile(`^DB_ROW_HASH_\d+$`)
	// The column behind a part of a functional index. The releases that log it name it by an MD5 sum.
	expressionName    = regexp.MustCompile(`^!hidden!.*!\d+!\d+$`)
	oldExpressionName = regexp.MustCompile(`^[0-9a-f]{32}$`)
)

// markInternal knows the server's own columns by their names. MariaDB's come last, and MySQL's can be anywhere.
func (t *TableMap) markInternal() {
	if !t.HasNames {
		return
	}
	logsExpressions := !t.MariaDB && release.Of(t.ServerVersion).LogsIndexExpressions()
	atEnd := true
	for i := len(t.Columns) - 1; i >= 0; i-- {
		column := &t.Columns[i]
		switch {
		case column.Internal, column.Name == AlibabaRowID:
			column.Internal = true
		case t.MariaDB:
			column.Internal = atEnd && i > 0 && column.Type == TypeBigInt && mariaDBHashName.MatchString(column.Name)
		default:
			column.Internal = atEnd && i > 0 && expressionName.MatchString(column.Name) ||
				logsExpressions && oldExpressionName.MatchString(column.Name)
		}
		atEnd = atEnd && column.Internal
	}
}
