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

// A Proxy stands before Kafka brokers, and passes on one request of a connection at a time.
type Proxy struct{ armed atomic.Pointer[trap] }

type trap struct {
	key    int16
	mishap Mishap
	delay  time.Duration
	behind int // how many more requests must be in flight
	sprung chan struct{}
}

// Arm has a mishap befall the next request of a kind, and returns a channel that is closed when it has.
// It waits for one that has so many more in flight behind it. Those reach the broker if it does.
func (p *Proxy) Arm(key int16, mishap Mishap, delay time.Duration, behind int) <-chan struct{} {
	set := &trap{key, mishap, delay, behind, make(chan struct{})}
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
					l := link{Proxy: p, client: client, server: server, requests: make(chan []byte, 8)}
					go l.read()
					for l.exchange() {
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

// A link is one client's connection.
type link struct {
	*Proxy
	client, server net.Conn
	requests       chan []byte
}

func (l *link) read() {
	defer close(l.requests)
	for request, err := readFrame(l.client); err == nil; request, err = readFrame(l.client) {
		l.requests <- request
	}
}

// spring returns the trap that a request falls into, or a zero one.
func (l *link) spring(request []byte) trap {
	set := l.armed.Load()
	if set == nil || set.key != int16(binary.BigEndian.Uint16(request[4:])) {
		return trap{}
	}
	for deadline := time.Now().Add(10 * time.Millisecond); len(l.requests) < set.behind && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if len(l.requests) < set.behind || !l.armed.CompareAndSwap(set, nil) {
		return trap{}
	}
	close(set.sprung)
	return *set
}

// exchange passes on a request and its response, and reports whether the connection lives on.
func (l *link) exchange() bool {
	request, isOpen := <-l.requests
	if !isOpen {
		return false
	}
	due := l.spring(request)
	switch due.mishap {
	case DropRequest:
		return false
	case CutRequest:
		_, _ = l.server.Write(request[:len(request)/2]) // the connection ends either way
		return false
	case LateRequest:
		_ = l.client.Close()
		time.Sleep(due.delay)
	}
	var responses []byte
	for behind := due.behind; ; behind, request = behind-1, <-l.requests {
		_, _ = l.server.Write(request) // reading then fails too
		response, err := readFrame(l.server)
		if err != nil {
			return false
		}
		if responses = append(responses, response...); behind == 0 {
			break
		}
	}
	switch due.mishap {
	case DropResponse:
		return false
	case CutResponse:
		responses = responses[:len(responses)/2]
	case SlowResponse:
		time.Sleep(due.delay)
	}
	_, err := l.client.Write(responses)
	return err == nil && due.mishap != CutResponse
}
