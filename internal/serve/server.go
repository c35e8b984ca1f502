// Package serve lets any replication client read an archive, as it would the log of a server.
//
// Each connection has a goroutine, and each dump its own reading of the archive. Events go out as they are stored, a whole transaction at a time.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// Options say what to serve, and to whom.
type Options struct {
	setup.Options
	// Gauges may be nil.
	Gauges *metrics.Serve
}

// mostLoggingIn bounds the connections that have proved nothing yet. One more ends the oldest, so that those who stall keep nobody out.
const mostLoggingIn = 64

// A Server is a read-only source for replicas, with an archive for its log.
type Server struct {
	Options
	origin   *origin
	security *tls.Config
	// complaints keeps a stranger from flooding the log.
	complaints rate.Sometimes

	lock      sync.Mutex
	lastID    uint32
	loggingIn []*session
	loggedIn  map[uint32]*session
}

// New lists the archive, and reads its last file. If the archive is followed, it waits for a first one.
func New(ctx context.Context, o Options) (*Server, error) {
	o.Config.Memory.Budget /= 4 // for each client
	opened, err := setup.New(ctx, o.Options, config.NeedPaths|config.NeedAccount)
	if err != nil {
		return nil, err
	}
	o.Options, o.Gauges = opened.Options, cmp.Or(o.Gauges, metrics.NewServe(""))
	s := &Server{Options: o, loggedIn: map[uint32]*session{}, complaints: rate.Sometimes{First: 20, Interval: time.Second}}
	if _, err := s.password(); err != nil {
		return nil, err
	} else if s.security, err = newSecurity(&o.Config.Serve.TLS); err != nil {
		return nil, err
	}
	s.origin, err = newOrigin(ctx, opened, s.kill)
	return s, err
}

func (s *Server) password() (string, error) {
	own := &s.Config.Serve
	password, err := credentials.Secret{Value: string(own.Password), File: own.PasswordFile, Setting: "serve.password_file"}.Read()
	if err != nil {
		return "", &config.Error{Err: err}
	} else if password == "" {
		return "", config.Errorf("serve.password_file is empty, and a password is needed: make one with `openssl rand -hex 16`")
	}
	return password, nil
}

// Serve answers until its context ends, which is no error. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // nothing is left to do about it
	facts, err := s.origin.Facts(ctx)
	if err != nil {
		return err
	}
	s.Gauges.Listening()
	s.Logger.Info("serving the archive", "address", listener.Addr().String(), "version", facts.Variables["version"],
		"from", facts.Files[0].File, "to", facts.End.String())
	for {
		raw, err := listener.Accept()
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil: // as when no more files can be opened
			s.complain("a connection could not be taken", slog.String("cause", err.Error()))
			_ = clock.Sleep(ctx, 100*time.Millisecond) // the loop sees the end
		default:
			own, end := context.WithCancel(ctx)
			context.AfterFunc(own, func() { _ = raw.Close() }) // likewise
			client := s.admit(raw, end)
			sessions.Go(func() {
				defer s.forget(client)
				client.run(own)
			})
		}
	}
}

func (s *Server) complain(message string, details ...slog.Attr) {
	s.complaints.Do(func() { s.Logger.LogAttrs(context.Background(), slog.LevelWarn, message, details...) })
}

func (s *Server) admit(raw net.Conn, end func()) *session {
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(s.loggingIn) == mostLoggingIn {
		s.loggingIn[0].end()
		s.loggingIn = slices.Delete(s.loggingIn, 0, 1)
	}
	s.lastID++
	client := newSession(s, raw, s.lastID, end)
	s.loggingIn = append(s.loggingIn, client)
	return client
}

// promote reports whether there is room for one more that has logged in.
func (s *Server) promote(client *session) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(s.loggedIn) >= s.Config.Serve.MaxConnections {
		return false
	}
	s.loggingIn = slices.DeleteFunc(s.loggingIn, func(other *session) bool { return other == client })
	s.loggedIn[client.ID] = client
	s.Gauges.Connected(len(s.loggedIn))
	return true
}

func (s *Server) forget(client *session) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.loggingIn = slices.DeleteFunc(s.loggingIn, func(other *session) bool { return other == client })
	delete(s.loggedIn, client.ID)
	s.Gauges.Connected(len(s.loggedIn))
	client.end()
}

func (s *Server) kill(id uint32) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	client, isThere := s.loggedIn[id]
	if isThere {
		client.end()
	}
	return isThere
}
