//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

const rootsPath = "/etc/ssl/certs/ca-certificates.crt"

func TestTheImageRunsAsTheChartsPod(t *testing.T) {
	pulled := pullImage(t, "amd64", "amd64")
	dockerfile := string(binlogtest.Read(t, "../../Dockerfile"))
	assert.Contains(t, dockerfile, fmt.Sprintf("USER %s\n", pulled.Config.User))
	assert.Contains(t, dockerfile, fmt.Sprintf("ENTRYPOINT %q\n", pulled.Config.Entrypoint))
	assert.Contains(t, tool(t, "helm", "template", chart, "-f", chart+"/ci/job-values.yaml"), "runAsUser: "+strings.Split(pulled.Config.User, ":")[0])
	for name, test := range map[string]func(*testing.T, *image){
		"a Job": replaysAsAJob, "SIGTERM": stopsOnSIGTERM, "spill": spillsToItsVolume, "TLS roots": trustsItsRoots, "time zones": knowsTimeZones,
		"unreadable files": namesWhatItMayNotRead, "demo": showsTheDemo,
	} {
		t.Run(name, func(t *testing.T) { test(t, pulled) })
	}
}

func TestTheArm64ImageGivesTheSameRecords(t *testing.T) {
	pulled := pullImage(t, "arm64", "amd64 arm64")
	require.Equal(t, "arm64", pulled.Architecture)
	emulator, err := exec.LookPath("qemu-aarch64-static")
	require.NoError(t, err)
	tool(t, "cp", emulator, pulled.root+"/qemu")
	p, topic := samplePod(t, pulled)
	p.emulator = []string{"/qemu"}
	p.run(0)
	conformance.Check(t, sampleCase, consume(t, topic))
}

// samplePod has its schema in a ConfigMap.
func samplePod(t *testing.T, pulled *image, values ...string) (_ *pod, topic string) {
	t.Helper()
	topic = newTopic()
	p := newPod(t, pulled, append(values, "config.kafka.topic="+topic, "schema.path=", "schema.configMap=schema")...)
	p.fill(binlogtest.Folder(sampleCase))
	p.project("schema", binlogtest.Files{"schema.sql": binlogtest.Read(t, binlogtest.Schema(sampleCase))})
	return p, topic
}

func replaysAsAJob(t *testing.T, pulled *image) {
	p, topic := samplePod(t, pulled)
	assert.Contains(t, p.run(0, "version"), "v9.8.7")
	p.run(0, "verify", "--config=/config/settings.yaml")
	p.run(0)
	conformance.Check(t, sampleCase, consume(t, topic))
}

func stopsOnSIGTERM(t *testing.T, pulled *image) {
	p, topic := samplePod(t, pulled, "config.rate_limit.records=1", "job.linger=1h")
	job := p.start()
	p.awaitReady()
	require.Equal(t, 143, job.evict(t), job.stderr.String())

	p.values = append(p.values, "--set", "config.rate_limit.records=0,config.source.follow=true")
	deployment := p.start()
	p.awaitReady()
	want := dump(t, caseArguments(sampleCase)...)
	require.Eventually(t, func() bool { return len(consume(t, topic)) >= len(want) }, time.Minute, 100*time.Millisecond)
	require.Zero(t, deployment.evict(t), deployment.stderr.String())
	conformance.Check(t, sampleCase, consume(t, topic))
}

func spillsToItsVolume(t *testing.T, pulled *image) {
	archive, topic := testrun.FolderOf(t, testrun.NewLog().Transaction(0, 1, "small").Transaction(1, 10_000, testrun.Noise(1000))), newTopic()
	p := newPod(t, pulled, "config.kafka.topic="+topic, "schema.path=")
	p.fill(archive)
	require.NoError(t, os.Chmod(p.volumes+"/spill", 0o555))
	refusal := p.run(2)
	assert.Contains(t, refusal, "will stop at its first large transaction")
	assert.Contains(t, refusal, "fsGroup")

	require.NoError(t, os.Chmod(p.volumes+"/spill", 0o777))
	assert.Contains(t, p.run(2, "verify", "--config=/config/settings.yaml", "--set=spill.max_size=1MiB"), "spill.max_size")
	p.run(0)
	requireSameLines(t, dump(t, archive), consume(t, topic))
	left, err := os.ReadDir(p.volumes + "/spill")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func trustsItsRoots(t *testing.T, pulled *image) {
	roots := binlogtest.Read(t, pulled.root+rootsPath)
	var names []string
	for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		require.NoError(t, err)
		names = append(names, root.Subject.CommonName)
	}
	assert.Subset(t, names, []string{"Amazon Root CA 1", "GTS Root R1", "DigiCert Global Root G2", "ISRG Root X1"}, "the three clouds', and Let's Encrypt's")

	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	p, _ := samplePod(t, pulled)
	ask := []string{"config", "--connector", server.URL + "/connectors/shop"}
	assert.Contains(t, p.run(2, ask...), "unknown authority. Give its CA")
	p.project("roots", binlogtest.Files{"more.crt": append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})...)})
	p.mounts = []string{"--ro-bind", p.volumes + "/roots/more.crt", rootsPath}
	assert.Contains(t, p.run(2, ask...), "404", "it gets an answer once that file has the server's CA")
}

func knowsTimeZones(t *testing.T, pulled *image) {
	p, _ := samplePod(t, pulled)
	p.project("schema", binlogtest.Files{"dump.sql": []byte("-- CHANGE MASTER TO MASTER_LOG_FILE='mysql-bin.000001', MASTER_LOG_POS=4;\n" +
		"USE d;\nCREATE TABLE t (at TIMESTAMP NULL);\nINSERT INTO t VALUES ('2026-01-15 12:00:00'),('2026-07-15 12:00:00');\n")})
	rows := p.run(0, "dump", "--snapshot=/schema/dump.sql", "--set=source.snapshot_time_zone=Europe/Berlin")
	assert.Contains(t, rows, `"2026-01-15T11:00:00Z"`)
	assert.Contains(t, rows, `"2026-07-15T10:00:00Z"`)
}

func namesWhatItMayNotRead(t *testing.T, pulled *image) {
	for _, denial := range []string{"chmod 0 binlogs/mysql-bin.*", "mkdir -m 0 binlogs/older"} {
		p, _ := samplePod(t, pulled)
		shell(t, p.volumes, denial)
		assert.Contains(t, p.run(2), "supplementalGroups")
	}
}

func showsTheDemo(t *testing.T, pulled *image) {
	p, _ := samplePod(t, pulled)
	assert.Contains(t, p.run(2, "demo"), "Set spill.dir to a writable folder")
	assert.Contains(t, p.run(0, "demo", "--set=spill.dir=/spill"), `"op":"insert"`)
}
