// Package report writes what the commands show to people.
package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printable keeps a name from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// Harmless escapes what could steer the terminal in a message, and keeps its lines.
func Harmless(message string) string {
	var text strings.Builder
	for _, r := range message {
		if unicode.IsGraphic(r) || r == '\n' {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}

func counted(n int64, thing string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), thing, "")
}

// Summary closes a replay.
func Summary(w io.Writer, r *exporter.Result, took time.Duration) {
	table := newTable(w)
	defer table.Flush()
	fmt.Fprintf(table, "\n%s with %s in %s, up to %s\n", counted(r.Published, "transaction"), counted(r.Rows(), "row"),
		took.Round(time.Millisecond), printable(r.Position.String()))
	var also []string
	others := map[string]int64{
		"DDL": r.DDL, "DML as text": r.Statements, "empty": r.Empty, "rolled back": r.RolledBack, "XA undecided": int64(len(r.Undecided)),
		"before the start": r.BeforeStart, "in two servers' logs": r.Repeated, "rows with values omitted": r.OmittedRows,
		"rows with values altered": r.AlteredRows, "records that a connector had sent": r.PresentRecords,
	}
	for reason, n := range r.Skipped {
		others["skipped ("+strings.ReplaceAll(reason, "_", " ")+")"] = n
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if others[name] > 0 {
			also = append(also, name+": "+humanize.Comma(others[name]))
		}
	}
	if len(also) > 0 {
		fmt.Fprintln(table, strings.Join(also, ", "))
	}
	writeTables(table, r.Tables)
}

func writeTables(w io.Writer, tables map[string]exporter.TableCounts) {
	if len(tables) > 0 {
		fmt.Fprintln(w, "\nTABLE\tINSERTS\tUPDATES\tDELETES")
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		c := tables[name]
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", printable(name), humanize.Comma(c.Inserts), humanize.Comma(c.Updates), humanize.Comma(c.Deletes))
	}
}

// A facts is a list of names and values, which leaves out those that are empty.
type facts struct{ *tabwriter.Writer }

func (f facts) add(name, value string) {
	if value != "" {
		fmt.Fprintf(f, "%s\t%s\n", name, printable(value))
	}
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// Checkpoint shows how far a pipeline has got.
func Checkpoint(w io.Writer, c *exporter.Checkpoint) error {
	if c.Position == nil {
		_, err := fmt.Fprintf(w, "Pipeline %q has no checkpoint: its next run starts at the beginning.\n", c.Pipeline)
		return err
	}
	list := facts{newTable(w)}
	list.add("pipeline", c.Pipeline)
	list.add("position", c.Position.String())
	if c.Parts > 0 {
		list.add("then", counted(int64(c.Parts), "record")+" of the next transaction")
	}
	list.add("GTIDs", c.GTIDs)
	list.add("event time", moment(c.EventTime))
	list.add("written", moment(c.Written))
	for _, xa := range c.Undecided {
		list.add("undecided XA", xa.String())
	}
	list.add("first file needed", c.FirstNeeded)
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		list.add(key, c.Settings[key])
	}
	if err := list.Flush(); err != nil || c.HandBack == nil {
		return err
	}
	return HandBack(w, c.HandBack)
}

// HandBack shows how to have a connector go on where a replay ended.
func HandBack(w io.Writer, h *exporter.HandBack) error {
	out := bufio.NewWriter(w)
	for _, caution := range h.Cautions {
		fmt.Fprintf(out, "\nCaution: %s.\n", printable(caution))
	}
	if h.Done {
		fmt.Fprintln(out, "\nThe hand-back is done: the connector has been moved to the replay's end. Leave its offset as it is.")
	}
	if h.Offsets != nil {
		fmt.Fprintf(out, "\nTo hand back, PATCH the stopped connector's /connectors/NAME/offsets with:\n%s\n", printableJSON(h.Offsets))
		if len(h.History) == 0 {
			fmt.Fprintln(out, "\nIts schema history needs no more records.")
		} else {
			fmt.Fprintln(out, "\nBefore resuming it, append these records to its schema history topic:")
		}
	}
	for _, record := range h.History {
		fmt.Fprintf(out, "%s\n", printableJSON(record))
	}
	return out.Flush()
}

// printableJSON escapes what could steer the terminal, and stays the same JSON.
func printableJSON(text []byte) (escaped []byte) {
	for _, r := range string(text) {
		if unicode.IsGraphic(r) || r > math.MaxUint16 {
			escaped = utf8.AppendRune(escaped, r)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}
