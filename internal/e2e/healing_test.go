//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var outages = flag.Int("outages", 12, "how many the connectors of each version go through, together")

// Besides a restart, on-call may have done nothing, and the history may have expired in part.
const (
	leftFailed  = "nothing"
	halfExpired = "nothing, with half a history"
)

func (s *site) repairArguments(url string, more []string) []string {
	return slices.Concat([]string{"repair", "--yes", "--connector", url, "--brokers", brokers(s.t), "--set", "kafka.transaction_timeout=5s", s.archive}, more)
}

// repair reports whether it has left no finding. Only a flattened record can leave one, and that must be a doubt.
func (s *site) repair(form string, more ...string) (isClean bool) {
	s.t.Helper()
	p := start(s.t, s.repairArguments(s.connectors[form].url, more)...)
	status := p.statusWithin(3 * time.Minute)
	isInDoubt := status == 5 && (form == flattenedJSON || form == flattenedAvro) && strings.Count(p.stderr.String(), "\n- ") == 1 &&
		strings.Contains(p.stderr.String(), "\n- Uncertain")
	require.True(s.t, status == 0 || isInDoubt, "%s: status %d\n%s%s", form, status, &p.stdout, &p.stderr)
	require.Equal(s.t, 2, strings.Count(string(s.connectors[form].call(http.MethodGet, "/status", "")), "RUNNING"))
	return status == 0
}

const whilePublishing = "while publishing"

var kills = []string{"", "after PUT stop", whilePublishing, "before PATCH offsets", "after PATCH offsets", "before PUT resume", "after PUT resume"}

// killRepair lets one run to its end if it never comes to that step.
func (s *site) killRepair(form, at string, more []string) {
	k := newKiller(s.t, s.connectors[form].url)
	if k.at.Store(&at); at == whilePublishing {
		more = append(more, "--set", "rate_limit.records=15", "--set", "kafka.commit_interval=100ms")
	}
	before, p := len(s.sequences(form, nil).ours), start(s.t, s.repairArguments(k.url, more)...)
	k.victim.Store(p)
	for end := time.Now().Add(8 * time.Second); at == whilePublishing; time.Sleep(100 * time.Millisecond) {
		if len(s.sequences(form, nil).ours) > before || time.Now().After(end) {
			at, _ = "", p.Process.Kill()
		}
	}
	require.Contains(s.t, []int{-1, 0, 5}, p.statusWithin(3*time.Minute), "%s: %s", form, &p.stderr)
}

// sequences has the versions that each row has gone through, with "" for a delete.
type sequences struct {
	all map[string][]string
	// ours says where among those a repair's records are.
	ours map[[2]string]bool
}

// sequences leaves out what an earlier one has.
func (s *site) sequences(form string, earlier *sequences) *sequences {
	found := &sequences{map[string][]string{}, map[[2]string]bool{}}
	for _, table := range map[bool][]string{true: {outbox}, false: {"item", "flag"}}[form == outbox] {
		fetched := testserver.Committed(s.t, []string{brokers(s.t)}, s.connectors[form].name+".shop."+table)
		for i, r := range asRecords(fetched) {
			if r.Value == "" && (form == envelopes || form == twin) {
				continue // the tombstone after a delete
			}
			row, version := s.rowOf(&r)
			if fetched[i].Attrs.IsTransactional() {
				found.ours[[2]string{row, fmt.Sprint(len(found.all[row]))}] = true
			}
			found.all[row] = append(found.all[row], version)
		}
	}
	if earlier != nil {
		for row, versions := range earlier.all {
			found.all[row] = found.all[row][len(versions):]
		}
	}
	return found
}

