package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

const shownDDL, shownRunes = 20, 100

// Plan shows what a repair would do.
func Plan(w io.Writer, p *exporter.Plan) error {
	list := facts{newTable(w)}
	list.add("connector", strings.TrimSuffix(fmt.Sprintf("%s, Debezium %s, %s", p.Connector, p.Version, p.State), ", "))
	list.add("its offset", p.Offset)
	switch hole := p.Hole; {
	case hole == nil:
		list.add("hole", "none after the offset, since the archive has nothing later")
	case hole.First.File == "":
		list.add("hole", "none from the offset to "+hole.End.String())
	default:
		list.add("hole from", hole.First.String()+", committed "+moment(hole.From))
		list.add("hole to", hole.End.String()+", committed "+moment(hole.To))
	}
	if p.Offset != "none" {
		list.add("not compared", "all before the offset")
	}
	if p.PresentRecords > 0 {
		list.add("left out", counted(p.PresentRecords, "record")+" that the connector has sent since its offset")
	}
	if p.Hole != nil {
		list.add("new offset", p.NewOffset)
		list.add("new schemas", strings.Join(p.NewSchemas, ", "))
		writeTopics(list, p.Hole.Topics)
	}
	if err := list.Flush(); err != nil {
		return err
	}
	writeDDL(list, p.DDL)
	for _, caution := range p.Cautions {
		fmt.Fprintf(list, "\nCaution: %s.\n", printable(caution))
	}
	if len(p.Steps) > 0 {
		fmt.Fprintln(list, "\nThe repair will:")
	}
	for i, step := range p.Steps {
		fmt.Fprintf(list, "  %d. %s\n", i+1, step)
	}
	return list.Flush()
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
