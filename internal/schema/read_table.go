package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// An alteration is the clauses of an ALTER TABLE. CREATE TABLE is one too, of a table with no columns.
type alteration struct {
	creates bool
	undoes  bool // it takes a dump back, and is no statement that a server ran
	// sizesByOldType is MySQL 8's way with CONVERT TO, even for a TEXT or BLOB that is declared anew.
	sizesByOldType bool
	// placesExpressions is set for a server that logs the hidden columns behind functional indexes.
	placesExpressions bool
	// keepsKeyFirst is MySQL's way with a generated invisible key.
	keepsKeyFirst bool
	reading       Reading

	columns     []columnChange
	dropColumns []target
	renames     []target
	defaults    []target
	visibility  []target

	addPeriod   period
	dropsPeriod bool

	addKeys      []keyChange
	dropKeys     []string
	dropsPrimary bool // in those words, and not as an index
	renameKeys   []target

	charset, convertTo            charsetChoice
	engine                        string
	addVersioning, dropVersioning bool
	doubt                         string // from our own comment
	comment                       comment
}

// A target is the column or the key that a clause names.
type target struct {
	name     string
	optional bool   // IF EXISTS
	to       string // the new name, default or visibility, if the clause gives one
}

var errFromSelect = errors.New("its columns come from a SELECT")

// tableBody takes what follows the name in CREATE TABLE.
func (r *reader) tableBody() (a alteration) {
	a.creates = true
	if !r.sees("(", "SELECT") && r.Accept("(") {
		r.definitions(&a, false)
	}
	for !r.atEnd() {
		switch {
		case r.seesSelect():
			r.failWith(errFromSelect)
		case r.Accept("PARTITION", "BY"):
			for !r.atEnd() && !r.seesSelect() {
				r.item()
			}
		case !r.Accept(",") && !r.Accept("START", "TRANSACTION") && !r.tableOption(&a):
			r.fail()
		}
	}
	return a
}

func (r *reader) seesSelect() bool {
	return r.seesAny("AS", "SELECT", "IGNORE", "REPLACE", "TABLE") || r.sees("(", "SELECT") || r.sees("VALUES", "ROW") ||
		r.sees("WITH") && !r.sees("WITH", "SYSTEM")
}

// definitions takes columns and keys up to the closing bracket.
func (r *reader) definitions(a *alteration, optional bool) {
	for more := true; more; more = r.Accept(",") {
		if !r.constraint(a) {
			r.column(a, columnChange{optional: optional})
		}
	}
	r.expect(")")
}

var valueOptions = strings.Fields(`ALGORITHM LOCK AUTO_INCREMENT AUTOEXTEND_SIZE AVG_ROW_LENGTH CHECKSUM TABLE_CHECKSUM COMPRESSION CONNECTION
	DELAY_KEY_WRITE ENCRYPTION ENGINE_ATTRIBUTE INSERT_METHOD KEY_BLOCK_SIZE MAX_ROWS MIN_ROWS PACK_KEYS PAGE_CHECKSUM PASSWORD ROW_FORMAT
	SECONDARY_ENGINE SECONDARY_ENGINE_ATTRIBUTE SEQUENCE STATS_AUTO_RECALC STATS_PERSISTENT STATS_SAMPLE_PAGES STORAGE TABLESPACE TRANSACTIONAL UNION`)

func (r *reader) tableOption(a *alteration) bool {
	r.Accept("DEFAULT")
	switch {
	case r.charsetOption(&a.charset):
	case r.AcceptAny("ENGINE", "TYPE"):
		r.Accept("=")
		a.engine = strings.ToLower(r.word())
	case r.Accept("COMMENT"):
		r.Accept("=")
		comment, own := r.comment()
		if a.charset.Assumed = comment == assumedComment; !a.charset.Assumed {
			a.comment = own
		}
		if reason, inDoubt := strings.CutPrefix(comment, doubtComment); inDoubt {
			a.doubt = reason
		}
	case r.Accept("WITH", "SYSTEM", "VERSIONING"):
		a.addVersioning = true
	case r.Accept("DATA", "DIRECTORY"), r.Accept("INDEX", "DIRECTORY"):
		r.skipValue()
	case slices.Contains(valueOptions, r.Peek().Keyword()):
		r.Next()
		r.skipValue()
	default:
		return r.skipEngineOption()
	}
	return true
}

