package testserver

import (
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Mishap is what a [Proxy] does to one request, or to its response.
type Mishap string

// The mishaps. All but SlowResponse end the client's connection.
const (
	DropRequest  Mishap = "drop the request"
	CutRequest   Mishap = "cut the request"
	LateRequest  Mishap = "deliver the request after hanging up"
	DropResponse Mishap = "drop the response"
	CutResponse  Mishap = "cut the response"
	SlowResponse Mishap = "delay the response"
)

// Mishaps returns them all.
func Mishaps() []Mishap {
	return []Mishap{DropRequest, CutRequest, LateRequest, DropResponse, CutResponse, SlowResponse}
}

// A Proxy stands before Kafka brokers, for a client that has one request in flight on each connection.
type Proxy struct{ armed atomic.Pointer[trap] }

type trap struct {
	key    int16
	mishap Mishap
	delay  time.Duration
	sprung chan struct{}
}

// Arm has a mishap befall the next request of a kind, and returns a channel that is closed when it has.
func (p *Proxy) Arm(key int16, mishap Mishap, delay time.Duration) <-chan struct{} {
	set := &trap{key, mishap, delay, make(chan struct{})}
	p.armed.Store(set)
	return set.sprung
}

// Disarm takes back a mishap that is still waiting.
func (p *Proxy) Disarm() { p.armed.Store(nil) }

// Listen passes connections on to a broker until the test ends.
func (p *Proxy) Listen(t testing.TB, address, broker string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", broker); err == nil {
					defer server.Close()
					for p.exchange(client, server) {
						continue
					}
				}
			}()
		}
	}()
}

func readFrame(from io.Reader) ([]byte, error) {
	size := make([]byte, 4)
	if _, err := io.ReadFull(from, size); err != nil {
		return nil, err
	}
	frame := append(size, make([]byte, binary.BigEndian.Uint32(size))...)
	_, err := io.ReadFull(from, frame[4:])
	return frame, err
}

// exchange passes on a request and its response, and reports whether the connection lives on.
func (p *Proxy) exchange(client, server net.Conn) bool {
	request, err := readFrame(client)
	if err != nil {
		return false
	}
	var due trap
	if set := p.armed.Load(); set != nil && set.key == int16(binary.BigEndian.Uint16(request[4:])) && p.armed.CompareAndSwap(set, nil) {
		due = *set
		close(due.sprung)
	}
	switch due.mishap {
	case DropRequest:
		return false
	case CutRequest:
		_, _ = server.Write(request[:len(request)/2]) // the connection ends either way
		return false
	case LateRequest:
		_ = client.Close()
		time.Sleep(due.delay)
	}
	if _, err := server.Write(request); err != nil {
		return false
	}
	response, err := readFrame(server)
	switch {
	case err != nil, due.mishap == DropResponse:
		return false
	case due.mishap == CutResponse:
		response = response[:len(response)/2]
	case due.mishap == SlowResponse:
		time.Sleep(due.delay)
	}
	_, err = client.Write(response)
	return err == nil && due.mishap != CutResponse
}
