// Package wire speaks a server's side of MySQL's protocol, on go-mysql's packets and scrambles.
//
// That library's own server has one way of logging in for an account, wants a key exchange or TLS for caching_sha2_password, drops a
// dump's flags, and brings a SQL parser's packages with it.
package wire

import (
	"bufio"
	"cmp"
	"database/sql"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
)

// MostPacket bounds what a client sends at once. The largest that it needs is a set of GTIDs.
const MostPacket = 256 << 10

// These say that a client's bytes are not the protocol's.
var (
	ErrMalformed = mysql.NewError(mysql.ER_MALFORMED_PACKET, "a packet is malformed, or has not come whole in time")
	ErrHandshake = errors.New("the TLS handshake has failed")
)

// A Conn is one client's connection. It belongs to one goroutine.
type Conn struct {
	packets *packet.Conn
	stream  *buffered
	// These are known once it has logged in.
	Database     string
	TLSVersion   string // empty for none
	capabilities uint32
}

// buffered lets a server wait for a packet's first byte longer than for the others.
type buffered struct {
	net.Conn
	in *bufio.Reader
}

func (b *buffered) Read(p []byte) (int, error) { return b.in.Read(p) }

// NewConn takes one that nothing has been sent on.
func NewConn(raw net.Conn) *Conn {
	c := &Conn{stream: &buffered{raw, bufio.NewReader(raw)}}
	c.packets = packet.NewTLSConn(c.stream) // which doesn't read ahead
	c.packets.MaxAllowedPacket = mostLogin
	c.packets.EnableWriteBuffering(packet.DefaultBufferSize)
	return c
}

// TakesScripts reports whether the client has asked to send several statements at once.
func (c *Conn) TakesScripts() bool { return c.capabilities&mysql.CLIENT_MULTI_STATEMENTS != 0 }

// ReadCommand returns a packet that is not empty. It waits for so long for its beginning, and then for its rest.
func (c *Conn) ReadCommand(idle, rest time.Duration) ([]byte, error) {
	c.packets.ResetSequence()
	if err := c.stream.SetReadDeadline(time.Now().Add(idle)); err != nil {
		return nil, err
	} else if _, err := c.stream.in.Peek(1); err != nil {
		return nil, err
	} else if err := c.stream.SetReadDeadline(time.Now().Add(rest)); err != nil {
		return nil, err
	}
	command, err := c.read()
	if err == nil && len(command) == 0 {
		err = ErrMalformed
	}
	return command, err
}

func (c *Conn) read() ([]byte, error) {
	if _, err := c.stream.in.Peek(1); errors.Is(err, io.EOF) { // it has hung up, as a probe of the port does
		return nil, err
	}
	data, err := c.packets.ReadPacket()
	if errors.Is(err, packet.ErrPacketTooLarge) {
		return nil, mysql.NewDefaultError(mysql.ER_NET_PACKET_TOO_LARGE)
	} else if err != nil {
		return nil, ErrMalformed
	}
	return data, nil
}

// AwaitEnd returns when the client has hung up. It may run beside the writing.
func (c *Conn) AwaitEnd() {
	if c.stream.SetReadDeadline(time.Time{}) == nil {
		_, _ = c.stream.in.WriteTo(io.Discard) // any error is its end
	}
}

// SetPatience bounds the writing from now on.
func (c *Conn) SetPatience(patience time.Duration) error {
	return c.stream.SetWriteDeadline(time.Now().Add(patience))
}

func (c *Conn) write(parts ...[]byte) error {
	return c.packets.WritePacket(slices.Concat(append([][]byte{make([]byte, headerSize)}, parts...)...))
}

func (c *Conn) send(parts ...[]byte) error { return cmp.Or(c.write(parts...), c.packets.Flush()) }

func status(hasMore bool) []byte {
	flags := mysql.SERVER_STATUS_AUTOCOMMIT
	if hasMore {
		flags |= mysql.SERVER_MORE_RESULTS_EXISTS
	}
	return mysql.Uint16ToBytes(flags)
}

var noWarnings = []byte{0, 0}

// WriteOK says that a command is done, and whether another answer follows.
func (c *Conn) WriteOK(hasMore bool) error {
	return c.send([]byte{mysql.OK_HEADER, 0, 0}, status(hasMore), noWarnings)
}

// WriteEnd ends a dump.
func (c *Conn) WriteEnd() error { return c.send([]byte{mysql.EOF_HEADER}, noWarnings, status(false)) }

// WriteError cuts its text to what clients keep.
func (c *Conn) WriteError(e *mysql.MyError) error {
	const longest = 511
	return c.send([]byte{mysql.ERR_HEADER}, mysql.Uint16ToBytes(e.Code), []byte("#"+e.State+e.Message[:min(len(e.Message), longest)]))
}

// WriteRows sends a result whose columns are all text.
func (c *Conn) WriteRows(columns []string, rows [][]sql.NullString, hasMore bool) error {
	const null, width = 0xfb, 1 << 16
	err := c.write(mysql.PutLengthEncodedInt(uint64(len(columns))))
	for _, name := range columns {
		field := mysql.Field{Name: []byte(name), Charset: utf8mb4, ColumnLength: width, Type: mysql.MYSQL_TYPE_VAR_STRING}
		err = cmp.Or(err, c.write(field.Dump()))
	}
	err = cmp.Or(err, c.write([]byte{mysql.EOF_HEADER}, noWarnings, status(hasMore)))
	for i := 0; i < len(rows) && err == nil; i++ {
		var data []byte
		for _, cell := range rows[i] {
			if cell.Valid {
				data = append(mysql.AppendLengthEncodedInteger(data, uint64(len(cell.String))), cell.String...)
			} else {
				data = append(data, null)
			}
		}
		err = c.write(data)
	}
	return cmp.Or(err, c.send([]byte{mysql.EOF_HEADER}, noWarnings, status(hasMore)))
}
