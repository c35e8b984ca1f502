package debezium

import (
	"sync"
	"sync/atomic"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A compiler has the programs for the records of one table. Each is compiled when it is first needed.
type compiler struct {
	keys, rows images
	rowFields  []string                                // of the program for a dump's rows
	programs   [truncated + 1]atomic.Pointer[compiled] // most tables need few
}

type compiled struct {
	once    sync.Once
	program *connect.Program
	err     error
}

// These are in bytes, without the programs and the columns' values.
const compilerSize, imageColumnSize = 512, 128

func (p *plan) compiler() *compiler {
	if p.own.Load() == nil && p.own.CompareAndSwap(nil, new(compiler)) {
		p.table.Grow(compilerSize)
	}
	return p.own.Load()
}

// images are those before and after an update, for telling whether they differ.
type images struct {
	once          sync.Once
	before, after *connect.Value
}

func (m *images) areSame(e *format.Encoder, p *plan, imageIn func(*plan, parser.Op) *connect.Value) bool {
	m.once.Do(func() {
		m.before, m.after = imageIn(p, parser.Delete), imageIn(p, parser.Insert)
		p.table.Grow(2 * imageColumnSize * len(m.after.Parts))
	})
	return connect.Same(e, m.before, m.after)
}

func (p *plan) program(k kind) (*connect.Program, error) {
	if k <= tombstone && p.usesShared() {
		p = p.shared.standIn
	}
	c := p.compiler()
	if c.programs[k].Load() == nil {
		c.programs[k].CompareAndSwap(nil, new(compiled))
	}
	own := c.programs[k].Load()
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
