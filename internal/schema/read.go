package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/release"
	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func readLogged(ddl *txn.Statement) statement { return readWith(ddl, false) }

// readNames leaves out the columns and keys of CREATE TABLE, which are most of the work.
func readNames(ddl *txn.Statement) statement { return readWith(ddl, true) }

func readWith(ddl *txn.Statement, skipsBody bool) statement {
	dialect := sqltext.DialectOf(ddl.Session.SQLMode, ddl.MariaDB)
	r := reader{
		Lexer: sqltext.NewLexer(ddl.SQL, dialect), database: ddl.Database, skipsBody: skipsBody,
		implicitTimestamps: !ddl.Session.ExplicitTimestampDefaults, mySQL8: ddl.Session.UTF8MB4Collation != 0,
	}
	s := r.statement()
	if a := alterationOf(s); a != nil {
		a.placesExpressions = !ddl.MariaDB && release.Of(ddl.ServerVersion).LogsIndexExpressions()
	}
	switch {
	case len(s.tables()) == 0 || is[*harmless](s) || is[*unreadable](s):
	case ddl.ErrorCode != 0:
		return doubtful(s, fmt.Errorf("it was logged with error %d, so it may be half done", ddl.ErrorCode))
	case ddl.Session.SQLModeHidden || ddl.TextIsGuessed():
		return doubtful(s, errors.New("its server logs its sql_mode or its character set in a way that this version doesn't know"))
	case ddl.Original != nil && hasDamagedName(s):
		return doubtful(s, errors.New("a name or a label in it is not text in the client's character set"))
	}
	return s
}

// alterationOf returns nil for a statement that is neither CREATE nor ALTER TABLE.
func alterationOf(s statement) *alteration {
	switch s := s.(type) {
	case *createTable:
		return &s.alteration
	case *alterTable:
		return &s.alteration
	}
	return nil
}

func hasDamagedName(s statement) bool {
	a := alterationOf(s)
	isDamaged := func(token sqltext.Token) bool { return strings.Contains(token.Text, "\uFFFD") }
	return a != nil && slices.ContainsFunc(a.columns, func(c columnChange) bool {
		return isDamaged(sqltext.Token{Text: c.Name}) || slices.ContainsFunc(c.labels, isDamaged)
	})
}

func doubtful(s statement, why error) statement {
	if create, ok := s.(*createTable); ok {
		if create.temporary {
			return &createTable{name: create.name, temporary: true}
		}
		return &unreadable{names: []Name{create.name}, creates: true, why: why}
	}
	return &unreadable{names: s.tables(), why: why}
}

func (r *reader) statement() (s statement) {
	r.SkipSettings()
	start := *r
	switch {
	case r.Accept("CREATE"):
		s = r.create()
	case r.Accept("ALTER"):
		s = r.alter()
	case r.Accept("DROP"):
		s = r.drop()
	case r.Accept("RENAME", "TABLE"), r.Accept("RENAME", "TABLES"):
		s = r.renameTables()
	default:
		s = r.maintenance()
	}
	if is[*harmless](s) {
		return s
	}
	if !r.atEnd() {
		r.fail()
	}
	switch {
	case r.err == nil || is[*changeDatabase](s):
		return s
	case alterationOf(s) != nil:
		return doubtful(s, r.err)
	}
	return &unreadable{names: start.everyName(), why: r.err} // a RENAME or a DROP may name more tables past the fault
}

func (r *reader) everyName() (names []Name) {
	for r.Peek().Kind != sqltext.End {
		if name, ok := r.TableName(r.database); ok {
			names = append(names, name)
		} else {
			r.Next()
		}
	}
	return names
}

func (r *reader) create() statement {
	orReplace, temporary := r.Accept("OR", "REPLACE"), r.Accept("TEMPORARY")
	r.AcceptAny("ONLINE", "OFFLINE")
	switch {
	case r.Accept("TABLE"):
		s := &createTable{orReplace: orReplace, temporary: temporary, ifNotExists: r.Accept("IF", "NOT", "EXISTS"), name: r.tableName()}
		switch {
		case r.skipsBody:
			r.Lexer = sqltext.Lexer{}
		case r.Accept("LIKE"):
			s.like = r.tableName()
		case r.Accept("(", "LIKE"):
			s.like = r.tableName()
			r.expect(")")
		default:
			s.alteration = r.tableBody()
		}
		return s
	case r.Accept("SEQUENCE"):
		s := &createTable{orReplace: orReplace, temporary: temporary, ifNotExists: r.Accept("IF", "NOT", "EXISTS"), name: r.tableName()}
		s.alteration = r.sequence()
		return s
	case r.AcceptAny("DATABASE", "SCHEMA"):
		return &changeDatabase{creates: true, drops: orReplace, ifNotExists: r.Accept("IF", "NOT", "EXISTS"), name: r.name(), charset: r.databaseOptions()}
	case r.seesAny("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR", "CLUSTERING", "INDEX") && !r.sees("SPATIAL", "REFERENCE"):
		return r.createIndex(orReplace)
	}
	return r.storedObject()
}

