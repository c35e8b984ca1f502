package debezium

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A declaration is a column's type as Debezium's reader of DDL has it. Its numbers are -1 where the DDL gives none.
type declaration struct {
	name                string
	jdbc, length, scale int
	onUpdate            bool
}

// The numbers of java.sql.Types that are told apart here.
const (
	jdbcChar, jdbcNumeric, jdbcDecimal, jdbcSmallInt, jdbcVarchar = 1, 2, 3, 5, 12
	jdbcTinyInt, jdbcBit, jdbcNVarchar, jdbcNChar, jdbcOther      = -6, -7, -9, -15, 1111
	jdbcReal, jdbcDouble                                          = 7, 8
)

var jdbcTypes = map[int]string{
	jdbcChar: "CHAR CHARACTER ENUM SET", jdbcNumeric: "NUMERIC", jdbcDecimal: "DECIMAL DEC FIXED", jdbcSmallInt: "SMALLINT INT2",
	jdbcVarchar: "VARCHAR TINYTEXT TEXT MEDIUMTEXT LONGTEXT LONG", jdbcTinyInt: "TINYINT INT1", jdbcBit: "BIT", jdbcNVarchar: "NVARCHAR",
	jdbcNChar: "NCHAR NATIONAL", 4: "INT INTEGER INT3 INT4 MEDIUMINT MIDDLEINT YEAR", -5: "BIGINT INT8", 6: "FLOAT FLOAT4", jdbcReal: "REAL",
	jdbcDouble: "DOUBLE FLOAT8", 16: "BOOL BOOLEAN", 91: "DATE", 92: "TIME", 93: "DATETIME", 2014: "TIMESTAMP", -2: "BINARY", -3: "VARBINARY",
	2004: "TINYBLOB BLOB MEDIUMBLOB LONGBLOB",
}

var brackets = regexp.MustCompile(`(?s)\((?:(\d+)(?:,(\d+))?|.*)\)`)

// declarationOf takes a [schema.Column]'s spelling.
func (f *Format) declarationOf(spelling string, labels []string) declaration {
	d := declaration{jdbc: jdbcOther, length: -1, scale: -1}
	spelling, d.onUpdate = strings.CutSuffix(spelling, schema.OnUpdate)
	d.name = strings.ToUpper(brackets.ReplaceAllString(spelling, ""))
	if !strings.Contains(d.name, "UNSIGNED") && f.options.Release >= 201 {
		d.name = strings.Replace(d.name, "ZEROFILL", "UNSIGNED ZEROFILL", 1)
	}
	first, _, _ := strings.Cut(d.name, " ")
	for jdbc, names := range jdbcTypes {
		if slices.Contains(strings.Fields(names), first) {
			d.jdbc = jdbc
		}
	}
	isVarying := strings.Contains(d.name, " VAR")
	switch {
	case d.jdbc == jdbcChar && isVarying:
		d.jdbc = jdbcVarchar
	case d.jdbc == jdbcNChar && isVarying:
		d.jdbc = jdbcNVarchar
	case d.jdbc == jdbcTinyInt && f.options.Release < 307:
		d.jdbc = jdbcSmallInt
	case d.jdbc == jdbcReal && f.options.Release >= 308 && !f.options.RealIsFloat:
		d.jdbc = jdbcDouble
	case d.jdbc == jdbcDecimal, d.jdbc == jdbcNumeric:
		d.length, d.scale = 10, 0
	case first == "ENUM", d.jdbc == jdbcBit && f.options.Release >= 205:
		d.length = 1
	case first == "SET":
		d.length = 2*len(labels) - 1
	}
	if numbers := brackets.FindStringSubmatch(spelling); numbers != nil && numbers[1] != "" {
		d.length, _ = strconv.Atoi(numbers[1])
		if numbers[2] != "" {
			d.scale, _ = strconv.Atoi(numbers[2])
		}
	}
	return d
}

func (d *declaration) isText() bool {
	return slices.Contains([]int{jdbcChar, jdbcVarchar, jdbcNChar, jdbcNVarchar}, d.jdbc)
}
