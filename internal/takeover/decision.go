package takeover

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A decision turns a comparison's verdicts into the records to leave out, or into a refusal.
//
// A connector sends each partition's records in order. So all is well where a partition has the replay's first so many, and nothing later.
type decision struct {
	*check
	partitions byPartition[*partition]
	// owed are the later records of the row that the connector stopped in. They are not if the topics lack lastRow, its first.
	owed, notOwed []compare.RecordID
	lastRow       compare.RecordID
	differing     map[compare.RecordID]*compare.Verdict
	// unplanned has the topics with a position that no change has, and cutShort those of which some changes were not compared.
	unplanned, cutShort map[string]bool
}

// A partition is what the replay's records for one have come to, or those for a topic that have no key.
type partition struct {
	kafka.Partition
	first, absent *compare.Verdict // of those that are due, and of those that are not there
	runs          [][2]compare.RecordID
	isInRun       bool
	isResent      bool // the connector was sending records again, so those from here on follow

	newest *compare.Stray // that has a position
	// newer is the place of a record that the absent one would come after.
	newer *compare.Place
	// later has the offsets of the records from after the archive's end.
	later [2]int64

	// unexplained is the last record with no position that is no change's, and assumed when the last was written that is taken for older.
	unexplained *compare.Stray
	assumed     time.Time
	doubt       doubt
	inDoubt     compare.RecordID // the last
	isSettled   bool             // more of the log would explain nothing
}

type doubt uint8

const (
	couldRecur doubt = iota + 1
	unexplained
)

// mostRuns keeps what is found within a checkpoint's record, and mostDiffering bounds the memory for records that differ harmlessly.
const mostRuns, mostDiffering = 10_000, 1 << 15

func newDecision(c *check) *decision {
	return &decision{
		check: c, partitions: byPartition[*partition]{}, differing: map[compare.RecordID]*compare.Verdict{},
		unplanned: map[string]bool{}, cutShort: map[string]bool{},
	}
}

func (d *decision) partition(p kafka.Partition) *partition {
	if d.partitions[p.Topic][p.Index] == nil {
		d.partitions.put(p, &partition{Partition: p})
	}
	return d.partitions[p.Topic][p.Index]
}

// beside yields those whose records can be in one partition with its own.
func (d *decision) beside(p *partition) iter.Seq[*partition] {
	if p.Index == compare.AnyPartition {
		return maps.Values(d.partitions[p.Topic])
	}
	return slices.Values([]*partition{p, d.partition(kafka.Partition{Topic: p.Topic, Index: compare.AnyPartition})})
}

func (d *decision) takeStray(shown *compare.Stray) {
	s := new(*shown)
	p := d.partition(s.Partition)
	if s.Class == compare.Later {
		d.isOvertaken, p.later = true, [2]int64{min(cmp.Or(p.later[0], s.Offset+1), s.Offset+1), max(p.later[1], s.Offset+1)}
	}
	if !s.HasKey {
		p = d.partition(kafka.Partition{Topic: s.Topic, Index: compare.AnyPartition})
	}
	switch {
	case s.Class == compare.Repeated, !s.IsPlaced && !s.HasKey, s.IsPlaced && s.Class == compare.Earlier:
	case s.IsPlaced:
		d.unplanned[s.Topic] = true
		if p.newest == nil || s.Class == compare.Later || p.newest.Class != compare.Later && s.Place.Compare(p.newest.Place) > 0 {
			p.newest = s
		}
	case s.Class == compare.Earlier:
		p.assumed = slices.MaxFunc([]time.Time{p.assumed, s.Written}, time.Time.Compare)
	case p.unexplained == nil || s.Offset > p.unexplained.Offset:
		p.unexplained = s
	}
}

