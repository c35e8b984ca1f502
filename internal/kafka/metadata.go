package kafka

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// kafka-go speaks Metadata up to version 8, and topics have had their ids since version 10.
const metadataWithIDs = 10

// An idRequest asks for the metadata of some topics, with their ids. It is sent as version 8 to a broker that has no later one.
type idRequest struct{ *metadata.Request }

// An idResponse is the answer to that. A topic's id is empty if the cluster gives none.
type idResponse struct {
	metadata.Response
	ids map[string]string
}

// encode returns the request with its size and header. A count or a length is one more than it says, and a zero ends each struct.
//
//	| size 4 | key 2 | version 2 | number 4 | length 2, client id | 0 | count | id 16, length, name, 0 | ... | three flags | 0 |
func (r idRequest) encode(number int32, clientID string) []byte {
	order := binary.BigEndian
	wire := order.AppendUint32(order.AppendUint16(order.AppendUint16(make([]byte, 4), uint16(protocol.Metadata)), metadataWithIDs), uint32(number))
	wire = append(append(order.AppendUint16(wire, uint16(len(clientID))), clientID...), 0)
	wire = binary.AppendUvarint(wire, uint64(len(r.TopicNames))+1)
	for _, name := range r.TopicNames {
		wire = append(append(binary.AppendUvarint(append(wire, make([]byte, 16)...), uint64(len(name))+1), name...), 0)
	}
	wire = append(wire, 0, 0, 0, 0)
	order.PutUint32(wire, uint32(len(wire)-4))
	return wire
}

// readIDResponse returns the number of the request that it answers.
//
//	| size 4 | number 4 | throttle 4 | brokers: id 4, host, port 4, rack | cluster | controller 4 |
//	| topics: error 2, name, id 16, internal 1, partitions, operations 4 |
//	| partitions: error 2, index 4, leader 4, epoch 4, three lists of brokers |
func readIDResponse(from io.Reader) (int32, protocol.Message, error) {
	f, r := readMessage(from, new(bytes.Buffer)), &idResponse{ids: map[string]string{}}
	number := f.int32()
	f.skipTags()
	r.ThrottleTimeMs = f.int32()
	f.each(func() {
		r.Brokers = append(r.Brokers, metadata.ResponseBroker{NodeID: f.int32(), Host: f.text(), Port: f.int32(), Rack: f.text()})
	})
	r.ClusterID, r.ControllerID = f.text(), f.int32()
	f.each(func() {
		topic := metadata.ResponseTopic{ErrorCode: f.int16(), Name: f.text()}
		if id := f.take(16 + 1)[:16]; [16]byte(id) != [16]byte{} {
			r.ids[topic.Name] = base64.RawURLEncoding.EncodeToString(id) // as kafka-topics.sh shows it
		}
		f.each(func() {
			f.take(2)
			topic.Partitions = append(topic.Partitions, metadata.ResponsePartition{PartitionIndex: f.int32(), LeaderID: f.int32(), LeaderEpoch: f.int32()})
			for range 3 {
				f.take(4 * f.length())
			}
		})
		f.take(4)
		r.Topics = append(r.Topics, topic)
	})
	return number, r, f.err
}
