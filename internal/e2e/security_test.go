//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const (
	openPort, mutualPort, loginPort = "127.0.0.1:19191", "127.0.0.1:19192", "127.0.0.1:19193"

	password   = "right-s3cret"
	sampleCase = "tracked-evolution-57"
)

// A securedKafka enforces ACLs on two ports. The test itself uses a third, which is open.
type securedKafka struct {
	folder string
	admin  *kadm.Client
}

func startSecuredKafka(t *testing.T) securedKafka {
	t.Helper()
	k := securedKafka{folder: t.TempDir()}
	shell(t, k.folder, `new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $1.key -out $1.crt -subj /CN=$1 "${@:2}"; }
		new ca; new stranger; new replay -CA ca.crt -CAkey ca.key; new broker -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1
		cat broker.key broker.crt >broker.pem`)
	const listeners = "PLAINTEXT://" + openPort + ",SSL://" + mutualPort + ",SASL_SSL://" + loginPort
	const login = "listener.name.sasl_ssl.%s.sasl.jaas.config=org.apache.kafka.common.security.%sLoginModule required %s;"
	t.Cleanup(func() { stopKafka(t, k.folder) })
	tool(t, "env", "KAFKA_PORT=19190", "../../.ci/kafka", "start", k.folder, "1",
		"listeners="+listeners+",CONTROLLER://127.0.0.1:19201", "advertised.listeners="+listeners,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+k.file("broker.pem"), "ssl.truststore.type=PEM", "ssl.truststore.location="+k.file("ca.crt"),
		"ssl.client.auth=required", "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER", "listener.name.sasl_ssl.scram-sha-512.connections.max.reauth.ms=2500",
		fmt.Sprintf(login, "plain", "plain.Plain", `user_replay="`+password+`"`),
		fmt.Sprintf(login, "scram-sha-256", "scram.Scram", ""), fmt.Sprintf(login, "scram-sha-512", "scram.Scram", ""),
		fmt.Sprintf(login, "oauthbearer", "oauthbearer.OAuthBearer", `unsecuredLoginStringClaim_sub="broker"`))
	k.admin = testserver.Admin(t, []string{openPort})
	k.setPassword(t, kadm.ScramSha256, password)
	k.setPassword(t, kadm.ScramSha512, password)
	return k
}

func (k securedKafka) file(name string) string { return filepath.Join(k.folder, name) }

func (k securedKafka) setPassword(t *testing.T, mechanism kadm.ScramMechanism, password string) {
	t.Helper()
	altered, err := k.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "replay", Mechanism: mechanism, Iterations: 4096, Password: password}})
	require.NoError(t, err)
	require.NoError(t, altered.Error())
}

// leastACLs are those of docs/security.md.
func leastACLs(topic string) []*kadm.ACLBuilder {
	return []*kadm.ACLBuilder{
		kadm.NewACLs().TransactionalIDs(topic).Operations(kadm.OpWrite),
		kadm.NewACLs().Topics(topic).Operations(kadm.OpWrite),
		kadm.NewACLs().Topics(topic + "-checkpoints").Operations(kadm.OpRead),
		kadm.NewACLs().Topics(topic + "-checkpoints").Operations(kadm.OpWrite),
	}
}

// prepare creates a pipeline's topics, and grants the ACLs.
func (k securedKafka) prepare(t *testing.T, topic string, acls []*kadm.ACLBuilder) {
	t.Helper()
	_, err := k.admin.CreateTopic(t.Context(), 1, 1, nil, topic)
	require.NoError(t, err)
	_, err = k.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, topic+"-checkpoints")
	require.NoError(t, err)
	for _, acl := range acls {
		_, err := k.admin.CreateACLs(t.Context(), acl.Allow("User:replay").AllowHosts().ResourcePatternType(kadm.ACLPatternLiteral))
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			found, err := k.admin.DescribeACLs(t.Context(), acl)
			return err == nil && len(found[0].Described) > 0
		}, time.Minute, 10*time.Millisecond)
	}
}

// securedArguments takes settings without their "kafka." prefix.
func securedArguments(command, port, topic string, settings ...string) []string {
	arguments := []string{command, "--brokers", port, "--topic", topic, "--set", "log.level=debug"}
	for _, setting := range append(settings, "checkpoint_topic="+topic+"-checkpoints") {
		arguments = append(arguments, "--set", "kafka."+setting)
	}
	if command == "run" || command == "verify" || command == "audit" {
		arguments = append(arguments, caseArguments(sampleCase)...)
	}
	return arguments
}

