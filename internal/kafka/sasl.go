package kafka

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

const noLogin = "NONE"

func readSecret(value config.Secret, file, setting string) (string, error) {
	text, err := credentials.Secret{Value: string(value), File: file, Setting: "kafka.sasl." + setting}.Read()
	if err != nil {
		return "", denied("%v", err)
	}
	return text, nil
}

// A login is a [sasl.Mechanism] that reads its secrets anew each time.
type login struct {
	settings      config.SASL
	brokersRegion string

	mutex sync.Mutex
	token *oauth2.Token // from TokenURL
	aws   *aws.Config
}

func (l *login) Name() string {
	if l.settings.Mechanism == mskLogin {
		return "OAUTHBEARER"
	}
	return l.settings.Mechanism
}

func (l *login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	if l.Name() == "OAUTHBEARER" {
		return l.startBearer(ctx)
	}
	password, err := readSecret(l.settings.Password, l.settings.PasswordFile, "password_file")
	if err != nil {
		return nil, nil, err
	}
	if l.settings.Mechanism == "PLAIN" {
		return plain.Mechanism{Username: l.settings.Username, Password: password}.Start(ctx)
	}
	algorithm := scram.SHA512
	if l.settings.Mechanism == scram.SHA256.Name() {
		algorithm = scram.SHA256
	}
	mechanism, err := scram.Mechanism(algorithm, l.settings.Username, password)
	if err != nil { // its text has the password
		return nil, nil, denied("the user name or the password has a character that SCRAM forbids")
	}
	return mechanism.Start(ctx)
}

// startBearer follows RFC 7628.
func (l *login) startBearer(ctx context.Context) (sasl.StateMachine, []byte, error) {
	o := &l.settings.OAuth
	token, err := readSecret("", o.TokenFile, "oauth.token_file")
	if o.TokenURL != "" {
		token, err = l.fetchToken(ctx)
	} else if l.settings.Mechanism == mskLogin {
		token, err = l.signToken(ctx)
	}
	fields := []string{"n,,", "auth=Bearer " + strings.TrimSpace(token)}
	for _, name := range slices.Sorted(maps.Keys(o.Extensions)) {
		fields = append(fields, name+"="+o.Extensions[name])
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
	l.token, l.aws = nil, nil
	if l.settings.Mechanism == mskLogin {
		return false, nil, errMSKRefused
	}
	return false, nil, denied("the broker refused the OAuth token. Check that it has not expired, and its issuer, audience and scopes")
}

func (l *login) fetchToken(ctx context.Context) (string, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.token.Valid() && !l.token.Expiry.IsZero() {
		return l.token.AccessToken, nil
	}
	o := &l.settings.OAuth
	secret, err := readSecret(o.ClientSecret, o.ClientSecretFile, "oauth.client_secret_file")
	if err != nil {
		return "", err
	}
	l.token, err = (&clientcredentials.Config{ClientID: o.ClientID, ClientSecret: secret, TokenURL: o.TokenURL,
		Scopes: o.Scopes}).Token(ctx)
	// The server's own words are left out, since they can repeat what it was sent.
	switch answer, answered := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		return l.token.AccessToken, nil
	case !answered:
		return "", err
	case answer.Response.StatusCode >= http.StatusInternalServerError || answer.Response.StatusCode == http.StatusTooManyRequests:
		return "", errors.Join(errLagging, errors.New("the token server answered "+answer.Response.Status))
	default:
		return "", denied("the token server answered %s. Check kafka.sasl.oauth.token_url, client_id, the client secret and the scopes",
			answer.Response.Status)
	}
}
