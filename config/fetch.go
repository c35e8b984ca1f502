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
	Server       string   `koanf:"server"` // HOST:PORT, or the path of a socket
	User         string   `koanf:"user"`
	Password     Secret   `koanf:"password"`
	PasswordFile string   `koanf:"password_file"`
	TLS          FetchTLS `koanf:"tls"`

	Dir      string `koanf:"dir"`
	From     string `koanf:"from"` // a file's name; empty for the end of what Dir holds, or else the oldest
	Follow   bool   `koanf:"follow"`
	Compress bool   `koanf:"compress"`
	// UploadInterval is how often the open file goes to a bucket.
	UploadInterval time.Duration `koanf:"upload_interval"`

	ServerID  int           `koanf:"server_id"` // zero for a random one
	Heartbeat time.Duration `koanf:"heartbeat"`
	Listen    string        `koanf:"listen"` // empty for nowhere
}

// FetchTLS secures the connection to the server.
type FetchTLS struct {
	Mode       string `koanf:"mode" oneof:"verify verify-ca required preferred off"`
	CAFile     string `koanf:"ca_file"` // empty for the system's roots
	CertFile   string `koanf:"cert_file"`
	KeyFile    string `koanf:"key_file"`
	ServerName string `koanf:"server_name"` // empty for the server's host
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
