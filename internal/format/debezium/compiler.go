package debezium

import (
	"slices"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A compiler has the programs for the records of one table, or of all that have its columns. Each is compiled when it is first needed.
type compiler struct {
	of   *plan
	name string
	// keys and rows are those before and after an update, for telling whether they differ.
	keys, rows func() [2]*connect.Value
	programs   [truncated + 1]struct {
		once    sync.Once
		program *connect.Program
		err     error
	}
}

// compilerSize is in bytes, without the programs.
const compilerSize = 768

func newCompiler(p *plan) *compiler {
	o, t := &p.format.options, p.table
	c := &compiler{of: p, name: format.Topics{Base: o.Topics.Base, Template: o.template()}.For(t.Map.Database, t.Map.Table)}
	c.keys = sync.OnceValue(func() [2]*connect.Value { return [2]*connect.Value{p.keyIn(parser.Delete), p.keyIn(parser.Insert)} })
	if t.Grow(compilerSize); o.SkipsUnchanged {
		c.rows = sync.OnceValue(func() [2]*connect.Value { return [2]*connect.Value{p.rowIn(parser.Delete), p.rowIn(parser.Insert)} })
		t.Grow(compilerSize * len(t.Columns))
	}
	return c
}

// longestSharedPrefix leaves room for any two names in a schema's, which is cut short as a topic's is.
const longestSharedPrefix = 100

// sharedCompiler returns nil for the first table with some columns, and for one whose name could change its records.
func (f *Format) sharedCompiler(p *plan) *compiler {
	o, t := &f.options, p.table
	if len(t.Columns) == 0 || len(f.keyRules) > 0 || !o.Columns.isEmpty() || len(o.Topics.Base) > longestSharedPrefix ||
		!o.CanShare(t.Map.Database, t.Map.Table) {
		return nil
	}
	shared, isMet := f.shared.Get(&t.Columns[0])
	if isMet && shared == nil {
		standIn := &plan{format: f, table: &format.Table{Map: new(*t.Map), Columns: t.Columns}, key: p.key}
		standIn.table.Map.Database, standIn.table.Map.Table = connect.AnyDatabase, connect.AnyTable
		standIn.compiler = newCompiler(standIn)
		shared = standIn.compiler
	}
	if !isMet || shared != nil && !slices.Equal(shared.of.key, p.key) {
		shared = nil
	}
	f.shared.Put(&t.Columns[0], shared, 1+len(t.Columns))
	return shared
}

func (c *compiler) program(k kind) (*connect.Program, error) {
	own, p := &c.programs[k], c.of
	own.once.Do(func() {
		own.program, own.err = p.format.options.Compile(p.recordOf(k))
		if own.err != nil {
			return
		} else if p.table.Map.Table == connect.AnyTable {
			own.program.Share()
		}
		p.table.Grow(p.format.packer.Pack(own.program))
	})
	return own.program, own.err
}
