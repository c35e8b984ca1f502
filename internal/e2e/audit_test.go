//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var mutations = flag.Int("mutations", 25, "how many to make in each connector's topics")

var allForms = []string{envelopes, flattenedJSON, flattenedAvro, outbox}

func (s *site) auditArguments(form string, more []string) []string {
	if !slices.Contains(more, "--brokers") {
		more = append(more, "--brokers", brokers(s.t))
	}
	return append([]string{"audit", "--connector", s.connectors[form].url, s.archive}, more...)
}

func (s *site) audit(form string, more ...string) (report *audit.Report) {
	s.t.Helper()
	p := start(s.t, s.auditArguments(form, append(more, "--output", "json"))...)
	require.Contains(s.t, []int{0, 5}, p.status(), "%s: %s", form, &p.stderr)
	require.NoError(s.t, json.Unmarshal(p.stdout.Bytes(), &report))
	require.Equal(s.t, report.Findings > 0, p.ProcessState.ExitCode() == 5)
	return report
}

// listed returns the records that an audit prints, by their classes.
func (s *site) listed(form string, more ...string) map[string][]conformance.Record {
	s.t.Helper()
	p, found := start(s.t, s.auditArguments(form, append(more, "--records"))...), map[string][]conformance.Record{}
	require.Contains(s.t, []int{0, 5}, p.status(), "%s: %s", form, &p.stderr)
	for line := range strings.Lines(p.stdout.String()) {
		var head struct{ Class string }
		require.NoError(s.t, json.Unmarshal([]byte(line), &head))
		found[head.Class] = append(found[head.Class], conformance.Records(s.t, []byte(line))...)
	}
	return found
}

// assertClean audits each connector, and returns the sums of what is no finding.
func (s *site) assertClean(when string, more ...string) (sum audit.Counts) {
	s.t.Helper()
	for form := range s.connectors {
		r := s.audit(form, more...)
		if !assert.Zero(s.t, r.Findings+r.SupersededBy.LaterChange+r.SupersededBy.Snapshot, "%s, %s", form, when) || r.Present == 0 {
			p := start(s.t, s.auditArguments(form, more)...)
			assert.Fail(s.t, "it is not clean", "status %d\n%s", p.status(), &p.stdout)
		}
		sum.Repeated, sum.Superseded, sum.Expired, sum.Unsent = sum.Repeated+r.Repeated, sum.Superseded+r.Superseded, sum.Expired+r.Expired, sum.Unsent+r.Unsent
	}
	return sum
}

// compact has the broker do that to the tables' topics, and drop their tombstones too.
func (s *site) compact() {
	admin := testserver.Admin(s.t, []string{brokers(s.t)})
	var settings []kadm.AlterConfig
	for name, value := range map[string]string{"cleanup.policy": "compact", "segment.ms": "500", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "0"} {
		settings = append(settings, kadm.AlterConfig{Name: name, Value: &value})
	}
	before := map[string]int{}
	for form, c := range s.connectors {
		if form != outbox {
			_, err := admin.AlterTopicConfigs(s.t.Context(), settings, c.name+".shop.item", c.name+".shop.flag")
			require.NoError(s.t, err)
			before[form] = len(s.records(form))
		}
	}
	s.while(func() {
		for form, count := range before {
			require.Eventually(s.t, func() bool { return len(s.records(form)) < count }, 2*time.Minute, time.Second)
		}
	})
}

func TestAuditingRealConnectors(t *testing.T) {
	t.Parallel()
	s := startSite(t, "", "ON", *seed, allForms...)
	s.write(200)
	s.while(func() {
		s.archiveAll()
		time.Sleep(time.Second)
		s.assertClean("ahead of the archive")
		s.restartWorker()
	})
	s.awaitAll()
	s.Run("INSERT INTO unwatched VALUES (1)") // so that no record can be of a change after the archive
	s.archiveAll()
	assert.Positive(t, s.assertClean("after a kill").Repeated)
	s.assertClean("against a dump", "--snapshot", s.dump())
	for _, form := range allForms {
		s.mutate(form, *mutations)
	}

	for _, c := range s.connectors {
		c.stop()
	}
	s.write(30)
	s.archiveAll()
	assert.Positive(t, s.assertClean("lagging").Unsent)
	for _, c := range s.connectors {
		c.call("PUT", "/resume", "")
	}
	s.Run(`INSERT INTO signals VALUES ('again', 'execute-snapshot', '{"data-collections": ["shop.item", "shop.flag"]}')`)
	s.compact()
	s.archiveAll()
	s.Run("UPDATE item SET version = version + 10000; UPDATE flag SET version = 1 - version") // a later delete would soon leave no trace here
	s.awaitAll()
	assert.Positive(t, s.assertClean("compacted, and ahead of the archive").Superseded)
	s.archiveAll()
	s.assertClean("compacted", "--snapshot", s.dump())
	s.requireGhostsFound()
}

