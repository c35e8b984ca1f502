package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

var errNothingToAudit = &parser.Fault{
	Problem: "the archive has none of the log that the topics should have, so nothing can be audited",
	Remedy:  "Add the files that the topics were written from",
}

// conclude makes the report.
func (c *check) conclude() error {
	t, w := &c.tally, &c.writer
	r := &Report{
		State: w.state, Offset: w.offset.Text(), SupersededBy: t.causes, Topics: []TopicCounts{}, Holes: append([]*Hole{}, t.holes.all...),
		MoreHoles: t.holes.more, Samples: append([]Sample{}, t.samples...), FirstUnsent: t.firstUnsent, Cautions: []string{},
		isMendable: c.target.Connector != nil || c.Config.Output.HasRowRecords() && !takeover.Applies(c.replay.Job),
	}
	if c.report = r; c.target.Connector != nil {
		r.Connector = c.target.Connector.Name
	}
	if c.hasDump() {
		r.Dump = c.dump.state.Position()
	}
	for name, exists := range c.comparison.Topics {
		r.Topics = append(r.Topics, TopicCounts{name, exists, *t.of(name)})
	}
	r.Range = Range{From: t.first, To: c.to, Begins: c.whyItBegins(), Ends: c.whyItEnds()}
	if !c.hasUnpassed {
		r.Range.To.Position = c.end.Position()
	}
	if r.Range.To.Time = r.Range.To.Time.UTC(); r.Range.From.File == "" && c.start.isFirst {
		r.Range.To = Point{}
	}
	r.sumUp()
	c.addCautions(r)
	return c.checkOverlap()
}

// checkOverlap keeps an audit of nothing from passing for one of everything.
func (c *check) checkOverlap() error {
	switch o := c.writer.offset; {
	case c.tally.first.File != "" || !c.start.isFirst || c.Config.Source.Follow:
	case c.isEarlier:
		return binlog.FaultAt(c.end.Position(), errNothingToAudit.With("it ends here, and the connector began at %s", &c.start.birth.Position))
	case o != nil && c.hasUnpassed && c.to.File == "" && c.start.birth == nil && !o.Reaches(c.start.beginning):
		return binlog.FaultAt(binlog.StartOf(c.start.beginning.File), errNothingToAudit.With("it begins here, and the topics' writer is only at %s", o))
	}
	return nil
}

func (c *check) whyItBegins() string {
	switch {
	case c.Config.Source.Start != (config.Start{}):
		return "at the start that is given"
	case c.start.birth != nil:
		return "where the connector began"
	case !slices.ContainsFunc(c.report.Topics, func(t TopicCounts) bool { return t.Earlier > 0 }):
		return "with the archive"
	}
	return "where the topics are first seen to follow the log"
}

func (c *check) whyItEnds() string {
	switch w := &c.writer; {
	case !c.hasUnpassed && c.Config.Source.Stop != config.Stop{}:
		return "at the stop that is given"
	case !c.hasUnpassed:
		return "with the archive"
	case w.passed.File != "":
		return "at the last change that the topics' writer has gone past"
	case w.isCheckpoint:
		return "at the pipeline's checkpoint"
	case w.offset != nil:
		return "at the connector's offset"
	}
	return "at the last change that is due"
}

// sumUp sets what follows from the topics' counts.
func (r *Report) sumUp() {
	slices.SortFunc(r.Topics, func(a, b TopicCounts) int { return strings.Compare(a.Topic, b.Topic) })
	r.Counts = Counts{}
	for i := range r.Topics {
		r.add(&r.Topics[i].Counts)
	}
	r.Findings, r.Remedies = r.Found(), r.remedies()
}

func (c *check) addCautions(r *Report) {
	caution := func(applies bool, format string, args ...any) {
		if applies {
			r.Cautions = append(r.Cautions, fmt.Sprintf(format, args...))
		}
	}
	w, ofRows := &c.writer, c.format.Traits().RowFields != nil
	caution(r.Present == 0 && r.Missing > 0 && c.start.isFirst, "no change of the archive is in the topics. Check the brokers, the topics' names, "+
		"the format and its settings, and that the archive is of their server")
	caution(w.offset == nil && r.Missing > 0 && w.dueBefore.IsZero() && c.tally.holes.latest != nil, "nothing says how far the topics' "+
		"writer has got, so changes that it has yet to send count as missing. Give a connector's URL as --connector, or a stop such as --stop-position")
	caution(w.offset != nil && w.offset.IsInSnapshot(), "the connector is inside a snapshot, whose rows may yet supersede what is missing")
	caution(w.passed.File != "" && w.offset != nil, "the topics have later changes than some that they lack past the offset, so the range goes on to those")
	caution(c.byGTID, "the records have another server's positions than the archive, so they were matched by their GTIDs")
	for _, xa := range c.end.Undecided.Positions() {
		caution(takeover.Applies(c.replay.Job), "the XA transaction prepared at %s is undecided where the archive ends, so its records are not checked", xa)
	}
	caution(c.replay.Log.Notices.Counts[source.Statement.Reason] > 0, "DML that was logged as text has no rows, so what it changed is not checked")
	caution(c.dump != nil && !ofRows, "the transaction format has no key for a row, so the topic was not held against the dump")
	if c.hasDump() {
		skipped := slices.Sorted(maps.Keys(c.comparison.Dump.Skipped))
		caution(len(skipped) > 0, "rows with no key and an outbox's events were not held against the dump: those of %s", strings.Join(skipped, ", "))
	}
}

func (r *Report) remedies() []string {
	remedies := []string{}
	remedy := func(count int64, text string) {
		if count > 0 {
			remedies = append(remedies, text)
		}
	}
	mend, withDump := "`binlog2kafka repair` with these arguments", "`binlog2kafka repair` with a dump as --snapshot"
	if !r.isMendable {
		mend, withDump = mend+" and a connector's URL; or else replay the archive under another --topic", withDump+" and a connector's URL; or else build new topics"
	}
	remedy(r.Missing, "Missing: --records prints the changes. To send them, use "+mend)
	remedy(r.Uncertain, "Uncertain: a record with no position could be of several changes, or a later delete has been compacted away. "+
		"Stop the connector, add the files up to its offset, and audit again with its URL as --connector")
	remedy(r.Differs, "Differs: compare --records with the records at the offsets above. If all of a table's differ, these are not the settings, "+
		"the version or the definitions that it was written with: give its history as --schema, or start after the change of settings")
	remedy(r.Unexpected, "Unexpected: print the records with --records, and look for another producer. "+
		"If a topic has gained partitions or its keys have changed, start after that")
	remedy(r.Overwritten, "Overwritten: an older record has come after a newer one, so its key has an old value. To mend that, use "+withDump)
	remedy(r.Ghost, "Ghost: rows are gone from their tables with no trace in the log, as by a cascade, TRUNCATE or sql_log_bin=0. "+
		"--records prints their last records. To delete them, use "+withDump)
	remedy(r.Stale+r.Absent-r.Explained, "Stale or absent: the topics lack the dump's rows. --records prints them. To send them, use "+withDump)
	if r.State == "failed" || r.State == "stopped" {
		remedy(r.Unsent, "Not sent yet: the connector is "+r.State+". Resume it; or if its server has purged its place, run `binlog2kafka repair`")
	}
	return remedies
}
