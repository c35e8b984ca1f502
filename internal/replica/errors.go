package replica

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The faults that no other try gets past.
var (
	ErrPurged = &parser.Fault{
		Problem: "the server does not have this file, so it has probably purged it",
		Remedy:  "Put it and those after it into the folder from a backup. Or leave a gap: pass --from with the first file of SHOW BINARY LOGS",
	}
	ErrOtherFile = &parser.Fault{
		Problem: "the server's file of this name is a different file, so nothing is added to the copy",
		Remedy:  "After a failover, a restore, a reset of the logs or a crash that lost their end, fetch into a new --dir; run takes both as old=DIR new=DIR",
	}
	errDamaged = &parser.Fault{
		Problem: "the server's log can't be copied past here",
		Remedy:  "Run again, in case the network damaged it. If the server's file is damaged, pass --from with the next one, which leaves a gap",
	}
	errCompressedTooSoon = &parser.Fault{Problem: "the server has more of this file, and its copy is compressed", Remedy: "Decompress it, and run again"}

	errHandshake = errors.New("the TLS handshake failed")
)

// The server's error codes.
const (
	codeDenied         = 1045
	codeHostDenied     = 1130
	codeNeedsPrivilege = 1227
	codeCannotSendLog  = 1236
	codeSocketLogin    = 1698
	codeExpired        = 1820
	codeExpiredAtLogin = 1862
	codeLocked         = 3118
	codeNeedsTLS       = 3159
	codeLockedMariaDB  = 4151
)

func isFinal(err error) bool {
	_, isSetting := errors.AsType[*config.Error](err)
	_, isFault := errors.AsType[*parser.Fault](err)
	_, isOfSetup := errors.AsType[*storage.SetupError](err)
	return isSetting || isFault || isOfSetup || isOfDisk(err) && errors.Is(err, fs.ErrPermission)
}

func isOfDisk(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}

func explainOutage(err error) error {
	if errors.Is(err, errUpload) {
		return err
	}
	if isOfDisk(err) {
		return fmt.Errorf("%w. If the disk is full, make room: the copy goes on from its last whole event", err)
	}
	return fmt.Errorf("%w. Check fetch.server, and that the server is up", err)
}

func (o *Options) explainLogin(err error) error {
	if setting, ok := errors.AsType[*config.Error](err); ok {
		return setting
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return config.Errorf("the server's certificate is not trusted: %w. Set fetch.tls.ca_file to its CA, and fetch.tls.server_name to a name that it has. "+
			"One that MySQL made for itself has no name: use its ca.pem with --tls verify-ca", untrusted.Err)
	}
	refusal, isRefusal := errors.AsType[*mysql.MySQLError](err)
	switch alert, _ := errors.AsType[*net.OpError](err); {
	case alert != nil && alert.Op == "remote error", errors.Is(err, errHandshake) && strings.Contains(err.Error(), "tls:"):
		return config.Errorf("TLS could not be agreed on: %s. The server must have TLS 1.2 or later, and accept fetch.tls.cert_file if that is given", firstLine(err))
	case errors.Is(err, mysql.ErrUnknownPlugin), errors.Is(err, mysql.ErrCleartextPassword), errors.Is(err, mysql.ErrOldPassword):
		return config.Errorf("the account %q logs in by a method that fetch doesn't have. Use one with caching_sha2_password or mysql_native_password", o.User)
	case !isRefusal:
		return errors.New(firstLine(err))
	}
	switch refusal.Number {
	case codeDenied, codeSocketLogin:
		return config.Errorf("the server refused the login: %q. Check --user and the password, and whether the account requires TLS or a certificate", refusal.Message)
	case codeNeedsTLS:
		return config.Errorf("the server requires TLS. Leave out --tls off")
	case codeHostDenied, codeExpired, codeExpiredAtLogin, codeLocked, codeLockedMariaDB:
		return config.Errorf("the server refused the login: %q. Correct the account there", refusal.Message)
	}
	return refusal
}

// firstLine takes the cause from errors that were joined.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// explain goes by the server's words, since it has one code for all that keeps it from sending.
func (c *copier) explain(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	says := func(words string) bool { return strings.Contains(strings.ToLower(refusal.Message), words) }
	switch {
	case refusal.Number == codeNeedsPrivilege, refusal.Number == codeDenied:
		return config.Errorf("the account %q may not read the server's log. Run GRANT REPLICATION SLAVE ON *.* TO it there", c.User)
	case says("server_id"), says("server id"):
		return config.Errorf("another replica has the server id %d. Choose another fetch.server_id", c.ServerID)
	case refusal.Number != codeCannotSendLog:
		return refusal
	case says("binary log is not open"):
		return config.Errorf("the server keeps no binlog. Start it with log_bin")
	case says("could not find first log file"), says("could not open log file"):
		return c.fault(ErrPurged)
	case c.offset < c.had.size:
		return c.fault(ErrOtherFile.With("the server says %q", refusal.Message))
	}
	return c.fault(errDamaged.With("it says %q", refusal.Message))
}
