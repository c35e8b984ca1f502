package kafka

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

// A Secret is read for each connection.
type Secret credentials.Secret

func (s Secret) read() (string, error) {
	text, err := credentials.Secret(s).Read()
	if err != nil {
		return "", denied("%v", err)
	}
	return text, nil
}

// SASL says how to log in. With no mechanism the client doesn't.
type SASL struct {
	Mechanism string // PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER
	Username  string
	Password  Secret

	Token        Secret
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scopes       []string
	Extensions   map[string]string
}

// A login is a [sasl.Mechanism] that reads its secrets anew each time.
type login struct {
	SASL
	mutex sync.Mutex
	token *oauth2.Token // from TokenURL
}

func (l *login) Name() string { return l.Mechanism }

func (l *login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	if l.Mechanism == "OAUTHBEARER" {
		return l.startBearer(ctx)
	}
	password, err := l.Password.read()
	if err != nil {
		return nil, nil, err
	}
	if l.Mechanism == "PLAIN" {
		return plain.Mechanism{Username: l.Username, Password: password}.Start(ctx)
	}
	algorithm := scram.SHA512
	if l.Mechanism == scram.SHA256.Name() {
		algorithm = scram.SHA256
	}
	mechanism, err := scram.Mechanism(algorithm, l.Username, password)
	if err != nil { // its text has the password
		return nil, nil, denied("the user name or the password has a character that SCRAM forbids")
	}
	return mechanism.Start(ctx)
}

// startBearer follows RFC 7628.
func (l *login) startBearer(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := l.Token.read()
	if l.TokenURL != "" {
		token, err = l.fetchToken(ctx)
	}
	fields := []string{"n,,", "auth=Bearer " + strings.TrimSpace(token)}
	for _, name := range slices.Sorted(maps.Keys(l.Extensions)) {
		fields = append(fields, name+"="+l.Extensions[name])
	}
	return l, []byte(strings.Join(fields, "\x01") + "\x01\x01"), err
}

// Next takes the broker's answer to a token, which is empty if all is well.
func (l *login) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) == 0 {
		return true, nil, nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.token = nil
	return false, nil, denied("the broker refused the OAuth token. Check that it has not expired, and its issuer, audience and scopes")
}

func (l *login) fetchToken(ctx context.Context) (string, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.token.Valid() && !l.token.Expiry.IsZero() {
		return l.token.AccessToken, nil
	}
	secret, err := l.ClientSecret.read()
	if err != nil {
		return "", err
	}
	l.token, err = (&clientcredentials.Config{ClientID: l.ClientID, ClientSecret: secret, TokenURL: l.TokenURL, Scopes: l.Scopes}).Token(ctx)
	// The server's own words are left out, since they can repeat what it was sent.
	switch answer, answered := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		return l.token.AccessToken, nil
	case !answered:
		return "", err
	case answer.Response.StatusCode >= http.StatusInternalServerError || answer.Response.StatusCode == http.StatusTooManyRequests:
		return "", errors.Join(errLagging, errors.New("the token server answered "+answer.Response.Status))
	default:
		return "", denied("the token server answered %s. Check kafka.sasl.oauth.token_url, client_id, the client secret and the scopes", answer.Response.Status)
	}
}
