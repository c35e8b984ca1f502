package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// switches are the variables that a SELECT gives as numbers, and SHOW as words.
var switches = map[string]string{"ON": "1", "OFF": "0"}

var ofWords = []string{"gtid_mode", "enforce_gtid_consistency", "query_cache_type"}

// variable reads one after its first @.
func (st *statement) variable() (v Value) {
	name, isGlobal := st.variableName()
	v, isSet := st.set[name]
	if !strings.HasPrefix(name, "@") && (isGlobal || !isSet) {
		if v.String, v.Valid = st.facts.Variables[name]; !v.Valid {
			st.fail(mysql.NewDefaultError(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, name))
		} else if !slices.Contains(ofWords, name) {
			v.String = cmp.Or(switches[v.String], v.String)
		}
	}
	if st.bytes += len(v.String); st.bytes > mostBytes {
		st.fail(errTooMuch)
	}
	return v
}

func (st *statement) variableName() (name string, isGlobal bool) {
	if !st.Accept("@") {
		return "@" + strings.ToLower(st.name()), false
	}
	isGlobal = st.Accept("GLOBAL", ".")
	if !isGlobal && !st.Accept("SESSION", ".") {
		st.Accept("LOCAL", ".")
	}
	return strings.ToLower(st.name()), isGlobal
}

// assign takes any setting of the session, since none but a few that the caller asks for changes what is sent.
func (st *statement) assign(ctx context.Context) {
	for isFirst := true; isFirst || st.Accept(","); isFirst = false {
		var name string
		isGlobal := false
		switch st.AcceptAny("SESSION", "LOCAL"); {
		case st.Accept("TRANSACTION"):
			st.skipRest()
			return
		case st.Accept("NAMES"), st.Accept("CHARACTER", "SET"):
			if st.name(); st.Accept("COLLATE") {
				st.name()
			}
			continue
		case st.Accept("@"):
			name, isGlobal = st.variableName()
		default:
			name = strings.ToLower(st.name())
		}
		if st.Accept(":"); isGlobal || name == "password" {
			st.fail(ErrUnknown)
		}
		st.expect("=")
		st.store(name, st.assigned(ctx))
	}
}

// assigned takes a word that stands alone, such as ON, for text.
func (st *statement) assigned(ctx context.Context) Value {
	ahead := st.Lexer
	if word := ahead.Next(); word.Kind == sqltext.Word && !word.Is("NULL") && !ahead.Peek().Is("(") {
		return text(st.Next().Text)
	}
	return st.expression(ctx)(nil, nil)
}

func (st *statement) store(name string, v Value) {
	const mostVariables, mostStored = 128, 512 << 10
	if st.set == nil {
		st.set = map[string]Value{}
	}
	size := len(name) + len(v.String)
	for other, value := range st.set {
		if other != name {
			size += len(other) + len(value.String)
		}
	}
	if _, isKnown := st.set[name]; size > mostStored || !isKnown && len(st.set) == mostVariables {
		st.fail(errTooMuch)
	} else if st.err == nil {
		st.set[strings.Clone(name)] = Value{String: strings.Clone(v.String), Valid: v.Valid} // so that their script is let go
	}
}

func (st *statement) variables(isGlobal bool) Result {
	r := Result{Columns: []string{"Variable_name", "Value"}}
	for _, name := range slices.Sorted(maps.Keys(st.facts.Variables)) {
		if own, isSet := st.set[name]; isSet && !isGlobal {
			r.add(name, own.String)
		} else {
			r.add(name, st.facts.Variables[name])
		}
	}
	return r
}
