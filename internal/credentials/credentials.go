// Package credentials reads secrets and certificates. Callers do so for each
// connection, since both are renewed under a running pod.
package credentials

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// A Secret is given as it is, or as a file.
type Secret struct {
	Value, File string
	Setting     string // the file's, for errors
}

// Read leaves out a file's byte order mark, and the line break that ends it.
func (s Secret) Read() (string, error) {
	if s.File == "" {
		return s.Value, nil
	}
	text, err := os.ReadFile(s.File)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Setting, err)
	}
	return strings.TrimRight(strings.TrimPrefix(string(text), "\ufeff"), "\r\n"), nil
}

// TLS names the files that secure a connection.
type TLS struct {
	CAFile, CertFile, KeyFile string
	ServerName                string
}

// Config returns the settings for a host. section is where they are given, for errors.
func (t TLS) Config(host, section string) (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(t.ServerName, host), MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		roots, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("%s.ca_file: %w", section, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("%s.ca_file: %s has no certificate in PEM; convert a JKS or PKCS #12 store with keytool or openssl",
				section, t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("%s.cert_file and %[1]s.key_file: %w", section, err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}
