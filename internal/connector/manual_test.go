package connector

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/manual"
)

func (p *property) releases() string {
	switch {
	case p.since > 0 && p.until > 0:
		return fmt.Sprintf("%s to %s", p.since, p.until)
	case p.since > 0:
		return fmt.Sprintf("from %s", p.since)
	case p.until > 0:
		return fmt.Sprintf("up to %s", p.until)
	}
	return "all"
}

func TestTheManualHasEveryPropertyAsTheTableDescribesIt(t *testing.T) {
	var honoured, limited, refused, idle string
	for _, p := range table {
		names := manual.Code(strings.Fields(p.names)...)
		if p.only != "" {
			limited += manual.Row(names, p.releases(), manual.Code(p.only))
			continue
		}
		why := cmp.Or(p.effect, p.refused, p.noEffect)
		require.NotEmpty(t, why, "%s needs its effect", p.names)
		row := manual.Row(names, p.releases(), manual.Cell(strings.TrimPrefix(why, "it ")))
		switch {
		case p.read != nil:
			honoured += row
		case p.refused != "":
			refused += row
		default:
			idle += row
		}
	}
	section := func(title, third, rows string) string {
		return "### " + title + "\n\n" + manual.Header("Property", "Debezium", third) + rows
	}
	manual.RequireGenerated(t, "docs/connectors.md", "properties", strings.Join([]string{
		section("Honoured", "Effect", honoured), section("Served with one value only", "Value", limited),
		section("Refused", "Reason", refused), section("Without effect", "Reason", idle),
	}, "\n"))
}
