package schema

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

func TestColumnsAreSharedOnlyIfTheyDifferInNothingButTheirNames(t *testing.T) {
	var packer Packer
	table := &parser.TableMap{Database: "d", Table: "t", Columns: []parser.Column{{Name: "a"}, {Name: "é"}, {}}}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[parser.Column]()) {
		if !field.IsExported() || field.Name == "Name" {
			continue
		}
		column := parser.Column{Name: field.Name}
		switch value := reflect.ValueOf(&column).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.Bool:
			value.SetBool(true)
		case reflect.String:
			value.SetString("x")
		case reflect.Slice:
			value.Set(reflect.ValueOf([]string{"x"}))
		case reflect.Pointer:
			value.Set(reflect.ValueOf(charset.Binary))
		default:
			value.Set(reflect.ValueOf(1).Convert(value.Type()))
		}
		table.Columns = append(table.Columns, column, parser.Column{})
	}
	packed := packer.Pack(table)
	require.Nil(t, packed.Columns)
	assert.Equal(t, table, packed.Unpacked())
	assert.Same(t, packed.At(0).Column, packed.At(1).Column)
	assert.Same(t, &packed.Packed[0], &packer.Pack(table).Packed[0])
}
