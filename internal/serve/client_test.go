package serve_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/serve"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	first, second  = "mysql-bin.000001", "mysql-bin.000002"
	user, password = "cdc", "open-sesame"
)

// A served is an archive with a server on loopback.
type served struct {
	t       testing.TB
	address string
	log     testrun.LogBuffer
	gauges  *metrics.Serve
}

func newServer(t testing.TB, s *served, path string, keysAndValues ...string) (*serve.Server, error) {
	t.Helper()
	settings := testrun.Settings(t, path, append([]string{"serve.user", user, "serve.password", password}, keysAndValues...)...)
	s.t, s.gauges = t, metrics.NewServe("test")
	return serve.New(t.Context(), serve.Options{Options: setup.Options{Config: settings, Logger: slog.New(slog.NewTextHandler(&s.log, nil))}, Gauges: s.gauges})
}

func start(t testing.TB, path string, keysAndValues ...string) *served {
	t.Helper()
	return startBehind(t, func(l net.Listener) net.Listener { return l }, path, keysAndValues...)
}

func startBehind(t testing.TB, wrap func(net.Listener) net.Listener, path string, keysAndValues ...string) *served {
	t.Helper()
	s, ended := new(served), make(chan error)
	server, err := newServer(t, s, path, keysAndValues...)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.address = listener.Addr().String()
	go func(ctx context.Context) { ended <- server.Serve(ctx, wrap(listener)) }(t.Context())
	t.Cleanup(func() {
		assert.NoError(t, <-ended)
		assert.NotContains(t, s.log.String(), password)
	})
	return s
}

func (s *served) awaitLog(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return bytes.Contains([]byte(s.log.String()), []byte(text)) }, time.Minute, time.Millisecond, text)
}

// dial connects, and says nothing.
func (s *served) dial() *client {
	s.t.Helper()
	raw, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = raw.Close() })
	return &client{t: s.t, Conn: raw}
}

// A client is logged in by go-sql-driver, whose connection it can take over unless that has TLS.
type client struct {
	t testing.TB
	net.Conn
	session *sql.Conn
	number  byte // of the next packet
}

func (s *served) tryLogIn(change func(*mysql.Config)) (*client, error) {
	c, settings := s.dial(), mysql.NewConfig()
	settings.User, settings.Passwd, settings.Net, settings.Addr, settings.Logger = user, password, "tcp", s.address, new(mysql.NopLogger)
	settings.DialFunc = func(context.Context, string, string) (net.Conn, error) { return c.Conn, nil }
	change(settings)
	connector, err := mysql.NewConnector(settings)
	require.NoError(s.t, err)
	pool := sql.OpenDB(connector)
	s.t.Cleanup(func() { _ = pool.Close() })
	if c.session, err = pool.Conn(s.t.Context()); err == nil {
		s.t.Cleanup(func() { _ = c.session.Close() })
	}
	return c, err
}

// logIn sets what a replica does, and more.
func (s *served) logIn(assignments ...string) *client {
	s.t.Helper()
	c, err := s.tryLogIn(func(*mysql.Config) {})
	require.NoError(s.t, err)
	for _, assignment := range append([]string{"@master_binlog_checksum = @@global.binlog_checksum, @mariadb_slave_capability = 4"}, assignments...) {
		_, err := c.session.ExecContext(s.t.Context(), "SET "+assignment)
		require.NoError(s.t, err)
	}
	return c
}

func (c *client) ask(query string) (answer string, _ error) {
	return answer, c.session.QueryRowContext(c.t.Context(), query).Scan(&answer)
}

func (c *client) send(number byte, parts ...[]byte) *client {
	payload := slices.Concat(parts...)
	_, err := c.Write(slices.Concat(protocol.Uint32ToBytes(uint32(len(payload)))[:3], []byte{number}, payload))
	require.NoError(c.t, err)
	c.number = number + 1
	return c
}

// receive joins a payload's packets. An error packet is an error.
func (c *client) receive() (payload []byte, err error) {
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(time.Minute)))
	for size := protocol.MaxPayloadLen; size == protocol.MaxPayloadLen; c.number++ {
		var header [4]byte
		if _, err := io.ReadFull(c, header[:]); err != nil {
			return nil, err
		}
		size = int(binary.LittleEndian.Uint32(header[:])) & protocol.MaxPayloadLen
		payload = append(payload, make([]byte, size)...)
		if _, err := io.ReadFull(c, payload[len(payload)-size:]); err != nil {
			return nil, err
		} else if payload[0] == protocol.ERR_HEADER {
			return nil, &mysql.MySQLError{Number: binary.LittleEndian.Uint16(payload[1:]), Message: string(payload[9:])}
		}
		require.Equal(c.t, c.number, header[3])
	}
	return payload, nil
}

// These are a dump's flags.
const waiting, ending, annotated = 0, 1, 2

func (c *client) from(file string, offset int, flags uint16) *client {
	return c.send(0, []byte{protocol.COM_BINLOG_DUMP}, protocol.Uint32ToBytes(uint32(offset)), protocol.Uint16ToBytes(flags), protocol.Uint32ToBytes(7), []byte(file))
}

func (c *client) after(gtids string) *client {
	set, err := protocol.ParseMysqlGTIDSet(gtids)
	require.NoError(c.t, err)
	encoded := set.Encode()
	return c.send(0, []byte{protocol.COM_BINLOG_DUMP_GTID}, protocol.Uint16ToBytes(ending), protocol.Uint32ToBytes(7), make([]byte, 4), protocol.Uint64ToBytes(4),
		protocol.Uint32ToBytes(uint32(len(encoded))), encoded)
}

// An event is the bytes of one.
type event []byte

func (e event) kind() parser.EventType { return parser.EventType(e[4]) }
func (e event) end() int               { return int(binary.LittleEndian.Uint32(e[13:])) }

func (e event) isMadeUp() bool {
	return e.kind() == parser.EventHeartbeat || binary.LittleEndian.Uint16(e[17:])&parser.FlagArtificial != 0
}

// next returns nil at the dump's end.
func (c *client) next() (event, error) {
	payload, err := c.receive()
	if err != nil || payload[0] == protocol.EOF_HEADER {
		return nil, err
	}
	return payload[1:], nil
}

// rest returns the stored events up to the dump's end, less the format descriptions.
func (c *client) rest() (stored []byte, _ error) {
	for {
		e, err := c.next()
		if e == nil {
			return stored, err
		} else if !e.isMadeUp() && e.kind() != parser.EventFormatDescription {
			stored = append(stored, e...)
		}
	}
}

func (c *client) requireRest(want ...[]byte) {
	c.t.Helper()
	got, err := c.rest()
	require.NoError(c.t, err)
	require.True(c.t, bytes.Equal(slices.Concat(want...), got), "%d bytes have come, of %d", len(got), len(slices.Concat(want...)))
}

// requireFailure returns what has come before it.
func (c *client) requireFailure(mentions ...string) []byte {
	c.t.Helper()
	got, err := c.rest()
	requireRefusal(c.t, protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG, err, mentions...)
	return got
}

func requireRefusal(t testing.TB, number uint16, err error, mentions ...string) {
	t.Helper()
	require.ErrorIs(t, err, &mysql.MySQLError{Number: number})
	for _, text := range mentions {
		require.ErrorContains(t, err, text)
	}
}

// body returns a log's events after its format description.
func body(log []byte) []byte { return log[event(log[4:]).end():] }
