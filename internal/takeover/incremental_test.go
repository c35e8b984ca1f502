package takeover_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

func TestSignalsChangeTheSnapshotThatAnOffsetHas(t *testing.T) {
	const stored = `{"pos":9,"incremental_snapshot_primary_key":"aced",
		"incremental_snapshot_collections":"[{\"incremental_snapshot_collections_id\":\"shop.item\"}]"}`
	captured := []schema.Name{{Database: "shop", Table: "item"}, {Database: "shop", Table: "line"}, {Database: "shop", Table: "visit"}}
	for name, c := range map[string]struct {
		kind, data  string
		tables      []string
		keepsItsKey bool
	}{
		"another table":    {"execute-snapshot", `{"data-collections":["SHOP.l.*"]}`, []string{"shop.item", "shop.line"}, true},
		"the same table":   {"execute-snapshot", `{"data-collections":["shop.item"]}`, []string{"shop.item"}, true},
		"one not captured": {"execute-snapshot", `{"data-collections":["shop.other"]}`, []string{"shop.item"}, true},
		"another signal":   {"log", `{"data-collections":["shop.line"]}`, []string{"shop.item"}, true},
		"a stop of one":    {"stop-snapshot", `{"data-collections":["shop.line"]}`, []string{"shop.item"}, true},
		"a stop of all":    {"stop-snapshot", `{"type":"incremental"}`, nil, false},
	} {
		s := takeover.IncrementalOf(&takeover.Offset{Stored: json.RawMessage(stored)}, connect.ParseRelease("3.7"))
		s.Take(c.kind, c.data, captured)
		assert.Equal(t, c.tables, s.Tables(), name)
		assert.Equal(t, len(c.tables) != 1, s.IsChanged, name)
		offset := gjson.GetBytes(s.OffsetsAt("store", json.RawMessage(`{"pos":4}`)), "offsets.0.offset")
		assert.Equal(t, c.keepsItsKey, offset.Get("incremental_snapshot_primary_key").Exists(), name)
		assert.Equal(t, int64(4), offset.Get("pos").Int(), name)
	}
}
