package connect

import (
	"regexp"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A program that is compiled for these names can serve any table. They have only letters and digits, so that they
// come through every escape and adjustment unchanged, and no setting has them by chance.
const (
	AnyDatabase = "database5f0c2e9ab7d14e68a3c1"
	AnyTable    = "table5f0c2e9ab7d14e68a3c1"
	anyField    = "field5f0c2e9ab7d14e68a3c1"

	anyFieldSchema = `{"type":"string","optional":false,"field":"` + anyField + `"}`
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	anyText   = regexp.MustCompile(AnyDatabase + "|" + AnyTable + "|" + regexp.QuoteMeta(anyFieldSchema))
)

// CanShare reports whether a table's names only show up in its records, and decide nothing. It then doesn't need programs of its own.
func (c *Chain) CanShare(database, table string) bool {
	_, keyIsJSON := c.Key.(JSON)
	_, valueIsJSON := c.Value.(JSON)
	return len(c.Transforms) == 0 && keyIsJSON && valueIsJSON && c.Headers.Form() == Form{} &&
		plainName.MatchString(database) && plainName.MatchString(table)
}

// A SharedColumn writes the encoder's cell for any column of one shape, in a value and in a key.
type SharedColumn [2]struct {
	schema string // as far as its name
	steps
}

// ShareColumn is for a chain that can share.
func (c *Chain) ShareColumn(v *Value) *SharedColumn {
	var shared SharedColumn
	for i, converter := range [...]Converter{c.Value, c.Key} {
		j, _ := converter.(JSON)
		var b builder
		j.add(&b, v)
		schema := j.AppendSchema(nil, v.Schema)
		shared[i].schema = string(appendName(schema[:len(schema)-1], "field"))
		shared[i].steps = slices.DeleteFunc(b.finish(), func(s step) bool { return s.text == "" && s.read == nil && s.group == nil })
	}
	return &shared
}

// A SharedField is one of a struct of the table that is being encoded. Its name is as that column's key has it.
type SharedField struct {
	*SharedColumn
	Column int
}

// SharedFields stand for those of the encoder's table, in a row or in a key.
type SharedFields struct {
	Of    func(*format.Table) []SharedField
	IsKey bool
}

func (s SharedFields) part() int {
	if s.IsKey {
		return 1
	}
	return 0
}

// Struct returns a value with the fields, in the image that an operation leaves. Its program must be [Program.Share]d.
func (s SharedFields) Struct(schema Schema, op parser.Op) *Value {
	v, part := NewStruct(schema, Member{anyField, Null(Required(String))}), s.part()
	v.walk = func(e *format.Encoder, dst []byte) []byte {
		start, image, columns := len(dst), e.Latest(op), e.Table.Columns
		for _, f := range s.Of(e.Table) {
			e.Cell = value.CellOf(image, f.Column)
			dst = f.SharedColumn[part].run(e, append(dst, columns[f.Column].Key...))
		}
		return jsontext.Enclose(dst, start)
	}
	return v
}

func (s SharedFields) appendSchemas(e *format.Encoder, dst []byte) []byte {
	part := s.part()
	for i, f := range s.Of(e.Table) {
		if i > 0 {
			dst = append(dst, ',')
		}
		key := e.Table.Columns[f.Column].Key
		dst = append(append(append(dst, f.SharedColumn[part].schema...), key[1:len(key)-1]...), '}')
	}
	return dst
}

// Share makes a program for [AnyTable] write the names and the schemas of the table that is being encoded. Its origin says which topic that has.
func (p *Program) Share(key, row SharedFields) {
	p.key.steps, p.value.steps, p.isShared = p.key.steps.sharing(key.schemas()), p.value.steps.sharing(row.schemas()), true
}

// schemas returns a group, since both images of every row of a change have the same.
func (s SharedFields) schemas() *group {
	return &group{steps{{walk: s.appendSchemas}}, repeatNames.Add(1)}
}

func (all steps) sharing(schemas *group) (shared steps) {
	for _, s := range all {
		for at := anyText.FindStringIndex(s.text); at != nil; at = anyText.FindStringIndex(s.text) {
			own := step{text: s.text[:at[0]]}
			switch s.text[at[0]:at[1]] {
			case AnyDatabase:
				own.walk = func(e *format.Encoder, dst []byte) []byte { return append(dst, e.Table.Map.Database...) }
			case AnyTable:
				own.walk = func(e *format.Encoder, dst []byte) []byte { return append(dst, e.Table.Map.Table...) }
			default:
				own.group = schemas
			}
			shared, s.text = append(shared, own), s.text[at[1]:]
		}
		if s.group != nil {
			s.group = &group{s.group.sharing(schemas), s.group.name}
		}
		shared = append(shared, s)
	}
	return shared
}
