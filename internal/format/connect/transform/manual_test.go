package transform

import (
	"maps"
	"slices"
	"testing"

	"github.com/binlog2kafka/binlog2kafka/internal/manual"
)

func TestTheManualHasEveryTransform(t *testing.T) {
	rows := map[string]string{}
	for class, k := range kinds {
		rows[class] = "all"
		if k.since > 0 {
			rows[class] = "from " + k.since.String()
		}
	}
	for name := range edits {
		rows[kafka+name+"$Key`, `$Value"] = "all"
	}
	text := manual.Header("Class", "Debezium")
	for _, class := range slices.Sorted(maps.Keys(rows)) {
		text += manual.Row(manual.Code(class), rows[class])
	}
	manual.RequireGenerated(t, "docs/connectors.md", "transforms", text)
}
