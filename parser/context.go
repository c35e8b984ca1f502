package parser

import "github.com/binlog2kafka/binlog2kafka/parser/charset"

// IntVar gives the next statement a value of the session's.
type IntVar struct {
	Last  bool // the value is LAST_INSERT_ID, and not INSERT_ID
	Value uint64
}

// IntVar decodes an intvar event.
//
//	| which 1 | value 8 |
func (e *Event) IntVar() (IntVar, error) {
	const lastInsertID, insertID = 1, 2
	c := e.open(EventIntVar)
	which, value := c.u8(), c.u64()
	return IntVar{Last: which == lastInsertID, Value: value},
		e.check("an insert id", c.failed || which != lastInsertID && which != insertID)
}

// Rand gives the next statement the seeds of RAND().
type Rand struct{ Seed1, Seed2 uint64 }

// Rand decodes a rand event.
func (e *Event) Rand() (Rand, error) {
	c := e.open(EventRand)
	seeds := Rand{Seed1: c.u64(), Seed2: c.u64()}
	return seeds, e.check("two seeds", c.failed)
}

// UserVar gives the next statement a user variable. Its value is a cell of a
// column made for it: a BIGINT, a DOUBLE, a DECIMAL or a VARCHAR.
type UserVar struct {
	Column Column // has the variable's name
	Null   bool
	Data   []byte
}

// UserVar decodes a user variable event.
//
//	| name length 4 | name | null 1 | type 1 | collation 4 | length 4 | value | unsigned 1, since 5.5 |
func (e *Event) UserVar() (UserVar, error) {
	const text, double, integer, decimal = 0, 1, 2, 4
	c := e.open(EventUserVar)
	v := UserVar{Column: Column{Name: string(c.take(int(c.u32())))}, Null: c.u8() != 0}
	if v.Null {
		return v, e.check("a variable", c.failed)
	}
	kind, collation := c.u8(), c.u32()
	value := c.sub(int(c.u32()))
	switch kind {
	case text:
		v.Column.Type, v.Column.Charset, v.Data = TypeVarchar, charset.ByCollation(collation), value.takeRest()
	case double:
		v.Column.Type, v.Data = TypeDouble, value.take(8)
	case integer:
		v.Column.Type, v.Data = TypeBigInt, value.take(8)
		v.Column.Unsigned = c.more() && c.u8()&1 != 0
	case decimal:
		v.Column.Type, v.Column.Precision, v.Column.Scale = TypeDecimal, int(value.u8()), int(value.u8())
		v.Data = value.takeRest()
	default:
		c.fail()
	}
	return v, e.check("a variable", c.failed || value.failed)
}

// LoadBlock returns a view of the part of a LOAD DATA's file that a begin load or an append block event has.
//
//	| file id 4 | block |
func (e *Event) LoadBlock() ([]byte, error) {
	c := e.open(EventBeginLoadQuery, EventAppendBlock)
	c.u32()
	block := c.takeRest()
	return block, e.check("a block of a file", c.failed)
}
