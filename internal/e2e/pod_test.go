//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// startImageRegistry returns its address, which is on loopback.
func startImageRegistry(t *testing.T) string {
	t.Helper()
	address := freeAddress(t)
	server := exec.CommandContext(t.Context(), "crane", "registry", "serve", "--address", address)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it is killed
	require.Eventually(t, func() bool { return statusOf(t, "http://"+address+"/v2/") == http.StatusOK }, time.Minute, 50*time.Millisecond)
	return address
}

// statusOf returns zero if there is no answer.
func statusOf(t *testing.T, url string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// publicFolder returns one that another user can enter.
func publicFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "pod") //nolint:usetesting // the test's own may lie in a private one
	require.NoError(t, err)
	t.Cleanup(func() { shell(t, "/", `chmod -R u+rwX "$1"; rm -r "$1"`, folder) })
	require.NoError(t, os.Chmod(folder, 0o755))
	return folder
}

// An image has been built, pushed and pulled again.
type image struct {
	root         string
	Architecture string
	Config       struct {
		User       string
		Entrypoint []string
	}
}

func pullImage(t *testing.T, architecture, allArchitectures string) *image {
	t.Helper()
	name, pulled := startImageRegistry(t)+"/binlog2kafka:v9.8.7", &image{root: publicFolder(t)}
	tool(t, "make", "-C", "../..", "image", "VERSION=v9.8.7", "ARCHES="+allArchitectures, "PUSH="+name, "DIST="+t.TempDir())
	platform := "--platform=linux/" + architecture
	tool(t, "crane", "validate", "--remote", name)
	require.NoError(t, json.Unmarshal([]byte(tool(t, "crane", "config", platform, name)), pulled))
	shell(t, pulled.root, `crane export "$1" "$2" - | tar -xp`, platform, name)
	return pulled
}

// A pod runs the chart's main container under bubblewrap. Its volumes are folders, and it shares this machine's loopback.
type pod struct {
	t       *testing.T
	image   *image
	volumes string
	values  []string
	metrics string
	// mounts are more of bubblewrap's arguments, and emulator goes before the entry point.
	mounts, emulator []string
	main             container
}

func newPod(t *testing.T, of *image, values ...string) *pod {
	t.Helper()
	p := &pod{t: t, image: of, volumes: publicFolder(t), metrics: freeAddress(t)}
	p.values = []string{"-f", chart + "/ci/job-values.yaml", "--set", "job.linger=10ms,config.kafka.brokers={" + brokers(t) + "}",
		"--set", "env[0].name=BINLOG2KAFKA_METRICS_LISTEN,env[0].value=" + p.metrics, "--set", strings.Join(values, ",")}
	shell(t, p.volumes, "mkdir -m 777 spill; mkdir -m 755 binlogs")
	return p
}

// project lays files out as the kubelet does those of a ConfigMap or a Secret.
func (p *pod) project(volume string, files binlogtest.Files) {
	shell(p.t, p.volumes, `rm -rf "$1"; mkdir -p "$1/..2026_01_31"; ln -s ..2026_01_31 "$1/..data"`, volume)
	for name, data := range files {
		require.NoError(p.t, os.WriteFile(filepath.Join(p.volumes, volume, "..data", name), data, 0o644))
		require.NoError(p.t, os.Symlink("..data/"+name, filepath.Join(p.volumes, volume, name)))
	}
}

// fill copies an archive to a volume that has a file system of its own.
func (p *pod) fill(archive string) {
	shell(p.t, p.volumes, `cp -r "$1"/* binlogs; chmod -R a+rX binlogs; mkdir -p -m 0 binlogs/lost+found`, archive)
}

// A runningPod's process is bubblewrap, which ends with the status of the container's first process.
type runningPod struct {
	*process
	first int
}

// start takes the place of the chart's arguments with those that it is given, if any.
func (p *pod) start(arguments ...string) *runningPod {
	t := p.t
	settings, containers := render(t, p.values...)
	p.main = containers[0]
	p.project("config", binlogtest.Files{"settings.yaml": []byte(settings)})
	require.True(t, p.main.SecurityContext.ReadOnlyRootFilesystem)
	user, group, _ := strings.Cut(p.image.Config.User, ":")
	line := []string{
		"--unshare-user", "--unshare-pid", "--die-with-parent", "--uid", user, "--gid", group, "--cap-drop", "ALL", "--info-fd", "3",
		"--ro-bind", p.image.root, "/", "--proc", "/proc", "--dev", "/dev", "--clearenv", "--setenv", "HOME", "/",
	}
	if p.emulator == nil { // a first process starts itself again, which one under QEMU can't
		line = append(line, "--as-pid-1")
	}
	shell(t, p.image.root, "mkdir -p proc dev")
	for _, mount := range p.main.VolumeMounts {
		require.NoError(t, os.MkdirAll(p.image.root+mount.MountPath, 0o755))
		line = append(line, map[bool]string{true: "--ro-bind", false: "--bind"}[mount.ReadOnly], filepath.Join(p.volumes, mount.Name), mount.MountPath)
	}
	for _, variable := range p.main.Env {
		line = append(line, "--setenv", variable.Name, variable.Value)
	}
	if len(arguments) == 0 {
		arguments = p.main.Args
	}
	running := &runningPod{process: &process{
		Cmd: testserver.Command(t, "bwrap", slices.Concat(line, p.mounts, p.emulator, p.image.Config.Entrypoint, arguments)...),
	}}
	if id, _ := strconv.ParseUint(user, 10, 32); os.Geteuid() == 0 { // or the files' permissions would not bind it
		running.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
	}
	info, toInfo, err := os.Pipe()
	require.NoError(t, err)
	defer info.Close()
	running.Stdout, running.Stderr, running.ExtraFiles, running.Dir = &running.stdout, &running.stderr, []*os.File{toInfo}, "/"
	require.NoError(t, cmp.Or(running.Start(), toInfo.Close()))
	var started struct {
		PID int `json:"child-pid"`
	}
	if err := json.NewDecoder(info).Decode(&started); err != nil {
		require.Fail(t, fmt.Sprintf("bubblewrap has ended with status %d", running.status()), running.stderr.String())
	}
	running.first = started.PID
	return running
}

// run returns all that the container printed.
func (p *pod) run(status int, arguments ...string) string {
	p.t.Helper()
	running := p.start(arguments...)
	require.Equal(p.t, status, running.statusWithin(2*time.Minute), running.stderr.String())
	return running.stdout.String() + running.stderr.String()
}

func (p *pod) awaitReady() {
	p.t.Helper()
	for _, probe := range []probe{p.main.LivenessProbe, p.main.ReadinessProbe} {
		require.NotEmpty(p.t, probe.HTTPGet.Path)
		require.Eventually(p.t, func() bool { return statusOf(p.t, "http://"+p.metrics+probe.HTTPGet.Path) == http.StatusOK }, time.Minute, 20*time.Millisecond)
	}
}

// evict stops a pod as the kubelet does, and returns its exit status.
func (r *runningPod) evict(t *testing.T) int {
	t.Helper()
	const gracePeriod = 30 * time.Second
	require.NoError(t, syscall.Kill(r.first, syscall.SIGTERM))
	return r.statusWithin(gracePeriod)
}
