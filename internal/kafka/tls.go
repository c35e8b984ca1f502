package kafka

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

// dial connects in the clear if there are no settings for TLS.
func dial(ctx context.Context, t config.TLS, address string) (net.Conn, error) {
	if t == (config.TLS{}) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	files := credentials.TLS{CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile, ServerName: t.ServerName}
	host, _, _ := net.SplitHostPort(address) // dialling reports a bad address
	secure, err := files.Config(host, "kafka.tls")
	if err != nil {
		return nil, denied("%v", err)
	}
	return (&tls.Dialer{Config: secure}).DialContext(ctx, "tcp", address)
}