// requireInOrder goes by the versions, which only grow. A snapshot repeats a row's, and a repair must not.
func (s *site) requireInOrder(form, about string) {
	found := s.sequences(form, nil)
	for row, versions := range found.all {
		newest := -1
		for i, text := range versions {
			if version, err := strconv.Atoi(text); err == nil && !strings.HasPrefix(row, "flag") {
				require.True(s.t, version > newest || version == newest && !found.ours[[2]string{row, fmt.Sprint(i)}], "%s: %s has %q", about, row, versions)
				newest = version
			}
		}
	}
}

func isSubsequence(some, all []string) bool {
	for _, version := range all {
		if len(some) > 0 && some[0] == version {
			some = some[1:]
		}
	}
	return len(some) == 0
}

func (s *site) expireHalf(c *connector) {
	admin := testserver.Admin(s.t, []string{brokers(s.t)})
	ends, err := admin.ListEndOffsets(s.t.Context(), "history-"+c.name)
	require.NoError(s.t, err)
	cut := ends.Offsets()
	half := cut["history-"+c.name][0]
	half.At = max(half.At-3, 0)
	cut["history-"+c.name][0] = half
	_, err = admin.DeleteRecords(s.t.Context(), cut)
	require.NoError(s.t, err)
}

func hadSnapshot(done []string) bool {
	return slices.Contains(done, whenNeeded) || slices.Contains(done, withSnapshot)
}

func losesHistory(how string) bool {
	return how == withNewHistory || how == byRecovery || how == halfExpired
}

// causeOutages leaves each form with one or two holes, and returns what was done after each.
func (s *site) causeOutages(random *rand.Rand, round int) map[string][]string {
	done, kinds := map[string][]string{}, append([]string{leftFailed, halfExpired}, restarts...)
	for holes := 1 + round%2; holes > 0; holes-- {
		s.write(20)
		s.awaitAll()
		s.leaveHole(func() {
			if s.write(20); random.IntN(2) == 0 {
				s.version++
				s.Run(fmt.Sprintf("ALTER TABLE item ADD added_%d INT AFTER id", s.version))
			}
			s.write(20)
		}, allForms...)
		for i, form := range allForms {
			c, how := s.connectors[form], kinds[(i*2+round*3+int(*seed))%len(kinds)]
			if holes > 1 {
				how = restarts[random.IntN(len(restarts))]
			}
			if hadSnapshot(done[form]) && losesHistory(how) && form != envelopes { // nothing would tell of its rows
				how = fromNow
			}
			switch done[form] = append(done[form], how); how {
			case leftFailed, halfExpired:
				if c.set("snapshot.mode", "initial"); how == halfExpired {
					s.expireHalf(c)
				} else {
					c.call(http.MethodPut, "/resume", "")
				}
			default:
				s.restart(c, how)
			}
		}
	}
	return done
}

