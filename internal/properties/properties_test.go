package properties_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

func TestEveryPropertyGetsOneVerdict(t *testing.T) {
	all := properties.New(map[string]string{
		"a.flag": " TRUE ", "a.list": "x, y,,", "a.mode": "secret", "a.number": "-1", "b.one": "", "c": "",
	}, func(text string) (string, error) { return text, nil })
	a := all.Under("a.")
	assert.True(t, a.Bool("flag", false))
	assert.Equal(t, []string{"x", "y"}, a.List("list"))
	assert.Equal(t, "first", a.Choice("mode", "first", "second"))
	a.Number("number")
	a.Required("url")
	all.Ignore("no matter", "a.*", "b.*")
	assert.Equal(t, []properties.Verdict{
		{Name: "a.flag", Kind: properties.Honoured}, {Name: "a.list", Kind: properties.Honoured},
		{Name: "a.mode", Kind: properties.Refused, Why: "binlog2kafka can follow only first, second"},
		{Name: "a.number", Kind: properties.Refused, Why: "it is not a whole number"},
		{Name: "a.url", Kind: properties.Refused, Why: "it must be given"},
		{Name: "b.one", Kind: properties.NoEffect, Why: "no matter"},
		{Name: "c", Kind: properties.Refused, Why: "binlog2kafka doesn't know it"},
	}, all.Verdicts())
}
