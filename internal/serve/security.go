package serve

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// newSecurity reads a certificate that is given for each connection, since it is renewed under a running pod.
func newSecurity(settings *config.ServeTLS) (*tls.Config, error) {
	certificate := sync.OnceValues(selfSigned)
	if settings.CertFile != "" {
		certificate = func() (tls.Certificate, error) { return tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile) }
	}
	if _, err := certificate(); err != nil {
		return nil, config.Errorf("serve.tls.cert_file and serve.tls.key_file: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		now, err := certificate()
		return &now, err
	}}, nil
}

// selfSigned uses RSA, as MySQL does, since older clients know nothing else.
func selfSigned() (tls.Certificate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return tls.Certificate{}, err
	}
	own := &x509.Certificate{Subject: pkix.Name{CommonName: "binlog2kafka serve"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, own, own, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

func requiresTLS(mode string, client net.Addr) bool {
	address, _ := netip.ParseAddrPort(client.String()) // any other is not on loopback
	return mode == "required" || mode == "remote" && !address.Addr().IsLoopback()
}
