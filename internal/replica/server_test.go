package replica_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// A server lets anyone in, and sends its files as MySQL does. It shows that the logic holds; the end-to-end tests prove it on real ones.
type server struct {
	files binlogtest.Files
	// spoil, if set, can change each packet of a connection, or with nil hang up.
	spoil       func(connection int64, payload []byte) []byte
	connections atomic.Int64
}

var order = binary.LittleEndian

func (s *server) listen(t *testing.T) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var sessions sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); sessions.Wait() })
	sessions.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			sessions.Go(func() { (&session{server: s, Conn: conn, id: s.connections.Add(1)}).serve() })
		}
	})
	return listener.Addr().String()
}

type session struct {
	*server
	net.Conn
	id     int64
	number byte
}

func (s *session) send(payload []byte) {
	for size := 1<<24 - 1; size == 1<<24-1; payload = payload[size:] {
		size = min(len(payload), size)
		_, _ = s.Write(append(order.AppendUint32(nil, uint32(size)|uint32(s.number)<<24), payload[:size]...)) // a client that has gone fails its test
		s.number++
	}
}

func (s *session) receive() []byte {
	var header [4]byte
	_, _ = io.ReadFull(s, header[:]) // likewise
	payload := make([]byte, order.Uint32(header[:])&(1<<24-1))
	_, _ = io.ReadFull(s, payload)
	s.number = header[3] + 1
	return payload
}

func (s *session) serve() {
	defer s.Close()
	s.send([]byte("\x0a8.4.2\x00\x01\x00\x00\x0012345678\x00\x01\x82\x2d\x02\x00\x08\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00123456789012\x00mysql_native_password\x00"))
	for request := s.receive(); len(request) > 0; request = s.receive() {
		if request[0] != 0x12 {
			s.send([]byte{0, 0, 0, 2, 0, 0, 0})
		} else if s.dump(string(request[11:]), int(order.Uint32(request[1:]))) && request[5]&1 != 0 {
			s.send([]byte{0xfe, 0, 0, 2, 0})
		}
	}
}

func madeUp(kind byte, flags uint16, body []byte) []byte {
	event := order.AppendUint32(order.AppendUint32([]byte{0, 0, 0, 0, kind}, 1), uint32(19+len(body)+4))
	event = append(order.AppendUint16(order.AppendUint32(event, 0), flags), body...)
	return order.AppendUint32(event, crc32.ChecksumIEEE(event))
}

func (s *session) event(event []byte) {
	payload := append([]byte{0}, event...)
	if s.spoil != nil {
		payload = s.spoil(s.id, payload)
	}
	if payload == nil {
		_ = s.Close()
	} else if len(payload) > 0 {
		s.send(payload)
	}
}

func (s *session) dump(from string, offset int) (whole bool) {
	refuse := func(why string) bool { s.send(append([]byte("\xff\xd4\x04#HY000"), why...)); return false }
	if from != "" && s.files[from] == nil {
		return refuse("Could not find first log file name in binary log index file")
	}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if name < from {
			continue
		}
		file := s.files[name]
		s.event(madeUp(4, 0x20, append(order.AppendUint64(nil, uint64(offset)), name...)))
		if format := bytes.Clone(file[4:][:order.Uint32(file[4+9:])]); offset > 4 {
			order.PutUint32(format[13:], 0)
			s.event(format)
		}
		for offset != len(file) {
			if offset+19 > len(file) || offset+int(order.Uint32(file[offset+9:])) > len(file) || order.Uint32(file[offset+9:]) < 19 {
				return refuse("bogus data in log event")
			}
			size := int(order.Uint32(file[offset+9:]))
			s.event(file[offset:][:size])
			offset += size
		}
		s.event(madeUp(27, 0, []byte(name)))
		offset = 4
	}
	return true
}
