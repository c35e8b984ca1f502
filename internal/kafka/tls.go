package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
)

// TLS names the files that secure a connection. The zero value is no TLS.
type TLS struct {
	Enabled                   bool
	CAFile, CertFile, KeyFile string
	ServerName                string
}

func (t *TLS) isOn() bool { return *t != TLS{} }

// config reads the files for each connection, since certificates are renewed under a running pod.
func (t *TLS) config(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(t.ServerName, host), MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		roots, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, denied("kafka.tls.ca_file: %v", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, denied("kafka.tls.ca_file: %s has no certificate in PEM; convert a JKS or PKCS #12 store with keytool or openssl", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, denied("kafka.tls.cert_file and kafka.tls.key_file: %v", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

func (t *TLS) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if !t.isOn() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	host, _, _ := net.SplitHostPort(address) // dialling reports a bad address
	config, err := t.config(host)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
}
