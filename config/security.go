package config

import (
	"net/url"
	"strings"
)

// A Secret prints as a placeholder, wherever it goes.
type Secret string

const hidden = "<hidden>"

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return hidden
}

// GoString hides it from %#v too.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides it from JSON and from logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// TLS secures the connections to Kafka. Any of its settings turns it on.
type TLS struct {
	// Enabled turns TLS on, as any other TLS setting does.
	Enabled bool `koanf:"enabled"`
	// CAFile is the brokers' CA, in PEM. The default is the system's roots.
	CAFile string `koanf:"ca_file"`
	// CertFile is the client's certificate for mutual TLS, in PEM.
	CertFile string `koanf:"cert_file"`
	// KeyFile is that certificate's key, with no passphrase.
	KeyFile string `koanf:"key_file"`
	// ServerName is the name in the brokers' certificates. The default is each broker's host.
	ServerName string `koanf:"server_name"`
}

// SASL logs in to Kafka.
type SASL struct {
	// Mechanism is the way to log in.
	Mechanism string `koanf:"mechanism" oneof:"none plain scram-sha-256 scram-sha-512 oauthbearer aws-msk-iam"`
	// Username is the user for PLAIN and SCRAM.
	Username string `koanf:"username"`
	// Password is that user's password.
	Password Secret `koanf:"password"`
	// PasswordFile is a file with the password, which is read for each connection.
	PasswordFile string `koanf:"password_file"`
	OAuth        OAuth  `koanf:"oauth"`
	// AWSRegion is the region of an MSK cluster. The default comes from the brokers' names or AWS's own settings.
	AWSRegion string `koanf:"aws_region"`
}

// OAuth gets a token from a file, or from a server with client credentials.
type OAuth struct {
	// TokenFile is a file with a token that something else renews.
	TokenFile string `koanf:"token_file"`
	// TokenURL is the server that gives tokens for client credentials.
	TokenURL string `koanf:"token_url"`
	// ClientID is the client's id there.
	ClientID string `koanf:"client_id"`
	// ClientSecret is the client's secret.
	ClientSecret Secret `koanf:"client_secret"`
	// ClientSecretFile is a file with that secret.
	ClientSecretFile string `koanf:"client_secret_file"`
	// Scopes is the list of scopes to ask for.
	Scopes []string `koanf:"scopes"`
	// Extensions is the SASL extensions to send, such as `logicalCluster`.
	Extensions map[string]string `koanf:"extensions"`
}

func (s *SASL) validate(p *problems) {
	o := &s.OAuth
	p.require(s.Password != hidden && o.ClientSecret != hidden, "a secret is %s, as `binlog2kafka config` prints it: give the real one",
		hidden)
	hasPassword, hasOAuth := s.Password != "" || s.PasswordFile != "", o.TokenFile != "" || o.TokenURL != ""
	switch s.Mechanism {
	case "none":
		p.require(s.Username == "" && !hasPassword && !hasOAuth, "credentials are given, and kafka.sasl.mechanism is not")
	case "aws-msk-iam":
		p.require(s.Username == "" && !hasPassword && !hasOAuth, "aws-msk-iam takes AWS's usual credentials, and none under kafka.sasl")
	case "oauthbearer":
		p.require((o.TokenFile == "") != (o.TokenURL == ""),
			"oauthbearer needs one of kafka.sasl.oauth.token_file and kafka.sasl.oauth.token_url")
		if o.TokenURL != "" {
			address, err := url.Parse(o.TokenURL)
			p.require(err == nil && strings.HasPrefix(address.Scheme, "http") &&
				address.User == nil, "kafka.sasl.oauth.token_url: want an https:// address with no password in it")
			p.require(o.ClientID != "" && (o.ClientSecret == "") != (o.ClientSecretFile == ""),
				"kafka.sasl.oauth.token_url needs client_id, and one of client_secret and client_secret_file")
		}
	default:
		p.require(s.Username != "" && (s.Password == "") != (s.PasswordFile == ""),
			"kafka.sasl.mechanism needs kafka.sasl.username, and one of kafka.sasl.password and kafka.sasl.password_file")
	}
}
