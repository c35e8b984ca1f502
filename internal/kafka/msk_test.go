package kafka

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// signatureOf follows AWS's description of Signature Version 4, as a broker would.
func signatureOf(request *url.URL) string {
	query := request.Query()
	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	_, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), request.Host, sha256.Sum256(nil))
	key := []byte("AWS4" + testserver.SecretKey)
	for _, text := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key)
}

func TestTheLoginToMSKIsARequestSignedForItsRegion(t *testing.T) {
	testserver.IsolateClouds(t)
	for _, c := range []struct{ broker, setting, want string }{
		{"b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098", "", "eu-west-1"},
		{"boot-abc.c1.kafka-serverless.us-east-2.amazonaws.com:9098", "", "us-east-2"},
		{"kafka.example:9098", "ap-south-1", "ap-south-1"},
	} {
		l := &login{settings: config.SASL{Mechanism: mskLogin, AWSRegion: c.setting}, brokersRegion: regionOf([]string{c.broker})}
		assert.Equal(t, "OAUTHBEARER", l.Name())
		_, message, err := l.Start(t.Context())
		require.NoError(t, err)
		token := regexp.MustCompile("^n,,\x01auth=Bearer (.+)\x01\x01$").FindSubmatch(message)
		require.NotNil(t, token)
		text, err := base64.RawURLEncoding.DecodeString(string(token[1]))
		require.NoError(t, err)
		request, err := url.Parse(string(text))
		require.NoError(t, err)
		assert.Equal(t, "kafka."+c.want+".amazonaws.com", request.Host)
		assert.Equal(t, "kafka-cluster:Connect", request.Query().Get("Action"))
		assert.Equal(t, signatureOf(request), request.Query().Get("X-Amz-Signature"))
		_, _, err = l.Next(t.Context(), []byte(`{"status":"invalid_token"}`))
		require.ErrorContains(t, err, "kafka-cluster:Connect")
	}
	_, _, err := (&login{settings: config.SASL{Mechanism: mskLogin}}).Start(t.Context())
	require.ErrorContains(t, err, "kafka.sasl.aws_region")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	_, _, err = (&login{settings: config.SASL{Mechanism: mskLogin, AWSRegion: "eu-west-1"}}).Start(t.Context())
	require.ErrorContains(t, err, "no credentials of AWS")
}