// requireGhostsFound changes rows in ways that leave none in the log, and has the topics mended.
func (s *site) requireGhostsFound() {
	s.Run(`TRUNCATE flag; SET sql_log_bin = 0; DELETE FROM item WHERE id BETWEEN 1 AND 9; UPDATE item SET version = -1 WHERE id > 70;
		INSERT INTO item (id, version) VALUES (500, 1); SET sql_log_bin = 1`)
	s.awaitAll()
	dump := s.dump()
	s.archiveAll()
	for _, form := range allForms[:3] {
		assert.Zero(s.t, s.audit(form).Findings, "the log shows none of it")
		found, mended := s.listed(form, "--snapshot", dump), s.last(s.records(form))
		assert.NotEmpty(s.t, found[audit.Ghost])
		for i := range found[audit.Ghost] {
			row, _ := s.rowOf(&found[audit.Ghost][i])
			delete(mended, row)
		}
		for row, version := range s.last(append(found[audit.Stale], found[audit.Absent]...)) {
			assert.NotEqual(s.t, mended[row], version)
			mended[row] = version
		}
		assert.Equal(s.t, s.selected(form), mended, form)
	}
	s.while(func() {
		for _, form := range allForms[:3] {
			s.repair(form, "--snapshot", dump)
		}
	})
	s.awaitAll()
	for _, form := range allForms[:3] {
		assert.Equal(s.t, s.selected(form), s.last(s.records(form)), form)
	}
	s.while(func() { // until compaction has dropped the tombstone of a ghost
		for _, form := range allForms[:3] {
			require.Eventually(s.t, func() bool {
				return !slices.ContainsFunc(s.records(form), func(r conformance.Record) bool { return r.Value == "" && r.Headers[compare.DumpHeader] != "" })
			}, 2*time.Minute, time.Second)
		}
	})
	s.awaitAll()
	s.archiveAll()
	s.assertClean("mended")
}

func TestAuditingConnectorsThatWereRestarted(t *testing.T) {
	t.Parallel()
	auditRestarts(t, "", "OFF", restarts, envelopes, flattenedJSON)
}

func TestAuditingEachRestartOfEachVersion(t *testing.T) {
	for _, version := range []string{"", "2.7.4"} {
		for _, gtids := range []string{"ON", "OFF"} {
			t.Run(fmt.Sprint(version, " GTIDs ", gtids), func(t *testing.T) { auditRestarts(t, version, gtids, restarts, allForms...) })
		}
	}
}

// auditRestarts has a connector of each form for each kind of restart. What an audit lists as missing must be all that its topics lack.
func auditRestarts(t *testing.T, version, gtids string, kinds []string, forms ...string) {
	t.Helper()
	s := startSite(t, version, gtids, *seed, forms...)
	for i, how := range kinds {
		if i > 0 {
			for _, form := range forms {
				s.connectors[form].call("DELETE", "", "")
				s.add(form)
			}
		}
		s.write(40)
		s.awaitAll()
		first, offset, _ := s.position()
		s.leaveHole(func() { s.write(60) }, forms...)
		for _, c := range s.connectors {
			s.restart(c, how)
		}
		s.write(10)
		s.awaitAll()
		s.archiveAll()
		for form := range maps.Keys(s.connectors) {
			report, found, about := s.audit(form), s.listed(form), form+", "+how
			mended := s.last(append(s.records(form), slices.Concat(found[audit.Uncertain], found[audit.Missing])...))
			assert.Equal(t, s.selected(form), mended, about)
			assert.Zero(t, report.Findings-report.Missing-report.Uncertain, "%s: %+v", about, report.Counts)
			t.Logf("%s: %+v", about, report.Counts)
			holes := slices.DeleteFunc(report.Holes, func(h *audit.Hole) bool { return h.Missing == 0 })
			for _, hole := range holes {
				assert.True(t, hole.First.File == first && hole.First.Offset >= offset && hole.Last.File == first, "%s: %+v", about, hole)
			}
			if form == outbox && hadSnapshot([]string{how}) { // that has sent each event
				assert.Empty(t, holes, about)
			} else if assert.NotEmpty(t, holes, about) && form == envelopes {
				assert.Equal(t, offset, holes[0].First.Offset, about)
			}
		}
	}
}
