//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const dashboardFile = chart + "/files/dashboard.json"

func TestTheDashboardIsWhatItsCodeBuilds(t *testing.T) {
	built, err := testserver.Command(t, "go", "run", "-C", "../../deploy/dashboard", ".").Output()
	require.NoError(t, err)
	assert.JSONEq(t, string(built), string(binlogtest.Read(t, dashboardFile)), "run `make dashboard`")
}

func TestEachAlertFiresAndHasARunbookEntry(t *testing.T) {
	tool(t, "promtool", "test", "rules", "../../deploy/alerts_test.yaml")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(binlogtest.Read(t, chart+"/files/alerts.yaml")), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, string(binlogtest.Read(t, "../../deploy/alerts_test.yaml")), "alertname: "+alert[1])
		assert.Contains(t, string(binlogtest.Read(t, "../../docs/runbook.md")), "\n## "+alert[1]+"\n")
	}
}

func fetch(t require.TestingT, address string) []byte {
	response, err := http.Get(address) //nolint:noctx // on loopback, under the test's own timeout
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return body
}

func startPrometheus(t *testing.T, targets ...string) string {
	t.Helper()
	address := freeAddress(t)
	settings := fmt.Appendf(nil, "scrape_configs: [{job_name: test, scrape_interval: 1s, static_configs: [{targets: [%s], labels: {pipeline: shop}}]}]", strings.Join(targets, ", "))
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", save(t, settings), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // killed with the context
	return "http://" + address
}

func TestEveryDashboardQueryHasData(t *testing.T) {
	t.Parallel()
	log := binlogtest.New(binlogtest.Format{})
	for i := range 3000 {
		log.Transaction(i, 1, "text")
	}
	targets, topic, archive := []string{freeAddress(t), freeAddress(t)}, newTopic(), binlogtest.Files{"bin.000001": log.Bytes}.Write(t)
	prometheus := startPrometheus(t, targets...)
	replay := start(t, runArguments(t, topic, "--listen", targets[0], "--set", "rate_limit.records=25", archive)...)
	t.Cleanup(func() { replay.status() })
	audit := start(t, "audit", "--follow", "--brokers", brokers(t), "--topic", topic, "--listen", targets[1], "--set", "audit.interval=1s", archive)
	t.Cleanup(func() { audit.status() })

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := binlogtest.Read(t, dashboardFile)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	variables, queries := strings.NewReplacer("$pipeline", "shop", "$__rate_interval", "1m"), 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries++
			require.EventuallyWithT(t, func(t *assert.CollectT) {
				answer := fetch(t, prometheus+"/api/v1/query?query="+url.QueryEscape(variables.Replace(target.Expr)))
				assert.Regexp(t, `"pipeline":"shop".*"value":\[[\d.]+,"\d`, string(answer))
			}, time.Minute, 200*time.Millisecond, target.Expr)
		}
	}
	assert.Equal(t, strings.Count(string(text), `"expr"`), queries)
	for _, target := range targets {
		assert.Empty(t, shell(t, ".", `promtool check metrics <"$1"`, save(t, fetch(t, "http://"+target+"/metrics"))))
	}
}
