package connector

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

// How a converter logs in to its registry.

func basic(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

func (*Connector) confluentLogin(s properties.Section, o *registry.Options) {
	o.Header = http.Header{}
	for _, name := range s.Under("request.header.").Names() {
		o.Header.Set(name, s.Text("request.header."+name, ""))
	}
	// Each of these may also have schema.registry. in front.
	for _, s := range []properties.Section{s, s.Under("schema.registry.")} {
		s.Choice("basic.auth.credentials.source", "URL", "USER_INFO")
		if info := s.Text("basic.auth.user.info", ""); info != "" {
			o.Header.Set("Authorization", basic(info))
		}
		bearer := s.Under("bearer.auth.")
		if bearer.Choice("credentials.source", "STATIC_TOKEN", "OAUTHBEARER") == "OAUTHBEARER" {
			o.Tokens = &clientcredentials.Config{
				TokenURL: bearer.Required("issuer.endpoint.url"), ClientID: bearer.Required("client.id"),
				ClientSecret: bearer.Required("client.secret"), Scopes: strings.Fields(bearer.Text("scope", "")),
			}
		}
		for name, header := range map[string]string{"logical.cluster": "Target-Sr-Cluster", "identity.pool.id": "Confluent-Identity-Pool-Id"} {
			if bearer.Has(name) {
				o.Header.Set(header, bearer.Text(name, ""))
			}
		}
		if token := bearer.Text("token", ""); token != "" {
			o.Header.Set("Authorization", "Bearer "+token)
		}
	}
}

func (*Connector) apicurioLogin(s properties.Section, o *registry.Options) {
	if user := s.Text("username", ""); user != "" {
		o.Header = http.Header{"Authorization": {basic(user + ":" + s.Text("password", ""))}}
	}
	endpoint := s.Text("service.token.endpoint", "")
	if s.Has("service.url") {
		endpoint = s.Text("service.url", "") + "/realms/" + s.Required("realm") + "/protocol/openid-connect/token"
	}
	if endpoint != "" {
		o.Tokens = &clientcredentials.Config{
			TokenURL: endpoint, ClientID: s.Required("client.id"), ClientSecret: s.Required("client.secret"),
			Scopes: strings.Fields(s.Text("client.scope", "")),
		}
	}
}

func ownTLS(files config.HTTPS) (*tls.Config, error) {
	secure, err := credentials.TLS{CAFile: files.CAFile, CertFile: files.CertFile, KeyFile: files.KeyFile}.Config("", "connector.tls")
	if err != nil {
		return nil, &config.Error{Err: err}
	}
	return secure, nil
}

// registryTLS takes connector.tls if that is given, and else the converter's stores if those are in PEM.
func (c *Connector) registryTLS(s properties.Section) *tls.Config {
	secure, err := ownTLS(c.settings.Connector.TLS)
	if err != nil || c.settings.Connector.TLS != (config.HTTPS{}) {
		s.Check("truststore.location", err)
		s.Ignore("connector.tls takes its place", "*")
		return secure
	}
	if roots := pemOf(s, "truststore", "certificates"); roots != nil {
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(roots) {
			s.Check("truststore.location", errNotPEM)
		}
	}
	if both := pemOf(s, "keystore", "certificate.chain", "key"); both != nil {
		pair, err := tls.X509KeyPair(both, both)
		if err != nil {
			s.Check("keystore.location", errNotPEM)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	s.Ignore("binlog2kafka has its own way with TLS", "*")
	return secure
}

var errNotPEM = errors.New("binlog2kafka finds no such store in PEM here: convert it with keytool or openssl, and give it in connector.tls")

// pemOf returns nil for a store that is not given.
func pemOf(s properties.Section, store string, inline ...string) (text []byte) {
	if path := s.Text(store+".location", ""); path != "" {
		text, _ = os.ReadFile(path) // it then has no PEM
		return append(text, '\n')
	}
	for _, name := range inline {
		if s.Has(store + "." + name) {
			text = append(text, pemLines.Replace(s.Text(store+"."+name, ""))+"\n"...)
		}
	}
	return text
}

// pemLines puts back the line breaks that a file of properties loses.
var pemLines = strings.NewReplacer("-----BEGIN", "\n-----BEGIN", "-----END", "\n-----END", "-----", "-----\n")
