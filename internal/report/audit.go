package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
)

const shownHoles, shownSamples, shownTopicsOfHole = 20, 5, 3

// Audit shows what an audit has found.
func Audit(w io.Writer, r *audit.Report) error {
	list := facts{newTable(w)}
	list.add("connector", strings.Trim(r.Connector+", "+r.State, ", "))
	list.add(map[bool]string{true: "its offset", false: "checkpoint"}[r.Connector != ""], r.Offset)
	writeRange(list, r)
	if r.Unsent > 0 {
		list.add("not sent yet", counted(r.Unsent, "change")+", from "+point(r.FirstUnsent))
	}
	if err := list.Flush(); err != nil {
		return err
	}
	writeClasses(list, r)
	writeHoles(list, r)
	writeSamples(list, r.Samples)
	writeExplanations(list, r)
	for _, caution := range r.Cautions {
		fmt.Fprintf(list, "\nCaution: %s.\n", printable(caution))
	}
	if r.Findings == 0 {
		fmt.Fprintln(list, "\nNo finding in this range.")
	} else {
		fmt.Fprintf(list, "\n%s.\n", counted(r.Findings, "finding"))
	}
	for _, remedy := range r.Remedies {
		fmt.Fprintf(list, "- %s.\n", remedy)
	}
	return list.Flush()
}

func writeRange(list facts, r *audit.Report) {
	if r.Range.From.File == "" {
		list.add("checked", "no change, since the range has none")
	} else {
		list.add("checked from", point(r.Range.From)+"; "+r.Range.Begins)
		list.add("checked to", point(r.Range.To)+"; "+r.Range.Ends)
	}
	if r.Dump.File != "" {
		list.add("dump taken at", r.Dump.String())
	}
	if r.Earlier > 0 {
		list.add("not checked", counted(r.Earlier, "change")+" before that")
	}
}

func point(p audit.Point) string {
	if p.Time.IsZero() {
		return p.String()
	}
	return p.String() + ", " + moment(p.Time)
}

// writeClasses has a column for each class that there is any of.
func writeClasses(w io.Writer, r *audit.Report) {
	all := r.Classes()
	row := func(name string, counts *audit.Counts, cell func(audit.Count) string) {
		for i, count := range counts.Classes() {
			if *all[i].N > 0 || count.Class == audit.Present || count.Class == audit.Missing {
				name += "\t" + cell(count)
			}
		}
		fmt.Fprintln(w, name)
	}
	number := func(c audit.Count) string { return humanize.Comma(*c.N) }
	row("\nTOPIC", &r.Counts, func(c audit.Count) string { return strings.ToUpper(c.Class) })
	rows := 0
	for _, topic := range r.Topics {
		if slices.ContainsFunc(topic.Classes(), func(c audit.Count) bool { return *c.N > 0 }) {
			row(printable(topic.Topic)+map[bool]string{false: " (no such topic)"}[topic.Exists], &topic.Counts, number)
			rows++
		}
	}
	if rows != 1 {
		row("all", &r.Counts, number)
	}
}

// writeHoles puts those with a finding first.
func writeHoles(w io.Writer, r *audit.Report) {
	holes := slices.SortedStableFunc(slices.Values(r.Holes), func(a, b *audit.Hole) int {
		return int(min(b.Missing+b.Uncertain, 1) - min(a.Missing+a.Uncertain, 1))
	})
	for i, hole := range holes[:min(len(holes), shownHoles)] {
		var counts []string
		for _, count := range []audit.Count{{Class: audit.Missing, N: &hole.Missing}, {Class: audit.Uncertain, N: &hole.Uncertain}, {Class: audit.Superseded, N: &hole.Superseded}} {
			if *count.N > 0 {
				counts = append(counts, humanize.Comma(*count.N)+" "+count.Class)
			}
		}
		topics := hole.Topics
		if more := len(topics) - shownTopicsOfHole; more > 1 {
			topics = append(topics[:shownTopicsOfHole:shownTopicsOfHole], fmt.Sprintf("%d more topics", more))
		}
		fmt.Fprintf(w, "\nHole %d: %s, in %s\n  first  %s\n  last   %s\n", i+1, english.WordSeries(counts, "and"),
			printable(english.WordSeries(topics, "and")), printable(point(hole.First)), printable(point(hole.Last)))
	}
	if more := int64(max(len(holes)-shownHoles, 0)) + r.MoreHoles; more > 0 {
		fmt.Fprintf(w, "\n... and %s more. --output json lists the first thousand holes.\n", humanize.Comma(more))
	}
}

func writeSamples(w io.Writer, samples []audit.Sample) {
	if len(samples) > 0 {
		fmt.Fprintln(w, "\nFIRST FINDINGS\tTOPIC\tPARTITION\tOFFSET\tFROM")
	}
	shown := map[string]int{}
	for _, s := range samples {
		if shown[s.Class]++; shown[s.Class] > shownSamples {
			continue
		}
		offset, from := "-", "-"
		if s.Offset != nil {
			offset = fmt.Sprint(*s.Offset)
		}
		if s.At.File != "" {
			from = printable(point(s.At))
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\n", s.Class, printable(s.Topic), s.Partition, offset, from)
	}
}

// writeExplanations says why what is only counted is no finding.
func writeExplanations(w io.Writer, r *audit.Report) {
	lead := "\n"
	for _, line := range []struct {
		n    int64
		text string
	}{
		{r.SupersededBy.Compaction, "superseded by a later record of their key, in a partition that is compacted"},
		{r.SupersededBy.Snapshot, "superseded by a snapshot's row; consumers never saw them"},
		{r.SupersededBy.LaterChange, "superseded by a later record of their key; consumers never saw them"},
		{r.Expired, "expired: retention has taken them, or compaction with their key's tombstone"},
		{r.Repeated, "repeated, as after a crash or a snapshot"},
		{r.Explained, "absent, where retention or a writer that took no snapshot explains that"},
	} {
		if line.n > 0 {
			fmt.Fprintf(w, "%s%s %s.\n", lead, humanize.Comma(line.n), line.text)
			lead = ""
		}
	}
}
