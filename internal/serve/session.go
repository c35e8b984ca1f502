package serve

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/internal/serve/query"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// A session is one connection.
type session struct {
	query.Session
	server *Server
	raw    net.Conn
	conn   *wire.Conn
	end    func()
}

func newSession(s *Server, raw net.Conn, id uint32, end func()) *session {
	return &session{Session: query.Session{Source: s.origin, ID: id, User: s.Config.Serve.User}, server: s, raw: raw, conn: wire.NewConn(raw), end: end}
}

func (c *session) address() slog.Attr { return slog.String("client", c.raw.RemoteAddr().String()) }

func (c *session) run(ctx context.Context) {
	err := c.logIn(ctx)
	for isLast := false; err == nil && !isLast; {
		var command []byte
		if command, err = c.conn.ReadCommand(c.timeout("wait_timeout"), c.timeout("net_read_timeout")); err == nil {
			err = c.conn.SetPatience(c.timeout("net_write_timeout"))
		}
		if err == nil {
			isLast, err = c.answer(ctx, command[0], command[1:])
		}
	}
	if refusal, isRefusal := errors.AsType[*mysql.MyError](err); isRefusal {
		c.refuse(refusal)
	} else if errors.Is(err, wire.ErrHandshake) {
		c.server.Gauges.Refused(metrics.RefusedProtocol)
		c.server.complain("a connection is refused", c.address(), slog.String("cause", err.Error()))
	}
}

var errTooMany = mysql.NewError(mysql.ER_CON_COUNT_ERROR, "Too many connections to binlog2kafka serve: raise serve.max_connections")

func (c *session) refuse(why *mysql.MyError) {
	reasons := map[*mysql.MyError]string{wire.ErrDenied: metrics.RefusedLogin, wire.ErrNeedsTLS: metrics.RefusedLogin, errTooMany: metrics.RefusedConnections}
	c.server.Gauges.Refused(cmp.Or(reasons[why], metrics.RefusedProtocol))
	c.server.complain("a connection is refused", c.address(), slog.String("cause", why.Message))
	if c.conn.SetPatience(time.Second) == nil {
		_ = c.conn.WriteError(why) // it may have gone
	}
}

// timeout returns one of the server's, which a session may set for itself.
func (c *session) timeout(name string) time.Duration {
	seconds, err := strconv.ParseUint(c.Setting(name).String, 10, 31)
	if err != nil || seconds == 0 {
		return timeouts[name]
	}
	return time.Duration(seconds) * time.Second
}

func (c *session) logIn(ctx context.Context) error {
	own := &c.server.Config.Serve
	facts := c.server.origin.last()
	password, err := c.server.password()
	if err != nil {
		c.server.complain("no client can log in", slog.String("cause", err.Error()))
		return err
	}
	login := wire.Login{
		Version: facts.Variables["version"], Session: c.ID, User: own.User, Password: password, Method: facts.Variables["default_authentication_plugin"],
		TLS: c.server.security, RequiresTLS: requiresTLS(own.TLS.Mode, c.raw.RemoteAddr()),
	}
	if facts.MariaDB && strings.HasPrefix(login.Version, "10.") { // as it greets, for replicas that read one digit
		login.Version = "5.5.5-" + login.Version
	}
	if err := c.raw.SetDeadline(time.Now().Add(own.LoginTimeout)); err != nil {
		return err
	} else if err := c.conn.LogIn(ctx, &login); err != nil {
		return err
	} else if !c.server.promote(c) {
		return errTooMany
	}
	c.Database, c.TLSVersion = c.conn.Database, c.conn.TLSVersion
	return c.conn.WriteOK(false)
}

// answer fails only for what ends the connection.
func (c *session) answer(ctx context.Context, command byte, data []byte) (isLast bool, _ error) {
	switch command {
	case mysql.COM_QUIT:
		return true, nil
	case mysql.COM_QUERY:
		return false, c.query(ctx, string(data))
	case mysql.COM_BINLOG_DUMP, mysql.COM_BINLOG_DUMP_GTID:
		request, err := wire.ParseRequest(data, command == mysql.COM_BINLOG_DUMP_GTID)
		if err == nil {
			err = c.dump(ctx, &request)
		}
		return true, err
	case mysql.COM_INIT_DB:
		c.Database = string(data)
	case mysql.COM_PING, mysql.COM_REGISTER_SLAVE:
	default:
		c.server.Gauges.Refused(metrics.RefusedQuery)
		c.server.complain("a command is refused", c.address(), slog.Int("command", int(command)))
		return false, c.conn.WriteError(mysql.NewDefaultError(mysql.ER_UNKNOWN_COM_ERROR))
	}
	return false, c.conn.WriteOK(false)
}

func (c *session) query(ctx context.Context, script string) (unsent error) {
	err := c.Run(ctx, script, c.conn.TakesScripts(), func(r *query.Result, hasMore bool) error {
		if r.Columns == nil {
			unsent = c.conn.WriteOK(hasMore)
		} else {
			unsent = c.conn.WriteRows(r.Columns, r.Rows, hasMore)
		}
		return cmp.Or(unsent, c.conn.SetPatience(c.timeout("net_write_timeout")))
	})
	if err == nil || unsent != nil {
		return unsent
	}
	refusal, isRefusal := errors.AsType[*mysql.MyError](err)
	if !isRefusal {
		refusal = mysql.NewError(mysql.ER_UNKNOWN_ERROR, "binlog2kafka serve: "+err.Error())
	}
	// Clients try these on any server, to find out what it has.
	if isProbe := refusal.Code == mysql.ER_UNKNOWN_SYSTEM_VARIABLE || refusal.Code == mysql.ER_NO_SUCH_THREAD || script == "select $$"; !isProbe {
		c.server.Gauges.Refused(metrics.RefusedQuery)
		c.server.complain("a query is refused", c.address(), slog.String("query", query.Redact(script)), slog.String("cause", refusal.Message))
	}
	return c.conn.WriteError(refusal)
}
