package schema

import (
	"reflect"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// maxTwinColumns bounds the definitions that twins are looked for among.
const maxTwinColumns = 1 << 13

// A twin is the last table that a definition was bound to with nothing to warn of.
type twin struct{ logged, bound *parser.TableMap }

// Bind holds a table map against the catalogue, and fills in what it leaves out. What the map says itself wins.
//
// Where there are very many tables, most are copies of a few. Those share their columns, which must not be changed.
func (t *Tracker) Bind(logged *parser.TableMap) (*parser.TableMap, error) {
	definition := t.editor.get(tableKey(Name{Database: logged.Database, Table: logged.Table}))
	if earlier, ok := t.twins.Get(definition); ok && reflect.DeepEqual(renamed(earlier.logged, logged), logged) {
		return renamed(earlier.bound, logged), nil
	}
	original, warnings := logged.Clone(), t.warnings
	bound, err := t.bind(logged)
	if err == nil && t.warnings == warnings {
		t.twins.Put(definition, twin{original, bound}, len(bound.Columns))
	}
	return bound, err
}

func renamed(table, like *parser.TableMap) *parser.TableMap {
	other := *table
	other.Database, other.Table = like.Database, like.Table
	return &other
}

func (t *Tracker) warn(table Name, message, detail string) {
	t.warnings++
	t.options.Warn(table, message, detail)
}
