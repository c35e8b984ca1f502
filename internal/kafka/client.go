// Package kafka publishes records exactly once, with a checkpoint that is kept in
// Kafka and committed in the same transaction. It knows nothing of binlogs.
//
// kafka-go's Writer has no idempotence and its Reader returns aborted records,
// so this package sends its own batches, with kafka-go's protocol and its Client.
// docs/guarantees.md explains the protocol.
package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
)

// Options configure a [Client].
type Options struct {
	config.Kafka
	Pipeline string // the transactional id and the checkpoint's key
	// AnyTopic says that there are several data topics, which [Client.OpenTopic] opens as they are needed.
	// They are not created unasked, since their partition counts decide where another tool's keys go.
	AnyTopic bool
	// CreateFor, if set, takes the place of Create for each data topic.
	CreateFor func(topic string) config.Create
	// ReadOnly creates no topic, and asks only whether it could. Such a client is for [Client.Check], and not for [Client.Own].
	ReadOnly bool

	// Patience is how long one step is retried before the client recovers, or
	// a reader of the checkpoint gives up. Zero means a minute.
	Patience time.Duration

	Logger   *slog.Logger
	Observer Observer
}

// An Observer hears how Kafka fares, from any goroutine.
type Observer interface {
	KafkaRetried(cause error)
	KafkaAnswered()
	KafkaThrottled(time.Duration)
	KafkaRecovering(cause error)
}

// A Client speaks for one pipeline. Its methods belong to one goroutine, except those that only look at data topics.
type Client struct {
	options   Options
	transport *transport
	api       *kafkago.Client
	instance  string

	topics struct {
		sync.Mutex
		open map[string]*Topic
	}
	maxBatchBytes       atomic.Int64
	batchGrowthDisabled atomic.Bool
	// isThrottled is true once a quota applies or a batch was too large. Only one round is then in flight.
	isThrottled atomic.Bool

	// written has the data topics of the checkpoint that was checked at the start, and isDeleted those that were gone then.
	written   map[string]identity
	isDeleted map[string]bool

	// What ownership needs to remember between tries.
	seenGeneration  int64
	absentBefore    int64 // until the first claim, the checkpoint topic is known to have nothing of the pipeline before this
	firstCheckpoint int64 // that topic's first offset, when it was last asked for
	hasLoaded       bool
	hasOwned        bool
	recoveries      int // since the last commit
	unknownErrors   int // those with a cause that we don't know

	outage struct {
		sync.Mutex
		since, logged time.Time
	}
	throttleLogged atomic.Bool
	admitted       atomic.Bool // a broker has answered
}

// requestTimeout bounds one round trip. The broker is told a little less.
const requestTimeout = 15 * time.Second

// New returns a client that has not connected yet.
func New(options Options) *Client {
	options.Patience, options.SASL.Mechanism = cmp.Or(options.Patience, time.Minute), strings.ToUpper(options.SASL.Mechanism)
	options.TLS.Enabled = options.TLS.Enabled || options.SASL.Mechanism == mskLogin // MSK takes it no other way
	transport := &transport{options: &options, slots: map[route]*slot{}}
	transport.forget()
	if options.SASL.Mechanism != noLogin {
		transport.login = &login{settings: options.SASL, brokersRegion: regionOf(options.Brokers)}
	}
	if mechanism := options.SASL.Mechanism; options.TLS == (config.TLS{}) && (mechanism == "PLAIN" || mechanism == "OAUTHBEARER") {
		options.Logger.Warn("without TLS this mechanism sends its secret as it is; set kafka.tls.enabled", "mechanism", mechanism)
	}
	c := &Client{
		options: options, transport: transport, instance: rand.Text(),
		api: &kafkago.Client{Addr: kafkago.TCP(options.Brokers...), Transport: transport},
	}
	c.topics.open = map[string]*Topic{}
	c.maxBatchBytes.Store(largestBatch)
	return c
}

// HasAnswered reports whether a broker has ever served this client.
func (c *Client) HasAnswered() bool { return c.admitted.Load() }

// Close drops the connections.
func (c *Client) Close() { c.transport.close() }

// roundTrip sends a request that kafka-go's Client has no fitting method for.
func roundTrip[Response kafkago.Response](ctx context.Context, c *Client, request kafkago.Request) (Response, error) {
	return await[Response](ctx, c.transport.send(ctx, request))
}

func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

func milliseconds(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