// unsignedToken is what Kafka's own validator for tests takes.
func unsignedToken(life time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":"replay","iat":%d,"exp":%d}`, time.Now().Add(-2*time.Hour).Unix(), time.Now().Add(life).Unix())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

func startTokenServer(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != password {
			http.Error(w, "wrong-s3cret is wrong", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":3600}`, unsignedToken(time.Hour))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSecuredKafka(t *testing.T) {
	k := startSecuredKafka(t)
	k.testLogins(t)
	k.testACLs(t)
	t.Run("sessions that end under a run", k.testSessions)
	t.Run("a password that changes under a run", k.testRenewal)
}

func (k securedKafka) trust() string { return "tls.ca_file=" + k.file("ca.crt") }

func (k securedKafka) certificate(name string) []string {
	return []string{k.trust(), "tls.cert_file=" + k.file(name+".crt"), "tls.key_file=" + k.file(name+".key")}
}

func (k securedKafka) testLogins(t *testing.T) {
	trust := k.trust()
	login := func(mechanism, password string) []string {
		return []string{trust, "sasl.mechanism=" + mechanism, "sasl.username=replay", "sasl.password=" + password}
	}
	token := func(life time.Duration) []string {
		return []string{trust, "sasl.mechanism=oauthbearer", "sasl.oauth.token_file=" + save(t, []byte(unsignedToken(life)+"\n"))}
	}
	client := func(secret string) []string {
		return []string{trust, "sasl.mechanism=oauthbearer", "sasl.oauth.token_url=" + startTokenServer(t), "sasl.oauth.client_id=replay", "sasl.oauth.client_secret=" + secret}
	}

	for _, c := range []struct {
		name, port string
		settings   []string
		refusal    string
	}{
		{"mutual TLS", mutualPort, k.certificate("replay"), ""},
		{"PLAIN", loginPort, login("plain", password), ""},
		{"SCRAM-SHA-256", loginPort, login("scram-sha-256", password), ""},
		{"SCRAM-SHA-512", loginPort, login("scram-sha-512", password), ""},
		{"a token file", loginPort, token(time.Hour), ""},
		{"client credentials", loginPort, client(password), ""},
		{"a wrong PLAIN password", loginPort, login("plain", "wrong-s3cret"), "refused the login"},
		{"a wrong SCRAM password", loginPort, login("scram-sha-512", "wrong-s3cret"), "refused the login"},
		{"an expired token", loginPort, token(-time.Hour), "refused the OAuth token"},
		{"a wrong client secret", loginPort, client("wrong-s3cret"), "answered 401"},
		{"an untrusted broker", loginPort, []string{"tls.ca_file=" + k.file("stranger.crt")}, "certificate is not trusted"},
		{"an untrusted client", mutualPort, k.certificate("stranger"), "refused this client's certificate"},
		{"no client certificate", mutualPort, []string{trust}, "wants a client certificate"},
		{"no login", loginPort, []string{trust}, "doesn't log in"},
		{"no TLS", loginPort, nil, "expects TLS"},
		{"TLS to an open port", openPort, []string{trust}, "does not speak TLS"},
		{"a login to an open port", openPort, login("plain", password)[1:], "takes no SASL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			topic := newTopic()
			k.prepare(t, topic, leastACLs(topic))
			p := start(t, securedArguments("run", c.port, topic, c.settings...)...)
			status := p.statusWithin(20 * time.Second)
			assert.NotContains(t, p.stderr.String()+succeed(t, securedArguments("config", c.port, topic, c.settings...)...).stdout.String(), "s3cret")
			if c.refusal != "" {
				assert.Equal(t, 2, status)
				assert.Contains(t, p.stderr.String(), c.refusal)
				return
			}
			require.Zero(t, status, p.stderr.String())
			assert.Contains(t, succeed(t, securedArguments("run", c.port, topic, c.settings...)...).stderr.String(), `"records":0`)
			conformance.Check(t, sampleCase, testserver.Lines(testserver.Committed(t, []string{openPort}, topic)))
		})
	}
}

func (k securedKafka) testACLs(t *testing.T) {
	for i, mention := range []string{"Write on the transactional id", "Write on the data topic", "on the checkpoint topic", "on the checkpoint topic"} {
		t.Run("without an ACL", func(t *testing.T) {
			topic := newTopic()
			k.prepare(t, topic, slices.Delete(leastACLs(topic), i, i+1))
			for _, command := range []string{"verify", "run"} {
				p := start(t, securedArguments(command, mutualPort, topic, k.certificate("replay")...)...)
				assert.Equal(t, 2, p.statusWithin(20*time.Second), command)
				assert.Contains(t, p.stderr.String(), mention, command)
			}
			assert.Empty(t, testserver.Committed(t, []string{openPort}, topic))
		})
	}

	t.Run("verify needs no more than run, and writes nothing", func(t *testing.T) {
		topic := newTopic()
		k.prepare(t, topic, leastACLs(topic))
		assert.Contains(t, succeed(t, securedArguments("verify", mutualPort, topic, k.certificate("replay")...)...).stdout.String(), "; exists")
		assert.Empty(t, testserver.Committed(t, []string{openPort}, topic))
	})

	t.Run("reset needs nothing of the data topic", func(t *testing.T) {
		topic := newTopic()
		k.prepare(t, topic, slices.Delete(leastACLs(topic), 1, 2))
		succeed(t, securedArguments("run", openPort, topic)...)
		succeed(t, append(securedArguments("reset", mutualPort, topic, k.certificate("replay")...), "--yes")...)
	})

	t.Run("audit only reads the data topic, and fails if it may not", func(t *testing.T) {
		for operation, status := range map[kadm.ACLOperation]int{kadm.OpRead: 0, kadm.OpDescribe: 2, kadm.OpCreate: 2} {
			topic := newTopic()
			k.prepare(t, topic, []*kadm.ACLBuilder{kadm.NewACLs().Topics(topic).Operations(operation)})
			succeed(t, securedArguments("run", openPort, topic)...)
			p := start(t, securedArguments("audit", mutualPort, topic, k.certificate("replay")...)...)
			assert.Equal(t, status, p.statusWithin(20*time.Second), "%s: %s%s", operation, &p.stdout, &p.stderr)
		}
	})

	t.Run("status only reads the checkpoint", func(t *testing.T) {
		topic := newTopic()
		k.prepare(t, topic, leastACLs(topic)[2:3])
		succeed(t, securedArguments("run", openPort, topic)...)
		assert.Contains(t, succeed(t, securedArguments("status", mutualPort, topic, k.certificate("replay")...)...).stdout.String(), "mysql-bin.")
	})
}

// The broker closes a connection that is used past its session's end.
func (k securedKafka) testSessions(t *testing.T) {
	topic, listen := newTopic(), freeAddress(t)
	k.prepare(t, topic, leastACLs(topic))
	arguments := securedArguments("run", loginPort, topic, k.trust(), "sasl.mechanism=scram-sha-512", "sasl.username=replay", "sasl.password="+password)
	p := start(t, append(arguments, "--set", "rate_limit.records=3", "--follow", "--listen", listen)...)
	watch{t, k.admin, topic}.untilPast(0)
	afterStart := retriesAt(t, listen)
	require.Eventually(t, func() bool { return len(testserver.Committed(t, []string{openPort}, topic)) >= 13 }, time.Minute, 500*time.Millisecond)
	assert.Equal(t, afterStart, retriesAt(t, listen))
	p.terminate(t)
	assert.NotContains(t, p.stderr.String(), "in doubt")
}

func retriesAt(t *testing.T, address string) string {
	return regexp.MustCompile(`(?m)^binlog2kafka_kafka_retries_total .*`).FindString(string(fetch(t, "http://"+address+"/metrics")))
}

func (k securedKafka) testRenewal(t *testing.T) {
	w, file := watch{t, k.admin, newTopic()}, save(t, []byte(password+"\n"))
	k.prepare(t, w.topic, leastACLs(w.topic))
	arguments := securedArguments("run", loginPort, w.topic, k.trust(), "sasl.mechanism=scram-sha-256", "sasl.username=replay", "sasl.password_file="+file)
	p := start(t, append(arguments, "--set", "rate_limit.records=3")...)
	w.untilPast(0)
	k.setPassword(t, kadm.ScramSha256, "new-s3cret")
	require.NoError(t, os.WriteFile(file, []byte("new-s3cret"), 0o600))
	stopKafka(t, k.folder)
	tool(t, "env", "KAFKA_PORT=19190", "../../.ci/kafka", "start", k.folder)
	require.Zero(t, p.statusWithin(2*time.Minute), p.stderr.String())
	assert.Contains(t, p.stderr.String(), "Kafka answers again", "it ended before it had to log in again")
	conformance.Check(t, sampleCase, testserver.Lines(testserver.Committed(t, []string{openPort}, w.topic)))
}
