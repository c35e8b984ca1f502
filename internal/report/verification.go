package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Verification shows what a run would find.
func Verification(w io.Writer, v *exporter.Verification) error {
	list := facts{newTable(w)}
	list.add("archive", counted(int64(v.Files), "file")+", "+size(v.Bytes))
	list.add("from", moment(v.From))
	list.add("to", moment(v.To))
	list.add("GTIDs", v.GTIDs)
	if v.End.File != "" {
		list.add("read up to", v.End.String())
	}
	list.add("holds", fmt.Sprintf("%s, %s, %s DDL", counted(v.Transactions, "transaction"), counted(v.Rows, "row"), humanize.Comma(v.DDL)))
	if v.Statements > 0 {
		list.add("DML as text", counted(v.Statements, "statement")+", published as SQL and not as rows")
	}
	if v.Transactions > 0 {
		list.add("largest row", size(v.LargestRow.Bytes)+" as JSON, in the transaction at "+v.LargestRow.String())
		list.add("largest transaction", size(v.LargestTransaction.Bytes)+" as JSON, at "+v.LargestTransaction.String())
	}
	for _, topic := range v.Topics {
		load := fmt.Sprintf("%s, %s, %s compressed", counted(topic.Records, "record"), size(topic.Bytes), size(topic.CompressedBytes))
		if topic.Check != "" {
			load += "; " + string(topic.Check)
		}
		list.add("topic "+topic.Topic, load)
	}
	for _, table := range v.Unnamed {
		list.add("no column names", table)
	}
	for _, xa := range v.Undecided {
		list.add("undecided XA", xa.String())
	}
	for _, reason := range slices.Sorted(maps.Keys(v.Skipped)) {
		list.add("skipped", reason+": "+humanize.Comma(v.Skipped[reason]))
	}
	for _, gap := range v.Gaps {
		list.add("gap", gap)
	}
	for _, fault := range v.Faults {
		name := "fault"
		for line := range strings.SplitSeq(fault, "\n") {
			list.add(name, line)
			name = ""
		}
	}
	if !v.KafkaChecked {
		list.add("Kafka", "not checked: pass --brokers to check its topics and permissions too")
	}
	writeTables(list, v.Tables)
	if v.ExitStatus == 0 {
		fmt.Fprintln(list, "\nA run would get through.")
	} else {
		fmt.Fprintf(list, "\nA run would stop, with exit status %d.\n", v.ExitStatus)
	}
	return list.Flush()
}
