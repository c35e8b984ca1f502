package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// connectTimeout bounds dialling and logging in.
const connectTimeout = 5 * time.Second

// A connection to a broker can have several requests in flight. The broker takes them in order, and answers in order.
type connection struct {
	conn     *protocol.Conn
	clientID string
	versions map[protocol.ApiKey]int16
	hasIDs   bool // of topics

	writing sync.Mutex
	lastID  int32
	login   *login
	renewal time.Time // when to log in again; zero if the session doesn't end

	lock    sync.Mutex
	waiting []*call
	err     error // why it is closed
}

// A call is a request that has been sent, or that has failed.
type call struct {
	over     *connection
	id       int32
	key      protocol.ApiKey
	asksIDs  bool
	isRaw    bool // a [rawFetch]
	done     chan struct{}
	response protocol.Message
	err      error
}

func failedCall(err error) *call {
	failed := &call{done: make(chan struct{}), err: err}
	close(failed.done)
	return failed
}

// connect takes a nil login for none.
func connect(ctx context.Context, options *config.Kafka, with *login, address string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	raw, err := dial(ctx, options.TLS, address)
	if err != nil {
		return nil, err
	}
	c := &connection{conn: protocol.NewConn(raw, options.ClientID), clientID: options.ClientID, login: with, versions: map[protocol.ApiKey]int16{}}
	stop := context.AfterFunc(ctx, func() { c.close(ctx.Err()) })
	err = c.agreeOnVersions()
	if err == nil && with != nil {
		err = c.logIn(ctx, c.conn.RoundTrip)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		c.close(err)
		return nil, err
	}
	go func() { c.close(c.receive()) }()
	return c, nil
}

func (c *connection) agreeOnVersions() error {
	answer, err := c.conn.RoundTrip(new(apiversions.Request))
	offer, ok := answer.(*apiversions.Response)
	if !ok {
		return err
	}
	for _, api := range offer.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		c.versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
		c.hasIDs = c.hasIDs || key == protocol.Metadata && api.MinVersion <= metadataWithIDs && metadataWithIDs <= api.MaxVersion
	}
	c.conn.SetVersions(c.versions)
	return codeError(offer.ErrorCode)
}

func (c *connection) logIn(ctx context.Context, roundTrip func(protocol.Message) (protocol.Message, error)) error {
	began := time.Now()
	answer, err := roundTrip(&saslhandshake.Request{Mechanism: c.login.Name()})
	if handshake, ok := answer.(*saslhandshake.Response); ok {
		err = codeError(handshake.ErrorCode)
	}
	if err != nil {
		return err
	}
	session, proof, err := c.login.Start(ctx)
	for isDone := false; !isDone && err == nil; {
		answer, err = roundTrip(&saslauthenticate.Request{AuthBytes: proof})
		switch step, ok := answer.(*saslauthenticate.Response); {
		case errors.Is(err, io.EOF): // as some brokers refuse
			return kafkago.SASLAuthenticationFailed
		case !ok:
			return err
		case step.ErrorCode != 0:
			return codeError(step.ErrorCode)
		default:
			isDone, proof, err = session.Next(ctx, step.AuthBytes)
			c.renewal = renewalOf(began, time.Duration(step.SessionLifetimeMs)*time.Millisecond)
		}
	}
	return err
}

// renewalOf leaves a part of a session's lifetime for logging in again (KIP-368). A broker takes that at most once in a second.
func renewalOf(began time.Time, lifetime time.Duration) time.Time {
	if lifetime <= 0 {
		return time.Time{}
	}
	return began.Add(max(lifetime/4*3, 1250*time.Millisecond))
}

// send returns once the request is written, and then needs nothing of it any more.
func (c *connection) send(ctx context.Context, request protocol.Message) *call {
	c.writing.Lock()
	defer c.writing.Unlock()
	if !c.renewal.IsZero() && time.Now().After(c.renewal) { // behind what is in flight, which a new connection could overtake
		err := c.logIn(ctx, func(step protocol.Message) (protocol.Message, error) {
			return await[protocol.Message](ctx, c.post(ctx, step))
		})
		if err != nil {
			c.close(err)
			return failedCall(err)
		}
	}
	return c.post(ctx, request)
}