func (d *decision) take(shown *compare.Verdict) {
	v := new(*shown)
	if v.Class == compare.Differs && len(d.differing) < mostDiffering {
		d.differing[v.ID] = v
	}
	p := d.partition(v.Partition)
	if v.ID == d.lastRow && v.Class == compare.Missing {
		d.owed, d.notOwed = nil, d.owed
	}
	if v.IsClaimed || slices.Contains(d.notOwed, v.ID) || d.found.has(v.ID, v.Partition) {
		return
	}
	p.first = cmp.Or(p.first, v)
	p.isResent = p.isResent || v.IsOverwritten && !d.allowsOlder()
	switch {
	case p.isResent && v.Class != compare.Superseded && v.Class != compare.Missing:
	case v.Class == compare.Present || v.Class == compare.Differs:
		d.takePresent(p, v)
	case v.Class == compare.Uncertain && !v.IsPlaced:
		if p.doubt, p.inDoubt = max(p.doubt, couldRecur), v.ID; p.absent != nil {
			p.doubt = unexplained
		}
	default:
		d.takeAbsent(p, v)
	}
	written := time.Time{}
	if p.unexplained != nil && (!v.IsPlaced || p.absent != nil) {
		written, p.isSettled = p.unexplained.Written, v.IsProved
	} else if !v.IsPlaced && p.first == p.absent {
		written = p.assumed
	}
	if compare.IsWrittenAfter(written, v.Place.Time) {
		p.doubt, p.inDoubt = unexplained, v.ID
	}
}

func (d *decision) takePresent(p *partition, v *compare.Verdict) {
	if p.isInRun {
		p.runs[len(p.runs)-1][1] = v.ID
	} else if len(p.runs) <= mostRuns {
		p.runs, p.isInRun = append(p.runs, [2]compare.RecordID{v.ID, v.ID}), true
	}
	if v.IsPlaced && p.unexplained != nil && p.unexplained.Offset < v.Record.Offset { // an incremental snapshot's row, among the changes
		p.unexplained = nil
	}
	switch {
	case v.IsXA: // a connector sends it when it is prepared
	case v.IsProved:
		for other := range d.beside(p) {
			if other.absent != nil {
				other.newer = cmp.Or(other.newer, &v.Place)
			}
		}
	case p.absent != nil:
		p.doubt, p.inDoubt = unexplained, v.ID
	}
}

func (d *decision) takeAbsent(p *partition, v *compare.Verdict) {
	if p.isInRun = false; p.absent != nil {
		return
	}
	p.absent = v
	for other := range d.beside(p) {
		if s := other.newest; s != nil && (s.Class == compare.Later || s.Place.Compare(v.Place) > 0) {
			p.newer = &s.Place
		}
	}
	if v.Class == compare.Superseded && v.IsPlaced {
		p.newer = cmp.Or(p.newer, new(compare.Place))
	}
}

func (d *decision) all() (all []*partition) {
	for _, topic := range slices.Sorted(maps.Keys(d.partitions)) {
		for _, index := range slices.Sorted(maps.Keys(d.partitions[topic])) {
			all = append(all, d.partitions[topic][index])
		}
	}
	return all
}

// explainable returns the topics whose doubts the log before the replay may settle.
func (d *decision) explainable() map[string]bool {
	topics := map[string]bool{}
	for _, p := range d.all() {
		if p.doubt != 0 && !p.isSettled && p.newer == nil && p.Index != compare.AnyPartition {
			topics[p.Topic] = true
		}
	}
	return topics
}

// settle takes what a comparison with more of the log says of the partitions in doubt.
func (d *decision) settle(wider *decision) {
	for _, p := range d.all() {
		if p.doubt != 0 && p.Index != compare.AnyPartition {
			*p = *wider.partition(p.Partition)
		}
	}
}

func (c *check) allowsOlder() bool { return c.Config.Output.Debezium.TopicCheck == "allow_older" }

