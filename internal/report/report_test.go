package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/report"
)

func TestCautionsComeBeforeTheHandBackAndCannotSteerATerminal(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.HandBack(&out, &exporter.HandBack{Offsets: []byte(`{"offsets":[]}`), Cautions: []string{"d.\x1b[2J was left out"}}))
	assert.Regexp(t, `(?s)Caution: .*was left out.*\{"offsets":\[\]\}`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}
