package schema

import (
	"reflect"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// maxCachedColumns bounds the bindings that are kept.
const maxCachedColumns = 1 << 11

// A definition is a table as the catalogue has it, and as a newer dump may.
type definition struct{ own, dumped string }

// A binding is the last table that a definition was bound to with nothing to warn of.
type binding struct{ logged, bound *parser.TableMap }

// Bind holds a table map against the catalogue, and fills in what it leaves out. What the map says itself wins.
//
// Where there are very many tables, most are copies of a few. Those share their columns, which must not be changed.
func (t *Tracker) Bind(logged *parser.TableMap) (*parser.TableMap, error) {
	name := Name{Database: logged.Database, Table: logged.Table}
	known := definition{t.editor.get(tableKey(name)), t.editor.get(keyOf(dumpedEntry, name))}
	if earlier, ok := t.bindings.Get(known); ok && reflect.DeepEqual(withNameOf(earlier.logged, logged), logged) {
		return withNameOf(earlier.bound, logged), nil
	}
	original, warnings := logged.Clone(), t.warnings
	bound, err := t.bind(logged)
	if err == nil && t.warnings == warnings {
		t.bindings.Put(known, binding{original, bound}, len(bound.Columns))
	}
	return bound, err
}

func withNameOf(table, like *parser.TableMap) *parser.TableMap {
	other := *table
	other.Database, other.Table = like.Database, like.Table
	return &other
}

func (t *Tracker) warn(table Name, message, detail string) {
	t.warnings++
	t.options.Warn(table, message, detail)
}
