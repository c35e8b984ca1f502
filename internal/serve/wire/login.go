package wire

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// mostLogin has room for the attributes that clients send.
	mostLogin = 16 << 10
	utf8mb4   = 45

	offered = mysql.CLIENT_LONG_PASSWORD | mysql.CLIENT_LONG_FLAG | mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SSL |
		mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_MULTI_STATEMENTS | mysql.CLIENT_MULTI_RESULTS
)

// The refusals of a login. None says which of a name and a password was wrong.
var (
	ErrDenied   = mysql.NewError(mysql.ER_ACCESS_DENIED_ERROR, "Access denied: the user or the password is not the one that binlog2kafka serve was given")
	ErrNeedsTLS = mysql.NewError(3159, "binlog2kafka serve requires TLS of this client: turn it on there, or pass --tls optional")
)

// A Login is what a client is told, and must know.
type Login struct {
	Version        string
	Session        uint32
	User, Password string
	// Method is the one that is suggested. A client may begin with the other.
	Method      string
	TLS         *tls.Config
	RequiresTLS bool
}

// scrambles has the methods of logging in. With the password itself at hand, neither needs more than one answer.
var scrambles = map[string]func(challenge, password []byte) []byte{
	mysql.AUTH_NATIVE_PASSWORD: mysql.CalcNativePassword, mysql.AUTH_CACHING_SHA2_PASSWORD: mysql.CalcCachingSha2Password,
}

// LogIn leaves its last answer to the caller, which also sets a deadline.
func (c *Conn) LogIn(ctx context.Context, l *Login) error {
	const challengeSize, firstPart, protocol = 20, 8, 10
	challenge, flags := []byte(rand.Text()[:challengeSize]), mysql.Uint32ToBytes(offered)
	//	| protocol 1 | version, 0 | session 4 | challenge 8, 0 | flags 2 | collation 1 | status 2 | flags 2 | its length 1 | zeros 10 | its rest, 0 | method, 0 |
	err := c.send([]byte{protocol}, []byte(l.Version+"\x00"), mysql.Uint32ToBytes(l.Session), challenge[:firstPart], []byte{0}, flags[:2], []byte{utf8mb4},
		status(false), flags[2:], []byte{challengeSize + 1}, make([]byte, 10), challenge[firstPart:], []byte("\x00"+l.Method+"\x00"))
	if err != nil {
		return err
	}
	r, err := c.readResponse(ctx, l.TLS)
	switch {
	case err != nil:
		return err
	case l.RequiresTLS && c.TLSVersion == "":
		return ErrNeedsTLS
	case scrambles[r.method] == nil || len(r.answer) == 0 && r.method != l.Method: // some wait to be asked for their own
		if scrambles[r.method] == nil {
			r.method = l.Method
		}
		if err := c.send([]byte{mysql.EOF_HEADER}, []byte(r.method+"\x00"), challenge, []byte{0}); err != nil {
			return err
		} else if r.answer, err = c.read(); err != nil {
			return err
		}
	}
	want := scrambles[r.method](challenge, []byte(l.Password))
	if len(want) == 0 || subtle.ConstantTimeCompare(want, r.answer)&subtle.ConstantTimeCompare([]byte(l.User), r.user) == 0 {
		return ErrDenied
	}
	c.Database, c.capabilities, c.packets.MaxAllowedPacket = r.database, r.capabilities, MostPacket
	if r.method == mysql.AUTH_CACHING_SHA2_PASSWORD {
		return c.write([]byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH})
	}
	return nil
}

// A response is a client's first packet.
//
//	| flags 4 | largest packet 4 | collation 1 | zeros 23 | user, 0 | length 1, answer | database, 0 | method, 0 | attributes |
type response struct {
	capabilities     uint32
	user, answer     []byte
	database, method string
}

const responseHead = 32

// readResponse begins TLS if a client asks for that, with a packet that has only the head.
func (c *Conn) readResponse(ctx context.Context, security *tls.Config) (r response, _ error) {
	data, err := c.read()
	if err == nil && len(data) == responseHead && binary.LittleEndian.Uint32(data)&mysql.CLIENT_SSL != 0 {
		secured := tls.Server(new(*c.stream), security)
		if err := secured.HandshakeContext(ctx); err != nil {
			return r, fmt.Errorf("%w: %w", ErrHandshake, err)
		}
		*c.stream = buffered{secured, bufio.NewReader(secured)}
		c.TLSVersion = strings.Replace(tls.VersionName(secured.ConnectionState().Version), " ", "v", 1)
		data, err = c.read()
	}
	if err != nil {
		return r, err
	}
	in := fields{rest: data}
	r.capabilities, r.method = in.uint32(), mysql.AUTH_NATIVE_PASSWORD
	in.take(responseHead - 4)
	r.user = in.text()
	if r.answer = in.take(int(in.take(1)[0])); in.failed || r.capabilities&mysql.CLIENT_PROTOCOL_41 == 0 {
		return r, ErrMalformed
	}
	if r.capabilities&mysql.CLIENT_CONNECT_WITH_DB != 0 {
		r.database = string(in.text())
	}
	if r.capabilities&mysql.CLIENT_PLUGIN_AUTH != 0 && len(in.rest) > 0 {
		r.method = string(in.text())
	}
	return r, nil
}
