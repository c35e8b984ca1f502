package replica

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

// A link is a connection that go-sql-driver logs in on, and that then carries the log.
//
// The driver keeps its TLS connection to itself, so the link does TLS beneath
// it. That takes one packet more than the driver knows of, and until the login
// ends the link renumbers the rest. The client libraries that give out their
// connection bring a SQL parser's packages with them.
type link struct {
	net.Conn
	ctx       context.Context //nolint:containedctx // net.Conn has no other way to take one
	security  *tls.Config     // until it is set up
	renumbers bool
	unread    []byte
	failure   error // which the driver doesn't pass on
}

// A packet starts with its length, in three bytes, and its number.
const (
	packetHeaderSize = 4
	longestPacket    = 1<<24 - 1
	capabilityTLS    = 0x08 // in the flags' second byte
	markError        = 0xff
	markEnd          = 0xfe
)

const loginTimeout = 30 * time.Second

// dial logs in, and runs a statement.
func (o *Options) dial(ctx context.Context, statement string) (_ net.Conn, hangUp func(), err error) {
	network := "tcp"
	if filepath.IsAbs(o.Server) {
		network = "unix"
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, network, o.Server)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	l := &link{Conn: raw, ctx: ctx}
	session, err := o.logIn(ctx, l, network)
	if err == nil {
		if _, err = session.ExecContext(ctx, statement, nil); err != nil {
			_ = session.Close() // the statement's error says more
		}
	}
	if err != nil {
		_ = raw.Close()
		return nil, nil, o.explainLogin(errors.Join(l.failure, err))
	}
	return l.Conn, func() { _ = raw.Close(); _ = session.Close() }, nil
}

type session interface {
	driver.ExecerContext
	io.Closer
}

func (o *Options) logIn(ctx context.Context, l *link, network string) (session, error) {
	password, err := credentials.Secret{Value: string(o.Password), File: o.PasswordFile, Setting: "fetch.password_file"}.Read()
	if err != nil {
		return nil, &config.Error{Err: err}
	}
	if l.unread, err = readLoginPacket(l.Conn); err != nil {
		return nil, err
	}
	if network == "tcp" && l.unread[packetHeaderSize] != markError {
		if l.security, err = o.security(offersTLS(l.unread)); err != nil {
			return nil, err
		}
	}
	settings := mysql.NewConfig()
	settings.User, settings.Passwd, settings.Net, settings.Addr, settings.Logger = o.User, password, network, o.Server, new(mysql.NopLogger)
	if l.security != nil {
		settings.Net = "unix" // its word for a channel that a password may go through
	}
	settings.DialFunc = func(context.Context, string, string) (net.Conn, error) { return l, nil }
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	loggedIn, _ := conn.(session)
	return loggedIn, err
}

// readLoginPacket returns a packet with its header.
func readLoginPacket(from io.Reader) ([]byte, error) {
	const longest = 1 << 16
	packet := make([]byte, packetHeaderSize)
	if _, err := io.ReadFull(from, packet); err != nil {
		return nil, err
	}
	size := packetSize(packet)
	if size == 0 || size > longest {
		return nil, config.Errorf("what answers at fetch.server does not speak MySQL's protocol. Check the port")
	}
	packet = append(packet, make([]byte, size)...)
	_, err := io.ReadFull(from, packet[packetHeaderSize:])
	return packet, err
}

func packetSize(header []byte) int { return int(binary.LittleEndian.Uint32(header) & longestPacket) }

// offersTLS reads a greeting.
//
//	| protocol 1 | version, 0 | session 4 | challenge 8 | 0 | capabilities 2 | ... |
func offersTLS(greeting []byte) bool {
	const secondFlagsAt = 4 + 8 + 1 + 1
	_, rest, _ := bytes.Cut(greeting[packetHeaderSize:], []byte{0})
	return len(rest) > secondFlagsAt && rest[secondFlagsAt]&capabilityTLS != 0
}

// security returns nil for a connection without TLS.
func (o *Options) security(offered bool) (*tls.Config, error) {
	t := &o.TLS
	switch {
	case t.Mode == "off", t.Mode == "preferred" && !offered:
		return nil, nil
	case !offered:
		return nil, config.Errorf("the server does not offer TLS. Turn it on there; or on a network that you trust, pass --tls off")
	}
	host, _, _ := net.SplitHostPort(o.Server) // it is valid
	security, err := credentials.TLS{CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile, ServerName: t.ServerName}.Config(host, "fetch.tls")
	if err != nil {
		return nil, &config.Error{Err: err}
	}
	if security.InsecureSkipVerify = t.Mode != "verify"; t.Mode == "verify-ca" {
		security.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, security.RootCAs) }
	}
	return security, nil
}

// verifyChain looks at no name, since the certificates that MySQL makes for itself have none.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func (l *link) Read(p []byte) (n int, err error) {
	if len(l.unread) == 0 && l.renumbers {
		if l.unread, l.failure = readLoginPacket(l.Conn); l.failure != nil {
			return 0, l.failure
		}
		l.unread[packetHeaderSize-1]--
	}
	if len(l.unread) == 0 {
		return l.Conn.Read(p)
	}
	n = copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// Write takes one whole packet at a time, as the driver writes them.
func (l *link) Write(packet []byte) (int, error) {
	packet = slices.Clone(packet)
	if l.security != nil {
		if l.failure = l.secure(packet); l.failure != nil {
			return 0, l.failure
		}
	}
	if l.renumbers = l.renumbers && packet[packetHeaderSize-1] > 0; l.renumbers {
		packet[packetHeaderSize-1]++
	}
	return l.Conn.Write(packet)
}

// secure asks for TLS with the start of the login's first packet, which has no name or secret.
func (l *link) secure(login []byte) error {
	const requestSize = 32
	login[packetHeaderSize+1] |= capabilityTLS
	if _, err := l.Conn.Write(append([]byte{requestSize, 0, 0, 1}, login[packetHeaderSize:][:requestSize]...)); err != nil {
		return err
	}
	secured := tls.Client(l.Conn, l.security)
	if err := secured.HandshakeContext(l.ctx); err != nil {
		return fmt.Errorf("%w: %w", errHandshake, err)
	}
	l.Conn, l.security, l.renumbers = secured, nil, true
	return nil
}