func (c *connection) post(ctx context.Context, request protocol.Message) *call {
	c.lastID++
	if plain, isForIDs := request.(idRequest); isForIDs && !c.hasIDs {
		request = plain.Request
	}
	_, asksIDs := request.(idRequest)
	raw, isRaw := request.(rawFetch)
	if isRaw {
		request = raw.Request
	}
	sent := &call{over: c, id: c.lastID, key: request.ApiKey(), asksIDs: asksIDs, isRaw: isRaw, done: make(chan struct{})}
	if err := c.expect(ctx, sent); err != nil {
		return failedCall(err)
	}
	if prepared, ok := request.(protocol.PreparedMessage); ok {
		prepared.Prepare(c.versions[sent.key])
	}
	defer context.AfterFunc(ctx, func() { c.close(io.ErrClosedPipe) })()
	err := c.conn.SetWriteDeadline(time.Now().Add(requestTimeout))
	if err == nil {
		err = c.write(sent, request)
	}
	if err != nil {
		c.close(err)
	}
	return sent
}

// A loneBatch is a Produce request with its only batch apart, since kafka-go copies all that it encodes.
// In the versions that it speaks, the batch ends the request.
type loneBatch struct {
	*rawproduce.Request
	wire []byte
}

func (c *connection) write(sent *call, request protocol.Message) error {
	if forIDs, isForIDs := request.(idRequest); isForIDs {
		_, err := c.conn.Write(forIDs.encode(sent.id, c.clientID))
		return err
	}
	lone, isLone := request.(loneBatch)
	if !isLone {
		return protocol.WriteRequest(c.conn, c.versions[sent.key], sent.id, c.clientID, request)
	}
	var head bytes.Buffer
	if err := protocol.WriteRequest(&head, c.versions[sent.key], sent.id, c.clientID, lone.Request); err != nil {
		return err
	}
	size := head.Bytes()
	binary.BigEndian.PutUint32(size, binary.BigEndian.Uint32(size)+uint32(len(lone.wire)))
	_, err := new(net.Buffers{head.Bytes(), lone.wire}).WriteTo(c.conn)
	return err
}

func (c *connection) expect(ctx context.Context, sent *call) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.err != nil {
		return c.err
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	c.waiting = append(c.waiting, sent)
	return nil
}

var errUnasked = errors.New("the broker has sent a response that fits no request")

// receive also reads while no response is due, so that a connection that the broker has closed is not used again.
func (c *connection) receive() error {
	for {
		if _, err := c.conn.Peek(1); err != nil {
			return err
		}
		oldest := c.takeOldest()
		if oldest == nil {
			return errUnasked
		}
		id, response, err := c.readResponse(oldest)
		if err == nil && id != oldest.id {
			err = errUnasked
		}
		if err != nil {
			c.close(err)
			response, err = nil, c.failure()
		}
		oldest.response, oldest.err = response, err
		close(oldest.done)
	}
}

func (c *connection) readResponse(to *call) (int32, protocol.Message, error) {
	if to.asksIDs {
		return readIDResponse(c.conn)
	} else if to.isRaw {
		return readRawResponse(c.conn, c.versions[to.key])
	}
	return protocol.ReadResponse(c.conn, to.key, c.versions[to.key])
}

func (c *connection) takeOldest() (oldest *call) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(c.waiting) > 0 {
		oldest, c.waiting = c.waiting[0], c.waiting[1:]
	}
	return oldest
}

// failure returns nil while the connection is open.
func (c *connection) failure() error {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.err
}

// close fails all that is in flight.
func (c *connection) close(cause error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.err != nil {
		return
	}
	_ = c.conn.Close() // the cause says more
	for _, unanswered := range c.waiting {
		unanswered.err = cause
		close(unanswered.done)
	}
	c.waiting, c.err = nil, cause
}

// await returns a call's response. Its time counts from now, since the call may have waited behind others.
func await[Response protocol.Message](ctx context.Context, c *call) (response Response, _ error) {
	timeout := time.NewTimer(requestTimeout)
	defer timeout.Stop()
	select {
	case <-c.done:
		response, _ = c.response.(Response)
		return response, c.err
	case <-ctx.Done():
		return response, ctx.Err()
	case <-timeout.C:
		c.over.close(context.DeadlineExceeded)
		return response, context.DeadlineExceeded
	}
}
