package wire_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A recorded is a connection whose client has sent all at once.
type recorded struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (r *recorded) Read(p []byte) (int, error)     { return r.in.Read(p) }
func (r *recorded) Write(p []byte) (int, error)    { return r.out.Write(p) }
func (*recorded) SetWriteDeadline(time.Time) error { return nil }
func (*recorded) Close() error                     { return nil }

func response(method string, answer []byte) []byte {
	flags := mysql.Uint32ToBytes(mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_PLUGIN_AUTH)
	return slices.Concat(flags, make([]byte, 28), []byte("cdc\x00"), []byte{byte(len(answer))}, answer, []byte(method+"\x00"))
}

var login = wire.Login{Version: "8.4.2", User: "cdc", Password: "open-sesame", Method: mysql.AUTH_CACHING_SHA2_PASSWORD}

func TestAClientThatBeginsWithAnotherMethodIsAskedAgain(t *testing.T) {
	for begun, asked := range map[string]string{"sha256_password": login.Method, mysql.AUTH_NATIVE_PASSWORD: mysql.AUTH_NATIVE_PASSWORD} {
		own, other := net.Pipe()
		ended, client := make(chan error), packet.NewConn(other)
		go func() { ended <- wire.NewConn(own).LogIn(t.Context(), &login) }()
		_, err := client.ReadPacket()
		require.NoError(t, err)
		require.NoError(t, client.WritePacket(append(make([]byte, 4), response(begun, nil)...)))
		request, err := client.ReadPacket()
		require.NoError(t, err)
		method, challenge, _ := bytes.Cut(request[1:len(request)-1], []byte{0})
		require.Equal(t, asked, string(method))
		answer := mysql.CalcNativePassword(challenge, []byte(login.Password))
		if asked == login.Method {
			answer = mysql.CalcCachingSha2Password(challenge, []byte(login.Password))
		}
		require.NoError(t, client.WritePacket(append(make([]byte, 4), answer...)))
		require.NoError(t, <-ended)
	}
}

func TestEventsAreNumberedInPiecesOfAnySize(t *testing.T) {
	events := [][]byte{[]byte("one"), make([]byte, mysql.MaxPayloadLen-1), []byte("three")}
	var packets bytes.Buffer
	for _, e := range events {
		require.NoError(t, wire.WriteEvent(&packets, &parser.Event{Header: parser.Header{Size: uint32(len(e))}, Raw: e}))
	}
	for _, size := range []int{3, 9, 4096} {
		sent := new(recorded)
		to := wire.NewConn(sent).Events(time.Minute)
		for piece := range slices.Chunk(slices.Clone(packets.Bytes()), size) {
			require.NoError(t, to.Send(piece))
		}
		client := packet.NewConn(&recorded{in: &sent.out})
		for _, e := range events {
			got, err := client.ReadPacket()
			require.NoError(t, err)
			assert.True(t, bytes.Equal(e, got[1:]))
		}
	}
}

func TestPacketsThatHaveNumbersGetOthersIfThoseAreTaken(t *testing.T) {
	event := make([]byte, parser.HeaderSize)
	event[9] = parser.HeaderSize
	sent := new(recorded)
	to := wire.NewConn(sent).Events(time.Minute)
	for _, first := range []byte{0, 200, 0, 88} {
		require.NoError(t, to.SendNumbered(wire.AppendEvents(nil, bytes.Repeat(event, 200), first, true)))
	}
	client := packet.NewConn(&recorded{in: &sent.out}) // which checks the numbers
	for range 4 * 200 {
		got, err := client.ReadPacket()
		require.NoError(t, err)
		assert.Equal(t, event, got[1:])
	}
}

// FuzzLogIn can't know the challenge, so nothing that it sends may be let in.
func FuzzLogIn(f *testing.F) {
	for _, payload := range [][]byte{response(login.Method, make([]byte, 32)), response("other", nil), response(mysql.AUTH_NATIVE_PASSWORD, nil)} {
		f.Add(slices.Concat([]byte{byte(len(payload)), 0, 0, 1}, payload, []byte{0, 0, 0, 3}))
	}
	f.Add(slices.Concat([]byte{32, 0, 0, 1}, mysql.Uint32ToBytes(mysql.CLIENT_SSL), make([]byte, 28), []byte("\x16\x03\x01\x00\x04\x01\x00\x00\x00")))
	f.Fuzz(func(t *testing.T, sent []byte) {
		l := login
		l.TLS = new(tls.Config)
		require.Error(t, wire.NewConn(&recorded{in: bytes.NewReader(sent)}).LogIn(t.Context(), &l))
	})
}

func FuzzRequest(f *testing.F) {
	set, err := mysql.ParseMysqlGTIDSet("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9:12")
	require.NoError(f, err)
	f.Add(slices.Concat(make([]byte, 18), mysql.Uint32ToBytes(uint32(len(set.Encode()))), set.Encode()), true)
	f.Add([]byte("\x04\x00\x00\x00\x01\x00\x07\x00\x00\x00mysql-bin.000001"), false)
	f.Fuzz(func(t *testing.T, data []byte, byGTID bool) {
		if r, err := wire.ParseRequest(data, byGTID); err == nil {
			require.Equal(t, byGTID, r.GTIDs != nil)
			require.GreaterOrEqual(t, r.Offset, int64(0))
		} else {
			require.ErrorIs(t, err, wire.ErrMalformed)
		}
	})
}
