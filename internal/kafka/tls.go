package kafka

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

// TLS names the files that secure a connection. The zero value is no TLS.
type TLS struct {
	Enabled                   bool
	CAFile, CertFile, KeyFile string
	ServerName                string
}

func (t *TLS) isOn() bool { return *t != TLS{} }

func (t *TLS) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if !t.isOn() {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	host, _, _ := net.SplitHostPort(address) // dialling reports a bad address
	config, err := credentials.TLS{CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile, ServerName: t.ServerName}.Config(host, "kafka.tls")
	if err != nil {
		return nil, denied("%v", err)
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
}
