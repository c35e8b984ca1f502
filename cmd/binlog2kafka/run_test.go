package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

func TestAnEndedRunStaysUpForALastScrapeAndKeepsItsStatus(t *testing.T) {
	whole := binlogtest.New(binlogtest.Format{}).Transaction(1, 1, "text").Bytes
	damaged := append(whole[:len(whole)-1:len(whole)-1], ^whole[len(whole)-1])
	for status, c := range map[int]struct {
		log    []byte
		metric string
	}{0: {whole, `transactions_total{outcome="published"} 1`}, 3: {damaged, `errors_total{kind="input"} 1`}} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		require.NoError(t, listener.Close())
		address := listener.Addr().String()
		get := func(t *assert.CollectT, route string) string {
			response, err := http.Get("http://" + address + route) //nolint:noctx // on loopback, under the test's own timeout
			require.NoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			return string(body)
		}
		arguments := []string{"run", "--brokers", startBroker(t), "--topic", "t", "--listen", address, "--set", "metrics.linger=1h", binlogtest.Files{"bin.000001": c.log}.Write(t)}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan ran)
		go func() { ended <- runWith(ctx, "", arguments...) }()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Contains(t, get(t, "/metrics"), c.metric)
			assert.Regexp(t, `"phase":"(done|stopped)"`, get(t, "/status"))
		}, 20*time.Second, 5*time.Millisecond)
		stop()
		assert.Equal(t, status, (<-ended).status)
	}
}

func TestASecretIsNeverPrinted(t *testing.T) {
	const login = "kafka: {sasl: {mechanism: plain, username: replay, "
	for _, settings := range []string{
		login + "password: s3cret}}", login + "pasword: s3cret}}", login + "password: [s3cret]}}", login + "password: s3cret",
		login + "password: *s3cret}}", login + "password:s3cret}}", login + "password: {s3cret}}}",
		"kafka: {sasl: {mechanism: oauthbearer, oauth: {token_url: 'https://replay:s3cret@login', client_id: a, client_secret: s3cret}}}",
	} {
		r := runWith(t.Context(), "", "config", "--config", binlogtest.Files{"s.yaml": []byte(settings)}.Write(t)+"/s.yaml")
		assert.NotEmpty(t, r.stdout+r.stderr)
		assert.NotContains(t, r.stdout+r.stderr, "s3cret", settings)
	}
	for _, mistyped := range []string{"kafka.sasl.password:s3cret", "kafka.sasl.password s3cret", "kafka.sasl.password"} {
		r := runWith(t.Context(), "", "config", "--set", mistyped)
		assert.Contains(t, r.stderr, "KEY=VALUE")
		assert.NotContains(t, r.stderr, "s3cret")
	}
}

func TestCompletion(t *testing.T) {
	assert.Contains(t, succeed(t, "completion", "bash").stdout, "__start_binlog2kafka")
	assert.Contains(t, succeed(t, "__complete", "run", "--compression", "").stdout, "zstd\n")
	assert.Contains(t, succeed(t, "__complete", "run", "--set", "kafka.").stdout, "kafka.tls.ca_file=\n")
}
