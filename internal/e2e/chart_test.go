//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const chart = "../../deploy/helm/binlog2kafka"

// operatorKind stands in for a kind of the Prometheus Operator. It takes any spec.
const operatorKind = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]ss, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestKubernetesAcceptsEveryMode(t *testing.T) {
	t.Parallel()
	kinds := save(t, []byte(fmt.Sprintf(operatorKind, "podmonitor", "PodMonitor")+fmt.Sprintf(operatorKind, "prometheusrule", "PrometheusRule")))
	output := shell(t, chart, `../../../.ci/with-api-server bash -euo pipefail -c "$1" - "$2"`, `
		kubectl apply -f "$1" && kubectl wait --for condition=established -f "$1"
		for values in ci/*-values.yaml; do
		  name=$(basename "$values" -values.yaml)
		  helm lint --strict . -f "$values"
		  helm install "$name" . -f "$values" --hide-notes
		  helm upgrade "$name" . -f "$values" --set image.tag=next --set config.log.level=debug --hide-notes
		done
		helm upgrade job . -f ci/follow-values.yaml --set image.tag=next
		kubectl get jobs,deployments -o custom-columns='KIND:.kind,IMAGE:.spec.template.spec.containers[0].image'
		echo "as root:"
		helm install root . -f ci/job-values.yaml --set podSecurityContext.runAsUser=0`, kinds)
	restricted, asRoot, _ := strings.Cut(output, "as root:")
	assert.NotContains(t, restricted, "would violate PodSecurity")
	assert.Contains(t, asRoot, "would violate PodSecurity")
	assert.Equal(t, 12+3, strings.Count(restricted, "binlog2kafka:next\n"), "twelve releases of one pipeline, and one of three")
	assert.NotRegexp(t, `Job +binlog2kafka:[^n]`, restricted, "an upgrade left the old Job")
}

func TestTheChartRefusesWrongValues(t *testing.T) {
	for setting, mention := range map[string]string{
		"config.kafka.topik=shop": "topik", "binlog.subPath=x": "binlog", "config.kafka.topic=": "config.kafka.topic",
		"command=reset": "--yes", "config.kafka.sasl.password=x": "password", "only=other": "no pipeline has that name",
		"command=repair": "--dry-run or --yes", "config.connector.config=http://me:x@connect/connectors/a": "password into a ConfigMap",
		"binlogs.url=s3://backups": "one of binlogs.url and binlogs.volume", "binlogs.url=ftp://backups": "url",
		"fetch.enabled=true": "config.fetch.server", "config.fetch.password=x": "password",
		"command=serve": "config.serve.user", "config.serve.password=x": "password",
	} {
		output, err := testserver.Command(t, "helm", "template", chart, "-f", chart+"/ci/job-values.yaml", "--set", setting).CombinedOutput()
		require.Error(t, err, setting)
		assert.Contains(t, string(output), mention)
	}
}

func TestADryRunWithItsConnectorInASecretHasNoProbe(t *testing.T) {
	_, containers := render(t, "-f", chart+"/ci/job-values.yaml", "--set", "command=repair,args={--dry-run},config.kafka.topic=",
		"--set-json", `env=[{"name":"BINLOG2KAFKA_CONNECTOR_CONFIG","valueFrom":{"secretKeyRef":{"name":"connect","key":"url"}}}]`)
	require.Len(t, containers, 1)
	assert.Contains(t, containers[0].Args, "--dry-run")
	assert.Zero(t, containers[0].LivenessProbe, "a dry run opens no port")
}

type container struct {
	Args []string
	Env  []struct{ Name, Value string }

	LivenessProbe   probe `yaml:"livenessProbe"`
	ReadinessProbe  probe `yaml:"readinessProbe"`
	SecurityContext struct {
		ReadOnlyRootFilesystem bool `yaml:"readOnlyRootFilesystem"`
	} `yaml:"securityContext"`
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
		ReadOnly  bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

// render returns the settings and the containers, sidecars last, of a release with one pipeline.
func render(t *testing.T, arguments ...string) (settings string, containers []container) {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(tool(t, "helm", append([]string{"template", chart}, arguments...)...)))
	for {
		var object struct {
			Data map[string]string
			Spec struct {
				Template struct {
					Spec struct {
						Containers []container
						Sidecars   []container `yaml:"initContainers"`
					}
				}
			}
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return settings, containers
		}
		require.NoError(t, err)
		settings += object.Data["settings.yaml"]
		containers = slices.Concat(containers, object.Spec.Template.Spec.Containers, object.Spec.Template.Spec.Sidecars)
	}
}

