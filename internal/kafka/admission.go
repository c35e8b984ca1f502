package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// A denial says that the client isn't let in, and what to change. At the start
// it is final. Later it is retried for a while, since a secret may be half-way through its renewal.
type denial struct{ text string }

func (d *denial) Error() string { return d.text }

func denied(format string, args ...any) error { return &denial{fmt.Sprintf(format, args...)} }

// asDenial explains an error of TLS or SASL, or returns nil for another.
func (c *Client) asDenial(ctx context.Context, err error) error {
	if known, ok := errors.AsType[*denial](err); ok {
		return known
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return denied("the broker's certificate is not trusted: %v. "+
			"Set kafka.tls.ca_file to its CA, or kafka.tls.server_name to a name that it has", untrusted.Err)
	}
	switch alert, _ := errors.AsType[*net.OpError](err); {
	case alert != nil && alert.Op == "remote error" && c.options.TLS.CertFile == "":
		return denied("the broker ended the TLS handshake (%v). "+
			"If it wants a client certificate, set kafka.tls.cert_file and kafka.tls.key_file", alert.Err)
	case alert != nil && alert.Op == "remote error":
		return denied("the broker refused this client's certificate (%v). "+
			"Check that kafka.tls.cert_file is current, and from a CA that the broker trusts", alert.Err)
	case errors.Is(err, kafkago.SASLAuthenticationFailed) && c.options.SASL.Mechanism == mskLogin:
		return errMSKRefused
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		return denied("the broker refused the login with %s. Check the user name and the password, or the token", c.options.SASL.Mechanism)
	case errors.Is(err, kafkago.UnsupportedSASLMechanism):
		return denied("the broker does not offer %s. Set kafka.sasl.mechanism to one of its sasl.enabled.mechanisms",
			c.options.SASL.Mechanism)
	case errors.Is(err, kafkago.IllegalSASLState):
		return denied("this port of the broker takes no SASL. Use its SASL listener, or set kafka.sasl.mechanism to none")
	case strings.Contains(err.Error(), "expecting TLS"): // kafka-go has no value for it
		return denied("the broker expects TLS. Set kafka.tls.enabled")
	case !c.admitted.Load() && isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE):
		return c.whyHungUp(ctx)
	}
	return nil
}

// whyHungUp tells wrong settings from a broker that is away, since both end a connection without a word. It sends no secret.
func (c *Client) whyHungUp(ctx context.Context) error {
	for _, broker := range c.options.Brokers {
		switch greets, serves := probe(ctx, c.options.TLS, broker); {
		case greets && !serves && c.options.SASL.Mechanism == noLogin:
			// Twice, or a broker that is just stopping would look the same.
			if greets, serves = probe(ctx, c.options.TLS, broker); greets && !serves {
				return denied("%s answers, and hangs up on a client that doesn't log in. Set kafka.sasl.mechanism and its credentials",
					broker)
			}
		case !greets && c.options.TLS != config.TLS{}:
			if greets, _ = probe(ctx, config.TLS{}, broker); greets {
				return denied("%s does not speak TLS. Use the broker's TLS listener, or leave kafka.tls out", broker)
			}
		}
	}
	return nil
}

// probe reports whether a broker answers the one request that needs no login, and then one that does.
func probe(ctx context.Context, security config.TLS, broker string) (greets, serves bool) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := connect(ctx, &config.Kafka{TLS: security, ClientID: "binlog2kafka"}, nil, broker)
	if err != nil {
		return false, false
	}
	defer conn.close(net.ErrClosed)
	_, err = await[*metadata.Response](ctx, conn.send(ctx, &metadata.Request{TopicNames: []string{}}))
	return true, !isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET)
}