func (r *reader) createIndex(orReplace bool) statement {
	key := keyChange{Key: Key{Unique: r.Accept("UNIQUE")}}
	r.AcceptAny("FULLTEXT", "SPATIAL", "VECTOR", "CLUSTERING")
	r.expect("INDEX")
	key.optional, key.Name = r.Accept("IF", "NOT", "EXISTS"), r.name()
	r.keyMethod(&key.Key)
	r.expect("ON")
	s := &alterTable{name: r.tableName(), ofIndex: true}
	r.keyParts(&key.Key)
	if s.addKeys = []keyChange{key}; orReplace {
		s.dropKeys = []string{key.Name}
	}
	return s
}

// sequence returns the table that MariaDB keeps a sequence in.
func (r *reader) sequence() alteration {
	values := "bigint"
	for !r.atEnd() {
		if !r.Accept("AS") {
			r.item()
			continue
		}
		var declared columnChange
		r.columnType(&declared)
		declared.Unsigned = r.Accept("UNSIGNED")
		values = declared.String()
	}
	body := reader{Lexer: sqltext.NewLexer(fmt.Sprintf(`(next_not_cached_value %[1]s NOT NULL, minimum_value %[1]s NOT NULL, maximum_value %[1]s NOT NULL,
		start_value %[1]s NOT NULL, increment bigint NOT NULL, cache_size bigint unsigned NOT NULL, cycle_option tinyint unsigned NOT NULL,
		cycle_count bigint NOT NULL)`, values), sqltext.Dialect{})}
	return body.tableBody()
}

// databaseOptions passes all but the character set, which is all that a table inherits.
func (r *reader) databaseOptions() (choice charsetChoice) {
	for !r.atEnd() {
		if !r.charsetOption(&choice) {
			r.item()
		}
	}
	return choice
}

func (r *reader) alter() statement {
	for more := true; more; {
		more = r.AcceptAny("ONLINE", "OFFLINE", "IGNORE")
	}
	switch {
	case r.Accept("TABLE"):
		r.Accept("IF", "EXISTS")
		s := &alterTable{name: r.tableName()}
		r.alterClauses(s)
		return s
	case r.AcceptAny("DATABASE", "SCHEMA"):
		s := &changeDatabase{name: r.database}
		ahead := r.Lexer
		if ahead.Next(); !r.seesAny("DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "READ") && !ahead.Accept("=") && ahead.Peek().Kind != sqltext.String {
			s.name = r.name()
		}
		s.charset = r.databaseOptions()
		return s
	}
	return r.storedObject()
}

func (r *reader) drop() statement {
	temporary := r.Accept("TEMPORARY")
	switch {
	case r.AcceptAny("TABLE", "TABLES", "SEQUENCE"):
		r.Accept("IF", "EXISTS")
		s := &dropTables{names: r.tableNames(), temporary: temporary}
		r.skipWait()
		r.AcceptAny("RESTRICT", "CASCADE")
		return s
	case r.AcceptAny("DATABASE", "SCHEMA"):
		r.Accept("IF", "EXISTS")
		return &changeDatabase{name: r.name(), drops: true}
	case r.Accept("INDEX"), r.Accept("ONLINE", "INDEX"), r.Accept("OFFLINE", "INDEX"):
		r.Accept("IF", "EXISTS")
		s := &alterTable{alteration: alteration{dropKeys: []string{r.name()}}, ofIndex: true}
		r.expect("ON")
		s.name = r.tableName()
		r.skipRest()
		return s
	}
	return r.storedObject()
}

func (r *reader) tableNames() (names []Name) {
	for more := true; more; more = r.Accept(",") {
		names = append(names, r.tableName())
	}
	return names
}

func (r *reader) renameTables() statement {
	r.Accept("IF", "EXISTS")
	s := new(renameTables)
	for more := true; more; more = r.Accept(",") {
		from := r.tableName()
		r.skipWait()
		r.expect("TO")
		s.pairs = append(s.pairs, [2]Name{from, r.tableName()})
	}
	return s
}

// maintenance finds the tables of TRUNCATE, ANALYZE and their kin, for the filter's sake.
func (r *reader) maintenance() statement {
	truncates := r.Accept("TRUNCATE") || r.Accept("DELETE", "FROM") // see EmptiesMemoryTable
	if truncates || r.AcceptAny("ANALYZE", "OPTIMIZE", "REPAIR", "FLUSH") {
		if r.AcceptAny("TABLE", "TABLES"); (truncates || !r.seesAny("PRIVILEGES", "STATUS", "HOSTS")) && r.Peek().IsName() {
			return &harmless{names: r.tableNames()}
		}
	}
	return new(harmless)
}

// storedObject finds what a view, a trigger or a routine belongs to, for the filter's sake.
func (r *reader) storedObject() statement {
	objects := []string{"VIEW", "SEQUENCE", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "PACKAGE"}
	for !r.atEnd() && !r.seesAny(objects...) && !r.seesAny("USER", "ROLE", "SERVER") {
		r.Next()
	}
	if !r.seesAny(objects...) {
		return new(harmless)
	}
	object := r.Next()
	_ = r.Accept("IF", "NOT", "EXISTS") || r.Accept("IF", "EXISTS")
	names := r.tableNames()
	if object.Is("VIEW") || object.Is("SEQUENCE") {
		return &harmless{names: names}
	}
	if r.database = names[0].Database; object.Is("TRIGGER") && r.AcceptAny("BEFORE", "AFTER") && r.Next().IsName() && r.Accept("ON") {
		return &harmless{names: []Name{r.tableName()}}
	}
	return &harmless{database: r.database}
}