// alterClauses takes what follows the name in ALTER TABLE.
func (r *reader) alterClauses(s *alterTable) {
	s.sizesByOldType, s.keepsKeyFirst = r.mySQL8, !r.Dialect.MariaDB
	for r.skipWait(); !r.atEnd(); r.Accept(",") {
		switch a := &s.alteration; {
		case r.partitionClause(s):
			r.skipRest()
		case r.Accept("ADD"):
			r.addClause(a)
		case r.Accept("DROP"):
			r.dropClause(a)
		case r.Accept("CHANGE"):
			old := r.columnTarget()
			r.column(a, columnChange{isChange: true, replaces: old.name, optional: old.optional})
		case r.Accept("MODIFY"):
			r.Accept("COLUMN")
			optional, ahead := r.Accept("IF", "EXISTS"), *r
			r.column(a, columnChange{replaces: ahead.columnName(), optional: optional})
		case r.Accept("ALTER"):
			r.alterColumnClause(a)
		case r.Accept("RENAME"):
			r.renameClause(s)
		case r.Accept("CONVERT", "TO"):
			for more := true; more; {
				more = r.charsetOption(&a.convertTo)
			}
			if !r.mySQL8 && !r.Dialect.MariaDB { // before 8.0 the later clause sets the default
				a.charset = charsetChoice{}
			}
		case r.Accept("ORDER", "BY"):
			r.skipRest()
		case r.AcceptAny("DISABLE", "ENABLE", "DISCARD", "IMPORT", "FORCE", "SECONDARY_LOAD", "SECONDARY_UNLOAD"),
			r.Accept("WITH", "VALIDATION"), r.Accept("WITHOUT", "VALIDATION"):
			r.AcceptAny("KEYS", "TABLESPACE")
		case !r.tableOption(a):
			r.fail()
		}
	}
}

// partitionClause knows the clauses about partitions, which come last and change no column.
func (r *reader) partitionClause(s *alterTable) bool {
	switch {
	case r.Accept("CONVERT", "PARTITION"):
		r.name()
		r.expect("TO", "TABLE")
		s.copyTo = r.tableName()
	case r.Accept("CONVERT", "TABLE"):
		s.absorbs = r.tableName()
	case r.Accept("EXCHANGE", "PARTITION"):
		r.name()
		r.expect("WITH", "TABLE")
		s.exchanges = r.tableName()
	default:
		ahead := r.Lexer
		first := ahead.Next()
		return first.Is("PARTITION") || first.Kind == sqltext.Word && ahead.Accept("PARTITION") && !first.Is("FORCE") ||
			r.sees("REMOVE", "PARTITIONING") || r.sees("UPGRADE", "PARTITIONING")
	}
	return true
}

func (r *reader) columnTarget() target {
	r.Accept("COLUMN")
	return target{optional: r.Accept("IF", "EXISTS"), name: r.columnName()}
}

func (r *reader) addClause(a *alteration) {
	switch {
	case r.Accept("SYSTEM", "VERSIONING"):
		a.addVersioning = true
	case r.Accept("COLUMN") || !r.constraint(a):
		if optional := r.Accept("IF", "NOT", "EXISTS"); r.Accept("(") {
			r.definitions(a, optional)
		} else {
			r.column(a, columnChange{optional: optional})
		}
	}
}

func (r *reader) dropClause(a *alteration) {
	switch {
	case r.Accept("PRIMARY", "KEY"):
		a.dropKeys, a.dropsPrimary = append(a.dropKeys, primaryKey), true
	case r.AcceptAny("INDEX", "KEY", "CONSTRAINT"):
		r.Accept("IF", "EXISTS")
		a.dropKeys = append(a.dropKeys, r.name())
	case r.Accept("SYSTEM", "VERSIONING"):
		a.dropVersioning = true
	case r.AcceptAny("FOREIGN", "CHECK"), r.Accept("PERIOD", "FOR", "SYSTEM_TIME"):
		r.skipItem()
	case r.Accept("PERIOD", "FOR"), r.Accept("PERIOD", "IF", "EXISTS"):
		a.dropsPeriod = true
		r.skipItem()
	default:
		a.dropColumns = append(a.dropColumns, r.columnTarget())
		r.AcceptAny("RESTRICT", "CASCADE")
	}
}

func (r *reader) alterColumnClause(a *alteration) {
	if r.AcceptAny("INDEX", "KEY", "CHECK", "CONSTRAINT") {
		r.skipItem()
		return
	}
	switch column := r.columnTarget(); {
	case r.Accept("SET", "DEFAULT"):
		column.to = r.value()
		a.defaults = append(a.defaults, column)
	case r.Accept("DROP", "DEFAULT"):
		a.defaults = append(a.defaults, column)
	case r.Accept("SET", "VISIBLE"):
		a.visibility = append(a.visibility, target{name: column.name, to: "VISIBLE"})
	case r.Accept("SET", "INVISIBLE"):
		a.visibility = append(a.visibility, target{name: column.name, to: "INVISIBLE"})
	default:
		r.fail()
	}
}

func (r *reader) renameClause(s *alterTable) {
	list := &s.renames
	switch {
	case r.AcceptAny("INDEX", "KEY"):
		list = &s.renameKeys
	case !r.sees("COLUMN"):
		r.AcceptAny("TO", "AS", "=")
		s.renameTo = r.tableName()
		return
	}
	old := r.columnTarget()
	r.expect("TO")
	*list = append(*list, target{old.name, old.optional, r.name()})
}
