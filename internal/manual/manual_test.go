package manual_test

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/manual"
)

var (
	links       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	headings    = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	fences      = regexp.MustCompile("(?m)^```(.+)")
)

func anchorsOf(text string) (anchors []string) {
	for _, heading := range headings.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, link := range links.FindAllStringSubmatch(manual.Read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if strings.HasSuffix(target, "/") || path.Ext(target) == "" && target != "LICENSE" {
				assert.DirExists(t, manual.Path(target), page)
			} else if assert.FileExists(t, manual.Path(target), page) && link[2] != "" {
				assert.Contains(t, anchorsOf(manual.Read(t, target)), link[2], "%s links to %s", page, target)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	readme := manual.Read(t, "README.md")
	for _, page := range manual.Pages(t)[1:] {
		assert.Contains(t, readme, "]("+page+")")
	}
}

// warning is the consumers' setting as prose has it. A command has it with no backticks.
const warning = "`isolation.level=read_committed`"

var writes = regexp.MustCompile(`binlog2kafka (run|repair)\b|helm install`)

// The end-to-end tests run each block of sh, so a task may have no other kind of command.
func TestATaskWarnsConsumersBeforeItsFirstWriteAndHasOnlyCommandsThatAreRun(t *testing.T) {
	for _, page := range manual.Pages(t) {
		if page != "README.md" && path.Dir(page) != "docs/tasks" {
			continue
		}
		text, caution := manual.Read(t, page), "](../guarantees.md#consumers)"
		if page == "README.md" {
			caution = warning
		}
		for _, fence := range fences.FindAllStringSubmatch(text, -1) {
			assert.Contains(t, []string{"sh", "text"}, fence[1], page)
		}
		for _, example := range manual.Examples(t, page) {
			if writes.MatchString(example.Script) && !strings.Contains(example.Script, "--dry-run") {
				before, _, _ := strings.Cut(text, "```sh\n"+example.Script)
				assert.Contains(t, before, caution, "%s: %s", page, example.Script)
			}
		}
	}
}

func TestOnlyTheReadmeAndTheGuaranteesSpellOutTheWarning(t *testing.T) {
	for _, page := range manual.Pages(t) {
		want := 0
		if page == "README.md" || page == "docs/guarantees.md" {
			want = 1
		}
		assert.Equal(t, want, strings.Count(manual.Read(t, page), warning), page)
	}
}

func TestACellIsASentenceWithoutItsSubject(t *testing.T) {
	assert.Equal(t, "The name", manual.Cell("is the name."))
	assert.Equal(t, "Stops the run. Zero is no limit.", manual.Cell("stops the run. Zero is no limit."))
}

func TestOutputIsComparedButForWhatVaries(t *testing.T) {
	example := manual.Example{Output: "rows   3, at 2026-01-31T12:00:00Z\n\n{\"a\":1,...\"z\":2}\n"}
	assert.True(t, example.IsShownIn("first\nrows 3, at 2027-02-01T01:02:03.5Z\nmore\n{\"a\":1,\"b\":0,\"z\":2}\n"))
	assert.False(t, example.IsShownIn("rows 4, at 2026-01-31T12:00:00Z\n{\"a\":1,\"z\":2}\n"))
	assert.False(t, example.IsShownIn("{\"a\":1,\"z\":2}\nrows 3, at 2026-01-31T12:00:00Z\n"))
	assert.False(t, example.IsShownIn("rows 3, at 2026-01-31T12:00:00Z\n{\"a\":1,\n\"z\":2}\n"))
}
