package serve_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

var archive = binlogtest.Folder("named-gtids-84")

func (s *served) refusals(reason string) string {
	response := httptest.NewRecorder()
	s.gauges.Handler().ServeHTTP(response, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/metrics", nil))
	_, rest, _ := strings.Cut(response.Body.String(), `binlog2kafka_serve_refusals_total{reason="`+reason+`"} `)
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

func TestLoggingIn(t *testing.T) {
	for name, method := range map[string]string{"named-gtids-84": "caching_sha2_password", "tracked-types-57": "mysql_native_password"} {
		s := start(t, binlogtest.Folder(name))
		for _, security := range []string{"false", "skip-verify"} {
			c, err := s.tryLogIn(func(c *mysql.Config) { c.TLSConfig = security })
			require.NoError(t, err)
			got, err := c.ask("SELECT @@default_authentication_plugin")
			require.NoError(t, err)
			assert.Equal(t, method, got)
			for _, wrong := range [][2]string{{user, "wrong"}, {user, ""}, {"root", password}, {password, user}} {
				_, err = s.tryLogIn(func(c *mysql.Config) { c.TLSConfig, c.User, c.Passwd = security, wrong[0], wrong[1] })
				requireRefusal(t, protocol.ER_ACCESS_DENIED_ERROR, err)
			}
		}
		assert.Equal(t, "8", s.refusals("login"))
	}
}

func TestThePasswordsFileIsReadForEachLogin(t *testing.T) {
	file := testrun.FileWith(t, "\ufeff"+password+"\r\n")
	s := start(t, archive, "serve.password", "", "serve.password_file", file)
	s.logIn()
	require.NoError(t, os.WriteFile(file, []byte("another"), 0o600))
	_, err := s.tryLogIn(func(*mysql.Config) {})
	requireRefusal(t, protocol.ER_ACCESS_DENIED_ERROR, err)
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err = s.tryLogIn(func(c *mysql.Config) { c.Passwd = "" })
	require.Error(t, err)
}

// A distant is a listener whose clients seem to be on other machines.
type (
	distant     struct{ net.Listener }
	distantConn struct{ net.Conn }
)

func (d distant) Accept() (net.Conn, error) {
	c, err := d.Listener.Accept()
	return distantConn{c}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestWhoNeedsTLS(t *testing.T) {
	const insecureTransport = 3159
	afar := func(l net.Listener) net.Listener { return distant{l} }
	for _, s := range []*served{startBehind(t, afar, archive), start(t, archive, "serve.tls.mode", "required")} {
		_, err := s.tryLogIn(func(*mysql.Config) {})
		requireRefusal(t, insecureTransport, err, "--tls optional")
		_, err = s.tryLogIn(func(c *mysql.Config) { c.TLSConfig = "skip-verify" })
		require.NoError(t, err)
	}
	startBehind(t, afar, archive, "serve.tls.mode", "optional").logIn()
}

// greeted connects, and takes the server's first packet.
func (s *served) greeted() *client {
	c := s.dial()
	_, err := c.receive()
	require.NoError(s.t, err)
	return c
}

func (c *client) requireEnd(number uint16) {
	c.t.Helper()
	_, err := c.receive()
	requireRefusal(c.t, number, err)
	_, err = c.receive()
	require.Error(c.t, err)
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded)
}

func (c *client) raw(bytes string) *client {
	_, err := io.WriteString(c, bytes)
	require.NoError(c.t, err)
	return c
}

func TestBadClientsAreRefusedAndDisturbNoOther(t *testing.T) {
	s := start(t, archive, "serve.login_timeout", "1s")
	good := s.logIn()
	silent, half, stalled := s.greeted(), s.greeted().raw("\x40\x00\x00\x01half"), s.logIn("net_read_timeout = 1").raw("\x40\x00\x00\x00\x03SEL")
	s.greeted().raw("\xff\xff\xff\x01").requireEnd(protocol.ER_NET_PACKET_TOO_LARGE)
	s.greeted().send(1, []byte("short")).requireEnd(protocol.ER_MALFORMED_PACKET)
	s.greeted().raw("GET / HTTP/1.1\r\n\r\n").requireEnd(protocol.ER_MALFORMED_PACKET)
	s.logIn().raw("\x01\x00\x04\x00").requireEnd(protocol.ER_NET_PACKET_TOO_LARGE)
	s.logIn().send(0).requireEnd(protocol.ER_MALFORMED_PACKET)
	s.logIn().send(0, []byte{protocol.COM_BINLOG_DUMP_GTID, 0, 0, 7, 0, 0, 0, 255, 255, 255, 127}).requireEnd(protocol.ER_MALFORMED_PACKET)
	for _, c := range []*client{silent, half, stalled} {
		c.requireEnd(protocol.ER_MALFORMED_PACKET)
	}
	assert.Equal(t, "9", s.refusals("protocol"))
	_, err := good.send(0, []byte{protocol.COM_STMT_PREPARE}).receive()
	requireRefusal(t, protocol.ER_UNKNOWN_COM_ERROR, err)
	good.from("", 4, ending).requireRest(bodies(testrun.LogsOf(t, archive)))
}

func TestTooManyConnections(t *testing.T) {
	s := start(t, archive, "serve.max_connections", "2", "serve.login_timeout", "1h")
	oldest := s.greeted()
	for range 100 {
		s.greeted()
	}
	_, err := io.ReadAll(oldest)
	require.NoError(t, err, "it has made room")
	one, other := s.logIn(), s.logIn()
	_, err = s.tryLogIn(func(*mysql.Config) {})
	requireRefusal(t, protocol.ER_CON_COUNT_ERROR, err, "serve.max_connections")

	id, err := other.ask("SELECT CONNECTION_ID()")
	require.NoError(t, err)
	_, err = one.session.ExecContext(t.Context(), "KILL "+id)
	require.NoError(t, err)
	_, err = other.receive()
	require.ErrorIs(t, err, io.EOF)
}

func TestAClientThatTakesNothingIsDropped(t *testing.T) {
	log := testrun.NewLog()
	for range 40 {
		log.Transaction(0, 1, strings.Repeat("x", 1<<19))
	}
	s := start(t, binlogtest.Files{first: log.Bytes}.Write(t))
	s.logIn("net_write_timeout = 1").from(first, 4, waiting)
	s.logIn().from(first, 4, ending).requireRest(body(log.Bytes))
	s.awaitLog("i/o timeout")
}

func TestRefusedQueriesAreLoggedWithNoLiterals(t *testing.T) {
	s := start(t, archive)
	c := s.logIn()
	for _, query := range []string{
		"SELECT * FROM d.t WHERE card = 4111111111111111 AND name = 'secret'", "INSERT INTO t VALUES (\"secret\")", "SET PASSWORD = 'secret'",
		"CREATE USER u IDENTIFIED BY secret", "SELECT 0x736563726574 FROM t /* secret */",
	} {
		_, err := c.ask(query)
		requireRefusal(t, protocol.ER_NOT_SUPPORTED_YET, err)
	}
	assert.Contains(t, s.log.String(), "SELECT * FROM d.t WHERE card = ? AND name = ?")
	assert.NotRegexp(t, "secret|41111111|73656372", s.log.String())
	assert.Equal(t, "5", s.refusals("query"))
}

// The expected values are the options of the servers that wrote the cases.
func TestVariablesAreThoseOfTheArchivesServer(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"named-images-minimal-84":           {"binlog_row_image": "MINIMAL", "binlog_row_metadata": "FULL", "binlog_format": "ROW"},
		"named-transactions-84-no-checksum": {"binlog_checksum": "NONE", "binlog_row_image": "FULL"},
		"named-types-84-compressed":         {"binlog_transaction_compression": "1"},
		"named-json-updates-84":             {"binlog_row_value_options": "PARTIAL_JSON"},
		"named-gtids-84":                    {"gtid_mode": "ON", "gtid_purged": ""},
		"named-transactions-80":             {"gtid_mode": "OFF", "server_id": "1"},
		"tracked-types-57":                  {"binlog_row_metadata": "MINIMAL", "binlog_checksum": "CRC32"},
	} {
		c := start(t, binlogtest.Folder(name)).logIn()
		for variable, value := range want {
			got, err := c.ask("SELECT @@" + variable)
			require.NoError(t, err)
			assert.Equal(t, value, got, "%s of %s", variable, name)
		}
	}
}

func TestRefusedSettings(t *testing.T) {
	for mention, more := range map[string][]string{
		"--password-file":      {"serve.password", ""},
		"--user":               {"serve.user", ""},
		"openssl rand":         {"serve.password", "", "serve.password_file", testrun.FileWith(t, "\n")},
		"can't filter":         {"filter.include", "d.t"},
		"or mask":              {"filter.columns.mask", "d.t.text"},
		"says where it starts": {"source.start.position", first + ":4"},
		"never skips":          {"source.allow_gaps", "true"},
		"serve.tls.cert_file":  {"serve.tls.cert_file", "none.pem", "serve.tls.key_file", "none.key"},
	} {
		_, err := newServer(t, new(served), archive, more...)
		testrun.RequireKind(t, exporter.Settings, err, mention)
	}
	_, err := newServer(t, new(served), testrun.Recorded("failover-84", "relay"))
	testrun.RequireKind(t, exporter.Settings, err, "relay log")
}

// FuzzCommands has a client that has logged in send anything, and another get all of the log after that.
func FuzzCommands(f *testing.F) {
	f.Add([]byte("\x03SHOW CREATE TABLE d.t"))
	f.Add([]byte("\x03SELECT binlog_gtid_pos('mysql-bin.000001', 4)"))
	f.Add([]byte("\x12\x04\x00\x00\x00\x01\x00\x07\x00\x00\x00" + first))
	f.Add([]byte("\x1e\x01\x00\x07\x00\x00\x00" + strings.Repeat("\x00", 12) + "\x08" + strings.Repeat("\x00", 11)))
	log := testrun.NewLog().Query("CREATE TABLE t (id INT KEY, text LONGTEXT)").Transaction(0, 2, "a").Bytes
	shared := start(f, binlogtest.Files{first: log}.Write(f), "serve.max_connections", "1000")
	f.Fuzz(func(t *testing.T, command []byte) {
		s := &served{t: t, address: shared.address}
		_, err := s.logIn().send(0, command[:min(len(command), 1<<16)]).receive()
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		s.logIn().from(first, 4, ending).requireRest(body(log))
	})
}
