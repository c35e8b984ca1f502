package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

const shownDDL, shownRunes = 20, 100

// Plan shows what a repair would do.
func Plan(w io.Writer, p *exporter.Plan) error {
	list, behind := facts{newTable(w)}, jsontext.Read[*audit.Report](p.Audit)
	if p.Version == "" {
		list.add("writer", p.Connector)
	} else {
		list.add("connector", strings.TrimSuffix(fmt.Sprintf("%s, Debezium %s, %s", p.Connector, p.Version, p.State), ", "))
		list.add("its offset", p.Offset)
	}
	switch {
	case behind != nil:
		writeRange(list, behind)
	case p.Offset != "none":
		list.add("not compared", "all before the offset")
	}
	writePastOffset(list, p)
	if p.NewOffset != p.Offset {
		list.add(map[bool]string{true: "its position", false: "new offset"}[p.Version == ""], p.NewOffset)
	}
	list.add("snapshot of", printable(strings.Join(p.Snapshots, ", ")))
	if list.add("new schemas", strings.Join(p.NewSchemas, ", ")); p.Hole != nil {
		writeTopics(list, p.Hole.Topics)
	}
	if err := list.Flush(); err != nil {
		return err
	}
	if writeDDL(list, p.DDL); behind != nil {
		behind.Holes = slices.DeleteFunc(behind.Holes, func(h *audit.Hole) bool { return h.Missing+h.Uncertain == 0 })
		writeHoles(list, behind)
	}
	writeHealings(list, p)
	for _, caution := range p.Cautions {
		fmt.Fprintf(list, "\nCaution: %s.\n", printable(caution))
	}
	fmt.Fprintln(list, map[bool]string{true: "\nThe repair will:", false: "\nThere is nothing to send."}[len(p.Steps) > 0])
	for i, step := range p.Steps {
		fmt.Fprintf(list, "  %d. %s\n", i+1, step)
	}
	return list.Flush()
}

func writePastOffset(list facts, p *exporter.Plan) {
	switch hole := p.Hole; {
	case p.Version == "":
	case hole == nil:
		list.add("hole", "none past the offset")
	case hole.First.File == "":
		list.add("hole", "none from the offset to "+hole.End.String())
	default:
		list.add("hole from", hole.First.String()+", committed "+moment(hole.From))
		list.add("hole to", hole.End.String()+", committed "+moment(hole.To))
	}
	if p.PresentRecords > 0 {
		list.add("left out", counted(p.PresentRecords, "record")+" that the connector has sent since its offset")
	}
}

func writeHealings(w io.Writer, p *exporter.Plan) {
	if len(p.Healings) > 0 {
		fmt.Fprintln(w, "\nTO MEND\tMISSING CHANGES\tROWS OF THE DUMP\tGHOSTS")
	}
	for _, h := range p.Healings {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", printable(h.Topic), humanize.Comma(h.Changes), humanize.Comma(h.Rows), humanize.Comma(h.Ghosts))
	}
	if len(p.Mismatches) > 0 {
		fmt.Fprintln(w, "\nThese can leave a topic unlike its table, with no rows in the log. A later dump as --snapshot mends that:")
	}
	for _, m := range p.Mismatches {
		fmt.Fprintf(w, "  %s\t%s\n", printable(m.Table), strings.TrimSuffix(m.Cause+", at "+printable(m.At), ", at "))
	}
}

func writeTopics(w io.Writer, topics []exporter.TopicLoad) {
	if len(topics) > 0 {
		fmt.Fprintln(w, "\nTOPIC\tROWS\tRECORDS\tPARTITIONS\tCHECK")
	}
	for _, t := range topics {
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\n", printable(t.Topic), humanize.Comma(t.Rows), humanize.Comma(t.Records), t.Partitions, t.Check)
	}
}

func writeDDL(list facts, statements []exporter.DDL) {
	if len(statements) > 0 {
		fmt.Fprintln(list, "\nDDL in the hole:")
	}
	for _, ddl := range statements[:min(len(statements), shownDDL)] {
		text := []rune(strings.Join(strings.Fields(ddl.SQL), " "))
		if len(text) > shownRunes {
			text = append(text[:shownRunes], []rune(" ...")...)
		}
		list.add("  "+printable(ddl.String()), string(text))
	}
	if len(statements) > shownDDL {
		fmt.Fprintf(list, "  ... and %d more, which --output json shows.\n", len(statements)-shownDDL)
	}
}
