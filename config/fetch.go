package config

import (
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
)

// Fetch says which server's binlogs to copy, and where to.
type Fetch struct {
	// Server is the server's `HOST:PORT`, or the whole path of its socket, which needs no TLS.
	Server string `koanf:"server"`
	// User is an account with REPLICATION SLAVE.
	User string `koanf:"user"`
	// Password is that account's password.
	Password Secret `koanf:"password"`
	// PasswordFile is a file with the password, which is read for each connection.
	PasswordFile string   `koanf:"password_file"`
	TLS          FetchTLS `koanf:"tls"`

	// Dir is the folder or the bucket's URL that holds the copy. A missing folder is created.
	Dir string `koanf:"dir"`
	// From is the file to start with, if the copy has not reached it.
	From string `koanf:"from"`
	// Follow keeps the copy going at the log's end, to wait for more.
	Follow bool `koanf:"follow"`
	// Compress turns each file but the last into `.zst`.
	Compress bool `koanf:"compress"`
	// UploadInterval is how often the open file goes to a bucket.
	UploadInterval time.Duration `koanf:"upload_interval"`

	// ServerID is the id as a replica, which no other replica of the server may have. Zero is a random one above 2^30.
	ServerID int `koanf:"server_id"`
	// Heartbeat is how often an idle server sends a sign of life. A link that is silent for three of these is dead.
	Heartbeat time.Duration `koanf:"heartbeat"`
	// Listen is the address of the metrics, or empty for none.
	Listen string `koanf:"listen"`
}

// FetchTLS secures the connection to the server.
type FetchTLS struct {
	// Mode is whether the link is encrypted, and what is checked.
	Mode string `koanf:"mode" oneof:"verify verify-ca required preferred off"`
	// CAFile is the server's CA, in PEM. The default is the system's roots.
	CAFile string `koanf:"ca_file"`
	// CertFile is the client's certificate, for an account with REQUIRE X509.
	CertFile string `koanf:"cert_file"`
	// KeyFile is that certificate's key.
	KeyFile string `koanf:"key_file"`
	// ServerName is the name in the server's certificate. The default is the server's host.
	ServerName string `koanf:"server_name"`
}

func (f *Fetch) validate(p *problems) {
	p.require(f.Server == "" || filepath.IsAbs(f.Server) || isAddress(f.Server) && !strings.HasPrefix(f.Server, ":"),
		"fetch.server is %q: want HOST:PORT, such as mysql:3306, or a socket's whole path", hideUser(f.Server))
	p.require(f.Password == "" || f.PasswordFile == "", "fetch.password and fetch.password_file are both given: want one")
	p.require(f.Password != hidden, "fetch.password is %s, as `binlog2kafka config` prints it: give the real one", hidden)
	p.require(f.From == "" || archive.IsBinlogName(f.From),
		"fetch.from is %q: want a file as SHOW BINARY LOGS names it, such as mysql-bin.000042", f.From)
	p.require(f.ServerID >= 0 && int64(f.ServerID) <= math.MaxUint32,
		"fetch.server_id is %d: want from 1 to 4294967295, or 0 for a random one", f.ServerID)
	p.require(f.Heartbeat >= 10*time.Millisecond && f.Heartbeat <= time.Hour, "fetch.heartbeat is %s: want from 10ms to 1h", f.Heartbeat)
	p.require(f.UploadInterval >= 0, "fetch.upload_interval is negative")
	p.require(f.Listen == "" || isAddress(f.Listen), "fetch.listen is %q: want an address such as :9465, or nothing", f.Listen)
	p.require((f.TLS.CertFile == "") == (f.TLS.KeyFile == ""), "fetch.tls.cert_file and fetch.tls.key_file go together")
	p.require(f.TLS.Mode != "verify-ca" || f.TLS.CAFile != "",
		"fetch.tls.mode is verify-ca, which needs fetch.tls.ca_file: anyone can get a certificate from a public CA")
	p.require(f.TLS.CAFile == "" || strings.HasPrefix(f.TLS.Mode, "verify"),
		"fetch.tls.ca_file is given, and the mode %s checks no certificate: use verify or verify-ca", f.TLS.Mode)
}
