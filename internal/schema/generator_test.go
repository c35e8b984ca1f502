//go:build e2e

package schema

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator makes random DDL over few names, so that statements collide. Servers refuse some of it, which is fine.
type generator struct {
	*rand.Rand
	mariaDB, modern bool
	columns         func(table string) []string
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// sometimes returns one of the choices one time in n.
func (g *generator) sometimes(n int, choices ...string) string {
	if g.IntN(n) > 0 {
		return ""
	}
	return " " + g.pick(choices...)
}

func (g *generator) ifMariaDB(text string) string {
	if !g.mariaDB {
		return ""
	}
	return g.sometimes(3, text)
}

// table has no name that needs quotes: MariaDB 10.11 leaves such a table behind when one ALTER copies and renames it.
func (g *generator) table() string {
	return g.pick("d.t1", "d.t2", "d.t3", "t1", "t2", "`d2`.`t1`", "d2.t4")
}

func (g *generator) newName() string {
	return g.pick("a", "b", "c", "E", "f", "`g h`", "größe", "`key`", "first", "comment", "k", "m", "n", "2p", "q", "r")
}

func (g *generator) charset() string {
	return g.pick("latin1", "utf8", "utf8mb4", "gbk", "cp1251", "ascii", "binary")
}

func (g *generator) columnType() string {
	switch g.IntN(7) {
	case 0, 1:
		return g.pick("TINYINT", "SMALLINT(3)", "MEDIUMINT", "INT", "INTEGER", "BIGINT", "INT8", "DECIMAL", "DEC(7)", "NUMERIC(12,3)", "FLOAT", "FLOAT(30)",
			"FLOAT(7,2)", "REAL", "DOUBLE PRECISION") + g.sometimes(3, "UNSIGNED", "ZEROFILL", "SIGNED") + g.sometimes(4, "DEFAULT 5", "DEFAULT '7'")
	case 2, 3:
		return g.pick("CHAR", "CHAR(70)", "VARCHAR(9)", "VARCHAR(300)", "VARCHAR(20000)", "TINYTEXT", "TEXT", "TEXT(80)", "TEXT(30000)", "MEDIUMTEXT", "LONG", "LONGTEXT") +
			g.sometimes(3, "CHARACTER SET "+g.charset(), "COLLATE latin1_bin", "BINARY", "ASCII", "UNICODE", "CHARSET utf8mb4 COLLATE utf8mb4_bin")
	case 4:
		return g.pick("ENUM('x','it''s ','a\\\\b')", "ENUM(0x6162,'cd')", "SET('r','w')", "SET('1','2','3','4','5','6','7','8','9')") + g.sometimes(3, "CHARSET latin1", "CHARSET utf8mb4")
	case 5:
		return g.pick("DATE", "YEAR", "TIME", "TIME(3)", "DATETIME", "DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6)", "TIMESTAMP", "TIMESTAMP(2)")
	}
	if g.mariaDB && g.IntN(3) == 0 {
		return g.pick("UUID", "INET6", "INET4", "TEXT COMPRESSED", "VARCHAR(70) COMPRESSED")
	}
	return g.pick("BOOL", "BIT", "BIT(11) DEFAULT b'101'", "BINARY(4)", "VARBINARY(9) DEFAULT 'v'", "BLOB", "BLOB(300)", "LONG VARBINARY", "NCHAR(3) DEFAULT 'n'",
		"NATIONAL VARCHAR(5)", "JSON", "POINT", "GEOMETRY", "SERIAL", "INT AS (1 + 1)")
}

func (g *generator) definition(name string) string {
	return name + " " + g.columnType() + g.sometimes(3, "NULL", "NOT NULL") + g.sometimes(9, "UNIQUE", "PRIMARY KEY", "UNIQUE KEY") + g.sometimes(6, "COMMENT 'a, b)'")
}

func (g *generator) key(column func() string) string {
	parts := column() + g.sometimes(6, "(3)") + g.sometimes(3, ", "+column()+" DESC")
	if g.modern && !g.mariaDB {
		parts += g.sometimes(5, ", (LENGTH("+column()+"))")
	}
	return g.pick("PRIMARY KEY", "UNIQUE", "UNIQUE KEY k1", "CONSTRAINT k2 UNIQUE", "INDEX", "KEY k3 USING BTREE") + " (" + parts + ")"
}

func (g *generator) clause(old func() string) string {
	place := func() string { return g.sometimes(3, "FIRST", "AFTER "+old(), "AFTER "+g.newName()) }
	switch g.IntN(14) {
	case 0, 1, 2:
		return "ADD" + g.sometimes(2, "COLUMN") + g.ifMariaDB("IF NOT EXISTS") + " " + g.definition(g.newName()) + place()
	case 3:
		return "ADD (" + g.definition(g.newName()) + ", " + g.definition(g.newName()) + ")"
	case 4:
		return "DROP" + g.sometimes(2, "COLUMN") + g.ifMariaDB("IF EXISTS") + " " + old()
	case 5, 6:
		return "CHANGE" + g.ifMariaDB("IF EXISTS") + " " + old() + " " + g.definition(g.pick(old(), g.newName())) + place()
	case 7:
		return "MODIFY" + g.ifMariaDB("IF EXISTS") + " " + g.definition(old()) + place()
	case 8:
		if a, b := old(), old(); g.modern {
			return g.pick("RENAME COLUMN "+a+" TO "+g.newName(), fmt.Sprintf("RENAME COLUMN %s TO %s, RENAME COLUMN %[2]s TO %[1]s", a, b))
		}
	case 9, 10:
		return "ADD " + g.key(old)
	case 11:
		return g.pick("DROP PRIMARY KEY", "DROP INDEX k1", "DROP KEY "+old(), "RENAME INDEX k2 TO k1", "ALTER "+old()+" SET DEFAULT 3", "ALTER COLUMN "+old()+" DROP DEFAULT")
	case 12:
		return g.pick("CONVERT TO CHARACTER SET "+g.charset(), "DEFAULT CHARSET="+g.charset(), "COLLATE utf8mb4_bin")
	}
	return g.pick("ENGINE=InnoDB", "COMMENT 'x'", "FORCE", "RENAME TO "+g.table())
}

func (g *generator) statement() string {
	table := g.table()
	existing := g.columns(table)
	old := func() string {
		if len(existing) == 0 || g.IntN(15) == 0 {
			return g.newName()
		}
		return g.pick(existing...)
	}
	var items []string
	switch choice := g.IntN(40); {
	case len(existing) == 0 || choice == 0:
		for range 1 + g.IntN(4) {
			existing = append(existing, g.newName())
			items = append(items, g.definition(existing[len(existing)-1]))
		}
		body := "(" + strings.Join(items, ", ") + g.sometimes(3, ", "+g.key(old)) + ")" + g.sometimes(3, "CHARSET "+g.charset(), "ENGINE=MyISAM")
		return "CREATE TABLE" + g.sometimes(4, "IF NOT EXISTS") + " " + table + " " + g.pick(body, body, body, "LIKE "+g.table())
	case choice == 1 || len(existing) > 10:
		return "DROP TABLE IF EXISTS " + table
	case choice == 2:
		other := g.table()
		return g.pick("RENAME TABLE "+table+" TO "+other, fmt.Sprintf("RENAME TABLE %s TO spare, %s TO %[1]s, spare TO %[2]s", table, other))
	case choice == 3:
		return g.pick("ALTER DATABASE d2 CHARACTER SET "+g.charset(), "ALTER DATABASE CHARSET "+g.charset(), "DROP DATABASE d2", "CREATE DATABASE IF NOT EXISTS d2")
	case choice == 4:
		return g.pick("CREATE UNIQUE INDEX k1 ON "+table+" ("+old()+")", "DROP INDEX k1 ON "+table, "CREATE DATABASE d2 CHARSET "+g.charset())
	}
	for range 1 + g.IntN(3) {
		items = append(items, g.clause(old))
	}
	return "ALTER TABLE " + table + " " + strings.Join(items, ", ")
}
