package testrun

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// SmallBatches configures a topic whose batches stay within a size even uncompressed.
func SmallBatches(size string) map[string]string {
	return map[string]string{"max.message.bytes": size, "compression.type": "snappy"}
}

// ErrCut makes a broker cut the connection.
var ErrCut = errors.New("the connection is cut")

// On calls react with each request of a kind, counted from 1. A response or an error takes the place of the broker's; an error cuts the connection.
func (c *Cluster) On(key kmsg.Key, react func(n int64, request kmsg.Request) (kmsg.Response, error)) {
	var count atomic.Int64
	c.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response, err := react(count.Add(1), request)
		return response, err, response != nil || err != nil
	})
}

// ProduceError answers every partition of a produce request with a code.
func ProduceError(request kmsg.Request, code int16) *kmsg.ProduceResponse {
	response := &kmsg.ProduceResponse{Version: request.GetVersion()}
	if produce, ok := request.(*kmsg.ProduceRequest); ok {
		for _, asked := range produce.Topics {
			answered := kmsg.ProduceResponseTopic{Topic: asked.Topic}
			for _, partition := range asked.Partitions {
				answered.Partitions = append(answered.Partitions, kmsg.ProduceResponseTopicPartition{Partition: partition.Partition, ErrorCode: code})
			}
			response.Topics = append(response.Topics, answered)
		}
	}
	return response
}

// A lossyListener's connections lose a response now and then, after the broker has acted on the request.
type lossyListener struct {
	net.Listener
	lose func() bool
}

type lossyConn struct {
	net.Conn
	lose func() bool
}

func (l lossyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return lossyConn{conn, l.lose}, err
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.lose() {
		return 0, errors.Join(ErrCut, c.Close())
	}
	return c.Conn.Write(p)
}

// Lossy makes a cluster's connections lose a response whenever lose says so.
func Lossy(lose func() bool) kfake.Opt {
	return kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
		return lossyListener{listener, lose}, err
	})
}

// Ration refuses requests with records once the allowance that it returns is used up.
func (c *Cluster) Ration() (allowance *atomic.Int64) {
	allowance = new(atomic.Int64)
	c.On(kmsg.Produce, func(_ int64, request kmsg.Request) (kmsg.Response, error) {
		if produce, _ := request.(*kmsg.ProduceRequest); produce.Topics[0].Topic != CheckpointTopic && allowance.Add(-1) < 0 {
			return ProduceError(request, kerr.TopicAuthorizationFailed.Code), nil
		}
		return nil, nil
	})
	return allowance
}

// A Meddler is an output that calls a function before its first write, while the run is under way.
type Meddler struct {
	bytes.Buffer
	Meddle func()
}

func (m *Meddler) Write(p []byte) (int, error) {
	if m.Len() == 0 {
		m.Meddle()
	}
	return m.Buffer.Write(p)
}
