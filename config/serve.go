package config

import (
	"time"
)

// Serve says who may read the archive as a replica, and where.
type Serve struct {
	// Address is the `HOST:PORT` to listen on.
	Address string `koanf:"address"`
	// User is the one account.
	User string `koanf:"user"`
	// Password is that account's password.
	Password Secret `koanf:"password"`
	// PasswordFile is a file with the password, which is read for each connection.
	PasswordFile string   `koanf:"password_file"`
	TLS          ServeTLS `koanf:"tls"`

	// Variables is the server's variables that the log doesn't show, such as `time_zone`.
	Variables map[string]string `koanf:"variables"`
	// TablesAt is the `FILE:OFFSET` as of which tables are described. The default is the archive's end.
	TablesAt string `koanf:"tables_at"`

	// MaxConnections is how many may be logged in at once.
	MaxConnections int `koanf:"max_connections"`
	// LoginTimeout is how long a client may take to log in.
	LoginTimeout time.Duration `koanf:"login_timeout"`
}

// ServeTLS secures the clients' connections.
type ServeTLS struct {
	// Mode is who must use TLS: clients that are not on loopback, all, or none.
	Mode string `koanf:"mode" oneof:"remote required optional"`
	// CertFile is the server's certificate, in PEM. The default is one that is made at the start.
	CertFile string `koanf:"cert_file"`
	// KeyFile is that certificate's key.
	KeyFile string `koanf:"key_file"`
}

func (s *Serve) validate(p *problems) {
	p.require(isAddress(s.Address), "serve.address is %q: want HOST:PORT, such as 127.0.0.1:3306", hideUser(s.Address))
	p.require(s.Password == "" || s.PasswordFile == "", "serve.password and serve.password_file are both given: want one")
	p.require(s.Password != hidden, "serve.password is %s, as `binlog2kafka config` prints it: give the real one", hidden)
	p.require((s.TLS.CertFile == "") == (s.TLS.KeyFile == ""), "serve.tls.cert_file and serve.tls.key_file go together")
	parses(p, "serve.tables_at", s.TablesAt, ParsePosition)
	p.require(s.MaxConnections >= 1, "serve.max_connections is %d: want at least 1", s.MaxConnections)
	p.require(s.LoginTimeout >= 10*time.Millisecond, "serve.login_timeout is %s: want at least 10ms", s.LoginTimeout)
}

// requireServable refuses what would have clients get less than a setting promises, or more.
func (c *Config) requireServable(p *problems) {
	f, s := &c.Filter, &c.Source
	p.require(c.Serve.User != "", "no account is given: pass --user, or set serve.user")
	p.require(c.Serve.Password != "" || c.Serve.PasswordFile != "", "no password is given: pass --password-file, or set BINLOG2KAFKA_SERVE_PASSWORD")
	p.require(len(f.Include)+len(f.Exclude)+len(f.Columns.Drop)+len(f.Columns.Mask)+len(f.Columns.Hash) == 0 && c.Connector.Config == "",
		"serve sends events as they are stored, so it can't filter or mask: take out the filter and the connector, and filter in the client")
	p.require(s.Start == Start{} && s.Stop == Stop{} && s.Snapshot == "", "a client of serve says where it starts, and gets all from there on: take out the start, the stop and the snapshot")
	p.require(!s.AllowGaps, "serve never skips, since its client could not know: take out source.allow_gaps")
}