// conclude adds to what an earlier run has found.
func (d *decision) conclude() (doubts []string, _ error) {
	f, ambiguous, runs := d.found, d.Config.Output.Debezium.Ambiguous, 0
	for _, id := range d.owed {
		if f.reach(id); !slices.Contains(f.Owed, id) {
			f.Owed = append(f.Owed, id)
		}
	}
	for _, p := range d.all() {
		switch isOlder := p.newer != nil || p.doubt != 0; {
		case isOlder && d.allowsOlder():
			d.Logger.Warn("putting old rows after newer ones, as output.debezium.topic_check says", "topic", p.Topic, "partition", p.Index)
		case p.newer != nil:
			return nil, d.errNewer(p)
		case p.doubt != 0 && ambiguous == "skip":
			doubts, p.runs = append(doubts, p.describeDoubt()), [][2]compare.RecordID{{p.first.ID, p.inDoubt}}
		case p.doubt != 0:
			doubts, p.runs = append(doubts, p.describeDoubt()), nil
		}
		if runs += len(p.runs); runs > mostRuns {
			return nil, config.Errorf("the topics have the archive's records in more than %d separate runs, as after compaction or with that many partitions. "+
				"Replay a shorter stretch with --stop-position, or fewer tables with --include. %s", mostRuns, withoutCheck)
		}
		if p.first != nil {
			f.add(p.Partition, p.runs)
		}
		f.noteNewer(p.Partition, p.later, d.allowsOlder())
	}
	const mostDoubts = 3 // keeps an error readable
	if more := len(doubts) - mostDoubts; more > 1 {
		doubts = append(doubts[:mostDoubts], fmt.Sprintf("%d more partitions are in doubt", more))
	}
	if len(doubts) > 0 && ambiguous != "repeat" && ambiguous != "skip" {
		return nil, config.Errorf("%s.\nNothing is published. Publish under another --topic; or set output.debezium.ambiguous to repeat, "+
			"to publish these changes, which may repeat them or put them after newer ones; or to skip, which may lose them", strings.Join(doubts, ".\n"))
	}
	for _, doubt := range doubts {
		d.Logger.Warn("going on as output.debezium.ambiguous says", "ambiguous", ambiguous, "because", doubt)
	}
	return doubts, nil
}

func (p *partition) String() string {
	if p.Index == compare.AnyPartition {
		return fmt.Sprintf("topic %q", p.Topic)
	}
	return fmt.Sprintf("partition %d of topic %q", p.Index, p.Topic)
}

func (p *partition) describeDoubt() string {
	from, to := config.Position(p.first.ID.Position), config.Position(p.inDoubt.Position)
	switch {
	case p.doubt == couldRecur:
		return fmt.Sprintf("%s ends with records that equal the replay's from %s to %s, "+
			"and nothing shows whether they are of those changes or of earlier ones", p, from, to)
	case p.Index == compare.AnyPartition:
		return fmt.Sprintf("%s has a record with no key that equals the change at %s, and lacks earlier ones", p, to)
	}
	return fmt.Sprintf("%s ends with records that were written after the change at %s, and that the log before it doesn't explain. "+
		"If the connector was restarted past the hole, old rows would pass for the latest; if it only lagged, earlier files may show that", p, from)
}

func (d *decision) errNewer(p *partition) error {
	newer, remedy := "", "or if they compare source.file and source.pos, set output.debezium.topic_check to allow_older"
	if p.newer.File != "" {
		newer = fmt.Sprintf(", from %q", config.Position{File: p.newer.File, Offset: p.newer.Offset})
	}
	if d.isOfConnector() {
		remedy = "or stop the connector, if it is running. " + withoutCheck
	}
	return config.Errorf("%s lacks the change at %s, and has a newer one%s. Was the connector restarted past the hole? "+
		"Nothing is published, since consumers would take the old rows for the latest. Publish under another --topic; %s",
		p, config.Position{File: p.absent.Place.File, Offset: p.absent.Place.Offset}, newer, remedy)
}
