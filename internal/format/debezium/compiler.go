package debezium

import (
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A compiler has the programs for the records of one table. Each is compiled when it is first needed.
type compiler struct {
	// keys and rows are those before and after an update, for telling whether they differ.
	keys, rows func() [2]*connect.Value
	rowFields  []string // of the program for a dump's rows
	programs   [truncated + 1]struct {
		once    sync.Once
		program *connect.Program
		err     error
	}
}

// compilerSize is in bytes, without the programs. Each column of an image that is compared takes as much.
const compilerSize = 768

func (p *plan) compiler() *compiler {
	if c := p.own.Load(); c != nil {
		return c
	}
	both := func(image func(parser.Op) *connect.Value, columns int) func() [2]*connect.Value {
		return sync.OnceValue(func() [2]*connect.Value {
			p.table.Grow(2 * compilerSize * columns)
			return [2]*connect.Value{image(parser.Delete), image(parser.Insert)}
		})
	}
	if p.own.CompareAndSwap(nil, &compiler{keys: both(p.keyIn, len(p.key)), rows: both(p.rowIn, len(p.table.Columns))}) {
		p.table.Grow(compilerSize)
	}
	return p.own.Load()
}

func (p *plan) program(k kind) (*connect.Program, error) {
	if k <= tombstone && p.usesShared() {
		p = p.shared.standIn
	}
	c := p.compiler()
	own := &c.programs[k]
	own.once.Do(func() {
		switch own.program, own.err = p.format.options.Compile(p.recordOf(k)); {
		case own.err != nil:
		case p.isStandIn():
			own.program.Share(sharedKey, sharedRow)
		default:
			if k == read {
				c.rowFields = own.program.RowFields()
			}
			p.table.Grow(p.format.packer.Pack(own.program))
		}
	})
	return own.program, own.err
}
