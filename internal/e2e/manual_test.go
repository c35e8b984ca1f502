//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/manual"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// A terminal is where a page's commands are pasted: an empty folder outside the checkout.
type terminal struct {
	t       *testing.T
	folder  string
	environ []string
	// names has pairs of what the manual calls a server or a folder, and what it is here.
	names []string
	// after has what goes on elsewhere once a command with some text in it has run.
	after map[string]func()
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	folder := t.TempDir()
	return &terminal{
		t: t, folder: folder, after: map[string]func(){},
		names: []string{"s3://backups", "s3://backups", "/backups", folder + "/backups"},
		environ: append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"),
			"BINLOG2KAFKA_LOG_FORMAT=text", "BINLOG2KAFKA_METRICS_LISTEN=", "BINLOG2KAFKA_FETCH_LISTEN="),
	}
}

func (m *terminal) name(inManual, here string) { m.names = append(m.names, inManual, here) }

// paste answers yes to any question. A command that waits for Ctrl-C goes on until the page ends.
func (m *terminal) paste(example manual.Example) {
	t, printed := m.t, new(testrun.LogBuffer)
	command := testserver.Command(t, "bash", "-euo", "pipefail", "-c", strings.NewReplacer(m.names...).Replace(example.Script))
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = m.folder, m.environ, strings.NewReader("y\n"), printed, printed
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	back := slices.Clone(m.names)
	slices.Reverse(back)
	shown := func() string { return strings.NewReplacer(back...).Replace(printed.String()) }
	require.NoError(t, command.Start())

	if strings.Contains(example.Script, "# until Ctrl-C") {
		t.Cleanup(func() {
			_ = command.Wait() // the status says it
			assert.Zero(t, command.ProcessState.ExitCode(), "%s%s", example.Script, shown())
		})
		for end := time.Now().Add(20 * time.Second); !example.IsShownIn(shown()) && time.Now().Before(end); {
			time.Sleep(50 * time.Millisecond)
		}
	} else {
		err := command.Wait()
		require.Equal(t, regexp.MustCompile(`error: |\d findings?\.`).MatchString(example.Output), err != nil, "%v: %s%s", err, example.Script, shown())
	}
	t.Logf("%s%s", example.Script, shown())
	assert.True(t, example.IsShownIn(shown()), "the manual shows another output for %s", example.Script)
	for text, happen := range m.after {
		if strings.Contains(example.Script, text) {
			delete(m.after, text)
			happen()
		}
	}
}

func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	store := newStore(t)
	store.dump(t)
	store.secondDay(t)
	for _, page := range manual.Pages(t) {
		examples := manual.Examples(t, page)
		if len(examples) == 0 {
			continue
		}
		t.Run(page, func(t *testing.T) {
			m := newTerminal(t)
			check := m.prepare(page, store)
			for _, example := range examples {
				m.paste(example)
			}
			check()
		})
	}
}
