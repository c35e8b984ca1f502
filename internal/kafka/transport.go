package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/produce"
)

// A transport sends each request to its broker. kafka-go's own has one request in flight on a connection,
// looks for the coordinator before each of a transaction's, and keeps the metadata of every topic in the cluster.
type transport struct {
	options *Options
	login   *login // nil for none

	lock  sync.Mutex
	slots map[route]*slot
	known layout
}

// A route is a broker's address. The producer has a connection of its own there, so that nothing else waits behind its records.
type route struct {
	address    string
	ofProducer bool
}

type slot struct {
	sync.Mutex // while it connects
	open       *connection
}

func (t *transport) connection(ctx context.Context, to route) (_ *connection, err error) {
	t.lock.Lock()
	if t.slots[to] == nil {
		t.slots[to] = new(slot)
	}
	s := t.slots[to]
	t.lock.Unlock()

	s.Lock()
	defer s.Unlock()
	if s.open == nil || s.open.failure() != nil {
		s.open, err = connect(ctx, &t.options.Kafka, t.login, to.address)
	}
	return s.open, err
}

func (t *transport) sendTo(ctx context.Context, to route, request protocol.Message) *call {
	over, err := t.connection(ctx, to)
	if err != nil {
		return failedCall(err)
	}
	return over.send(ctx, request)
}

// close drops the connections, and all that is known. The transport can be used again.
func (t *transport) close() {
	t.forget()
	t.lock.Lock()
	slots := t.slots
	t.slots = map[route]*slot{}
	t.lock.Unlock()
	for _, s := range slots {
		s.Lock()
		if s.open != nil {
			s.open.close(net.ErrClosed)
		}
		s.Unlock()
	}
}

// seed returns one of the brokers of the settings that answers. It stays with that until an error.
func (t *transport) seed(ctx context.Context) (to route, err error) {
	if chosen := t.knownAddress(theSeed); chosen != "" {
		return route{address: chosen}, nil
	}
	addresses := slices.Clone(t.options.Brokers)
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	for _, to.address = range addresses {
		if _, err = t.connection(ctx, to); err == nil {
			t.remember(theSeed, to.address)
			break
		}
	}
	return to, err
}

// send finds a request's broker. One that is about partitions goes to the leader of its first.
func (t *transport) send(ctx context.Context, request protocol.Message) *call {
	var to route
	var err error
	switch r := request.(type) {
	case rawFetch:
		to.address, err = t.leader(ctx, Partition{r.Topics[0].Topic, r.Topics[0].Partitions[0].Partition})
	case *fetch.Request:
		to.address, err = t.leader(ctx, Partition{r.Topics[0].Topic, r.Topics[0].Partitions[0].Partition})
	case *produce.Request:
		to.address, err = t.leader(ctx, Partition{r.Topics[0].Topic, r.Topics[0].Partitions[0].Partition})
	case *createtopics.Request:
		to.address, err = t.broker(ctx, theController)
	case *describeconfigs.Request:
		id := int64(theController)
		if r.Resources[0].ResourceType == int8(kafkago.ResourceTypeBroker) {
			id, _ = strconv.ParseInt(r.Resources[0].ResourceName, 10, 32) // it is from the metadata
		}
		to.address, err = t.broker(ctx, int32(id))
	case protocol.TransactionalMessage:
		to.ofProducer = true
		to.address, err = t.coordinator(ctx)
	default:
		to, err = t.seed(ctx)
	}
	if err != nil {
		return failedCall(fmt.Errorf("finding the broker for %s: %w", request.ApiKey(), err))
	}
	return t.sendTo(ctx, to, request)
}

// RoundTrip serves kafka-go's Client.
func (t *transport) RoundTrip(ctx context.Context, _ net.Addr, request kafkago.Request) (kafkago.Response, error) {
	return await[kafkago.Response](ctx, t.send(ctx, request))
}