func TestTheRenderedJobsRun(t *testing.T) {
	w, root := newWatch(t, smallBatches), t.TempDir()
	topic := w.topic + "-created"
	require.NoError(t, os.CopyFS(root+"/binlogs", os.DirFS(binlogtest.Folder(sampleCase))))
	require.NoError(t, os.WriteFile(root+"/binlogs/schema.sql", binlogtest.Read(t, binlogtest.Schema(sampleCase)), 0o600))
	require.NoError(t, os.Mkdir(root+"/spill", 0o700))
	// Only what a pod has to itself is moved: its mounts and its port.
	outsidePod := strings.NewReplacer("/binlogs", root+"/binlogs", "/spill", root+"/spill", "/config/", root+"/", ":9464", freeAddress(t))
	job := func(mode string) string {
		settings, containers := render(t, "-f", chart+"/ci/"+mode+"-values.yaml", "--set", "job.linger=10ms,config.kafka.brokers={"+brokers(t)+"},config.kafka.topic="+topic)
		main := containers[0]
		require.NoError(t, os.WriteFile(filepath.Join(root, "settings.yaml"), []byte(outsidePod.Replace(settings)), 0o600))
		command := []string{"-i"}
		for _, variable := range main.Env {
			command = append(command, variable.Name+"="+variable.Value)
		}
		command = append(command, binary)
		for _, argument := range main.Args {
			command = append(command, outsidePod.Replace(argument))
		}
		return tool(t, "env", command...)
	}

	job("verify")
	assert.Contains(t, job("job"), "staying up for a last scrape")
	conformance.Check(t, sampleCase, consume(t, topic))
	configs, err := w.admin.DescribeTopicConfigs(t.Context(), topic)
	require.NoError(t, err)
	values := map[string]string{}
	for _, config := range configs[0].Configs {
		values[config.Key] = config.MaybeValue()
	}
	assert.Equal(t, "2592000000", values["retention.ms"], "Helm makes a float of a large number")
	before := job("status")
	job("reset")
	assert.NotEqual(t, before, job("status"))
	assert.NotContains(t, job("job"), `"records":0`)
}

func TestTheRenderedSidecarFetches(t *testing.T) {
	server, root := testserver.StartMySQL(t, testserver.MariaDB), t.TempDir()
	server.Run(archiver + "; FLUSH BINARY LOGS")
	settings, containers := render(t, "-f", chart+"/ci/fetch-values.yaml", "--set", "config.fetch.server="+server.Socket+"")
	outsidePod := strings.NewReplacer("/binlogs", root+"/binlogs", "/config/", root+"/", "/secrets/mysql-archiver/", root+"/")
	binlogtest.Files{"settings.yaml": []byte(outsidePod.Replace(settings)), "password": []byte(archiverPassword)}.WriteTo(t, root)
	sidecar := start(t, append(strings.Fields(outsidePod.Replace(strings.Join(containers[1].Args, " "))), "--listen=")...)
	require.Eventually(t, func() bool {
		_, err := os.Stat(root + "/binlogs/mysql-bin.000001.zst")
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	sidecar.terminate(t)
}

func TestTheRenderedDeploymentServes(t *testing.T) {
	values, root, address := []string{"-f", chart + "/ci/serve-values.yaml"}, t.TempDir(), freeAddress(t)
	settings, containers := render(t, values...)
	outsidePod := strings.NewReplacer("/binlogs", binlogtest.Folder(sampleCase), "/spill", root, "/config/", root+"/", "/secrets/serve/", root+"/", ":3306", address)
	binlogtest.Files{"settings.yaml": []byte(outsidePod.Replace(settings)), "password": []byte(archiverPassword)}.WriteTo(t, root)
	pod := start(t, append(strings.Fields(outsidePod.Replace(strings.Join(containers[0].Args, " "))), "--listen=")...)
	succeed(t, "fetch", "--server", address, "--user", "cdc", "--password-file", root+"/password", "--tls", "required", "--listen=", "--dir", root+"/copy")
	lines, err := testserver.Command(t, binary, "dump", "--schema", binlogtest.Schema(sampleCase), root+"/copy").Output()
	require.NoError(t, err)
	conformance.Check(t, sampleCase, lines)
	pod.terminate(t)

	unguarded := tool(t, "helm", append([]string{"template", chart, "--set", "networkPolicy.enabled=false,networkPolicy.clients=null"}, values...)...)
	assert.Contains(t, unguarded, "kind: Service\n")
	assert.Regexp(t, `policyTypes: \[Ingress\](?s).*port: 3306}\]\s+from:\s+- podSelector: {}`, unguarded)
}

func TestTheRenderedJobReadsABucket(t *testing.T) {
	b, files := testserver.StartS3(t), binlogtest.Files{"schema.sql": binlogtest.Read(t, binlogtest.Schema(sampleCase))}
	for _, path := range testrun.FilesOf(t, binlogtest.Folder(sampleCase)) {
		files[filepath.Base(path)] = binlogtest.Read(t, path)
	}
	values := []string{"-f", chart + "/ci/bucket-values.yaml", "--set-literal", "binlogs.url=" + testrun.Upload(t, b, "binlogs", files)}
	settings, _ := render(t, values...)
	lines, err := testserver.Command(t, binary, "dump", "--config", save(t, []byte(settings))).Output()
	require.NoError(t, err)
	conformance.Check(t, sampleCase, lines)
	all := tool(t, "helm", append([]string{"template", chart}, values...)...)
	assert.NotContains(t, all, "mountPath: /binlogs")
	assert.Contains(t, all, "eks.amazonaws.com/role-arn")
	assert.Contains(t, all, "{port: "+strings.TrimPrefix(b.Address, "127.0.0.1:")+"}")
}
