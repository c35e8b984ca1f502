package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// Before its dump the scenario has truncated cart, changed the keys of two rows, and added a column to item.
func TestADumpShowsTheGhostsOfRealMaxwellAndCanal(t *testing.T) {
	for name, own := range toolSettings {
		t.Run(name, func(t *testing.T) {
			c, text := testrun.NewCluster(t), new(strings.Builder)
			c.CreateTopic(name, map[bool]int32{true: 1, false: 3}[name == "canal"], nil)
			testserver.Produce(t, c.ListenAddrs(), conformance.Records(t, binlogtest.Read(t, binlogtest.Path("tools", name+".jsonl"))))
			o := optionsOf(c, c.Settings(binlogtest.Path("tools", "binlogs"), slices.Concat(own, []string{
				"kafka.topic", name, "filter.include", "shop.*", "source.snapshot", binlogtest.Path("tools", "nightly.sql.gz"),
			})...))
			o.Records = text
			report, err := tryAudit(t, o)
			require.NoError(t, err)
			assert.Equal(t, audit.Counts{Present: report.Present, Ghost: 3}, report.Counts)
			assert.Regexp(t, `"class":"ghost".*cart`, text.String())
		})
	}
}
