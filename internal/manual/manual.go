// Package manual is for the tests that keep the manual true: it writes the tables that come from the code, and reads the examples.
package manual

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

var update = flag.Bool("update", false, "write the manual's generated tables")

// Path takes a page's path from the project's root.
func Path(page string) string { return binlogtest.Path("..", page) }

// Pages returns the README and all under docs.
func Pages(t testing.TB) []string {
	t.Helper()
	pages := []string{"README.md"}
	require.NoError(t, fs.WalkDir(os.DirFS(Path(".")), "docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	}))
	return pages
}

// Read returns a page's text.
func Read(t testing.TB, page string) string {
	t.Helper()
	return string(binlogtest.Read(t, Path(page)))
}

// RequireGenerated fails unless a page has a text between the marks of a name. With -update it puts it there.
func RequireGenerated(t testing.TB, page, name, text string) {
	t.Helper()
	begin, end := "<!-- `make docs` writes the "+name+" from here. -->\n\n", "\n<!-- The "+name+" end here. -->\n"
	before, rest, hasBegin := strings.Cut(Read(t, page), begin)
	have, after, hasEnd := strings.Cut(rest, end)
	require.True(t, hasBegin && hasEnd, "%s lacks the marks of the %s", page, name)
	if *update {
		require.NoError(t, os.WriteFile(Path(page), []byte(before+begin+text+end+after), 0o644))
		return
	}
	require.Equal(t, text, have, "%s is stale: run `make docs`", page)
}

// Row returns one of a table.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Cell makes a table's cell of what follows a sentence's subject: "is the name." gives "The name", and "stops the run." gives
// "Stops the run". The last full stop stays only where more sentences follow.
func Cell(predicate string) string {
	text := strings.TrimPrefix(predicate, "is ")
	if !strings.Contains(text, ". ") {
		text = strings.TrimSuffix(text, ".")
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Header returns the first two rows of a table.
func Header(nouns ...string) string {
	return Row(nouns...) + strings.Repeat("| --- ", len(nouns)) + "|\n"
}

// Code returns a list of words, each in backticks.
func Code(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

// An Example is a block of sh, with the block of text that follows it, if one does.
type Example struct{ Script, Output string }

var examples = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

// Examples returns a page's, in order.
func Examples(t testing.TB, page string) (found []Example) {
	t.Helper()
	for _, match := range examples.FindAllStringSubmatch(Read(t, page), -1) {
		found = append(found, Example{match[1], match[2]})
	}
	return found
}

// varying is what two runs of one example don't share: times, durations, rates and UUIDs.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|` +
	`\b1\d{9}(\d{3}){0,3}\b|\b(\d+m)?[\d.]+(s|ms|µs)\b|"xid":\d+|"thread":\d+`)

// IsShownIn reports whether the example's output is in what was printed, but for white space and what varies.
// Lines may be left out, and three dots stand for any text within one.
func (e Example) IsShownIn(printed string) bool {
	steady := func(text string) string { return strings.Join(strings.Fields(varying.ReplaceAllString(text, "~")), "") }
	var pattern, lines strings.Builder
	for line := range strings.Lines(e.Output) {
		pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(steady(line)), `\.\.\.`, ".*") + `(?s:.*)`)
	}
	for line := range strings.Lines(printed) {
		lines.WriteString(steady(line) + "\n")
	}
	return regexp.MustCompile(pattern.String()).MatchString(lines.String())
}
