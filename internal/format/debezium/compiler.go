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
	of       *plan
	name     string
	images   [2]func() *image // before and after
	programs [truncated + 1]struct {
		once    sync.Once
		program *connect.Program
		err     error
	}
}

func weightOf(t *format.Table) int {
	const weightOfSource = 48
	return weightOfSource + 16*len(t.Columns)
}

func newCompiler(p *plan) *compiler {
	o, t := &p.format.options, p.table
	c := &compiler{of: p, name: format.Topics{Base: o.Topics.Base, Template: o.template()}.For(t.Map.Database, t.Map.Table)}
	for i, op := range [...]parser.Op{parser.Delete, parser.Insert} {
		c.images[i] = sync.OnceValue(func() *image { return p.imageOf(op) })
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
	f.shared.Put(&t.Columns[0], shared, weightOf(t))
	return shared
}

func (c *compiler) program(k kind) (*connect.Program, error) {
	own, p := &c.programs[k], c.of
	own.once.Do(func() {
		own.program, own.err = p.format.options.Compile(p.recordOf(k))
		if own.err == nil && p.table.Map.Table == connect.AnyTable {
			own.program.Share()
		}
	})
	return own.program, own.err
}