func healOutages(t *testing.T, version, gtids string) {
	t.Helper()
	s, random, inDoubt := startSite(t, version, gtids, *seed, append([]string{twin}, allForms...)...), rand.New(rand.NewPCG(*seed, 27)), 0
	schema, flags, everSnapshot := s.dump(), map[string][]string{}, map[string]bool{}
	s.write(20)
	s.awaitAll()
	for round := 0; round*len(allForms) < *outages; round++ {
		before := map[string]*sequences{}
		for form := range s.connectors {
			before[form] = s.sequences(form, nil)
		}
		file, offset, _ := s.position()
		done := s.causeOutages(random, round)
		for _, form := range allForms {
			if slices.ContainsFunc(done[form], losesHistory) {
				if flags[form] = []string{"--schema", schema}; everSnapshot[form] && form != envelopes {
					flags[form] = append(flags[form], "--start-position", fmt.Sprint(file, ":", offset))
				}
			}
			everSnapshot[form] = everSnapshot[form] || hadSnapshot(done[form])
		}
		s.while(func() {
			if time.Sleep(time.Second); random.IntN(2) == 0 {
				s.archiveAll()
			}
			for i, form := range allForms {
				if at := kills[(i+round*len(allForms))%len(kills)]; at != "" {
					s.killRepair(form, at, flags[form])
					done[form] = append(done[form], "killed "+at)
				}
				if !s.repair(form, flags[form]...) {
					inDoubt++
				}
			}
		})
		s.awaitAll()
		s.archiveAll()
		ofTwin := s.sequences(twin, before[twin])
		for _, form := range allForms {
			about := fmt.Sprintf("round %d, %s, after %q", round, form, done[form])
			t.Log(about)
			selected, last := s.selected(form), s.last(s.records(form))
			for row, versions := range s.sequences(form, nil).all {
				assert.Equal(t, selected[row], last[row], "%s: %s has %q of %q", about, row, versions, ofTwin.all[row])
			}
			require.Len(t, last, len(selected), about)
			s.requireInOrder(form, about)
			for row, versions := range s.sequences(form, before[form]).all {
				isAsTwins := form == outbox || hadSnapshot(done[form]) || isSubsequence(versions, ofTwin.all[row])
				require.True(t, isAsTwins, "%s: %s has %q of %q", about, row, versions, ofTwin.all[row])
			}
			if report := s.audit(form, flags[form]...); report.Findings > 0 {
				p := start(t, s.auditArguments(form, flags[form])...)
				require.Fail(t, "findings are left", "%s: status %d\n%s", about, p.status(), &p.stdout)
			}
		}
	}
	t.Logf("%d repairs have ended in doubt", inDoubt)
}

func TestHealingRandomOutages(t *testing.T) {
	t.Parallel()
	healOutages(t, "", "ON")
}

func TestHealingRandomOutagesOfAnOlderDebezium(t *testing.T) { healOutages(t, "2.7.4", "OFF") }

func TestHealingAnIncrementalSnapshot(t *testing.T) {
	t.Parallel()
	healIncremental(t, "")
}

func TestHealingAnIncrementalSnapshotOfAnOlderDebezium(t *testing.T) { healIncremental(t, "2.7.4") }

// Only a snapshot can bring these rows, since the log lacks them.
func healIncremental(t *testing.T, version string) {
	t.Helper()
	s := startSite(t, version, "ON", *seed, envelopes, flattenedJSON)
	s.write(10)
	s.awaitAll()
	for round, isInHole := range []bool{false, true} {
		s.Run(fmt.Sprintf(`SET sql_log_bin = 0; INSERT INTO item (id, version) WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 60)
			SELECT 60 * a.id + b.id + %d, 1 FROM n a, n b; SET sql_log_bin = 1`, 10000*(round+1)))
		signal := func() {
			s.Run(fmt.Sprintf(`INSERT INTO signals VALUES ('%d', 'execute-snapshot', '{"data-collections": ["shop.it.*"], `+
				`"additional-conditions": [{"data-collection": "shop.item", "filter": "id > %d"}]}')`, round, 10000*(round+1)))
		}
		if !isInHole {
			before := len(s.records(flattenedJSON))
			signal()
			require.Eventually(t, func() bool { return len(s.records(flattenedJSON)) > before }, time.Minute, 10*time.Millisecond)
			for _, c := range s.connectors {
				c.call(http.MethodPut, "/stop", "")
			}
			signal = func() {}
		}
		s.leaveHole(func() { s.write(10); signal(); s.write(10) }, envelopes, flattenedJSON)
		forms := [][]string{{envelopes, flattenedJSON}, {flattenedJSON, envelopes}}[round]
		s.restart(s.connectors[forms[1]], fromNow)
		s.awaitOnly(forms[1])
		for _, form := range forms {
			require.Less(t, len(s.last(s.records(form))), len(s.selected(form))-100, "the snapshot was not cut off")
			s.repair(form)
		}
		for _, form := range forms {
			assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Len(t, s.last(s.records(form)), len(s.selected(form))) }, time.Minute, time.Second, form)
		}
		s.awaitAll()
		for _, form := range forms {
			require.Equal(t, s.selected(form), s.last(s.records(form)), form)
		}
	}
}
