package kafka

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// A layout is what a transport has been told of the cluster. It is believed until an error.
type layout struct {
	brokers map[int32]string     // their addresses, by their ids and by their roles
	topics  map[string]placement // those that have been asked for
}

// The roles that a broker can have.
const (
	theController  = -2
	theSeed        = -3
	theCoordinator = -4
)

// topicsAtOnce bounds a request about topics.
const topicsAtOnce = 500

// knownAddress returns "" for a broker that is not known.
func (t *transport) knownAddress(id int32) string {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.known.brokers[id]
}

func (t *transport) remember(role int32, address string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.known.brokers[role] = address
}

func (t *transport) forget() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.known = layout{brokers: map[int32]string{}, topics: map[string]placement{}}
}

func addressOf(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// A placement has the address of each partition's leader, or "" while it has none; or else why the topic can't be used.
type placement struct {
	leaders []string
	id      string
	err     error
}

// place asks for those of some topics that are not known.
func (t *transport) place(ctx context.Context, topics ...string) (map[string]placement, error) {
	found := make(map[string]placement, len(topics))
	var unknown []string
	t.lock.Lock()
	for _, name := range topics {
		found[name] = t.known.topics[name]
		if found[name].leaders == nil {
			found[name], unknown = placement{err: kafkago.LeaderNotAvailable}, append(unknown, name)
		}
	}
	t.lock.Unlock()
	return found, t.placeAnew(ctx, unknown, found)
}

// placeAnew believes nothing that is known.
func (t *transport) placeAnew(ctx context.Context, topics []string, into map[string]placement) error {
	for some := range slices.Chunk(topics, topicsAtOnce) {
		if err := t.learn(ctx, some, into); err != nil {
			clear(into)
			return err
		}
	}
	return nil
}

// learn asks for the brokers, and for some topics.
func (t *transport) learn(ctx context.Context, topics []string, into map[string]placement) error {
	answer, err := await[protocol.Message](ctx, t.send(ctx, idRequest{&metadata.Request{TopicNames: topics}}))
	if err != nil {
		return err
	}
	response, _ := answer.(*idResponse)
	if plain, isPlain := answer.(*metadata.Response); isPlain {
		response = &idResponse{Response: *plain}
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	for _, broker := range response.Brokers {
		t.known.brokers[broker.NodeID] = addressOf(broker.Host, broker.Port)
	}
	t.known.brokers[theController] = cmp.Or(t.known.brokers[response.ControllerID], t.known.brokers[theSeed])
	for _, topic := range response.Topics {
		if topic.ErrorCode != 0 {
			into[topic.Name] = placement{err: kafkago.Error(topic.ErrorCode)}
			continue
		}
		slices.SortFunc(topic.Partitions, func(a, b metadata.ResponsePartition) int { return cmp.Compare(a.PartitionIndex, b.PartitionIndex) })
		p := placement{id: response.ids[topic.Name]}
		for _, partition := range topic.Partitions {
			p.leaders = append(p.leaders, t.known.brokers[partition.LeaderID])
		}
		if p.leaders == nil {
			p.err = kafkago.LeaderNotAvailable
		}
		t.known.topics[topic.Name], into[topic.Name] = p, p
	}
	return nil
}

func (p placement) leader(index int32) (string, error) {
	switch {
	case p.err != nil:
		return "", p.err
	case int(index) >= len(p.leaders):
		return "", kafkago.UnknownTopicOrPartition
	case p.leaders[index] == "":
		return "", kafkago.LeaderNotAvailable
	}
	return p.leaders[index], nil
}

func (t *transport) leader(ctx context.Context, of Partition) (string, error) {
	placed, err := t.place(ctx, of.Topic)
	if err != nil {
		return "", err
	}
	return placed[of.Topic].leader(of.Index)
}

func (t *transport) broker(ctx context.Context, id int32) (string, error) {
	if t.knownAddress(id) == "" {
		if err := t.learn(ctx, []string{}, nil); err != nil {
			return "", err
		}
	}
	if address := t.knownAddress(id); address != "" {
		return address, nil
	}
	return "", protocol.ErrNoLeader
}

// coordinator returns the address of the pipeline's.
func (t *transport) coordinator(ctx context.Context) (string, error) {
	if address := t.knownAddress(theCoordinator); address != "" {
		return address, nil
	}
	request := &findcoordinator.Request{Key: t.options.Pipeline, KeyType: int8(kafkago.CoordinatorKeyTypeTransaction)}
	found, err := await[*findcoordinator.Response](ctx, t.send(ctx, request))
	if err != nil {
		return "", err
	} else if found.ErrorCode != 0 {
		return "", kafkago.Error(found.ErrorCode)
	}
	address := addressOf(found.Host, found.Port)
	t.remember(theCoordinator, address)
	return address, nil
}

// groupByLeader puts the items of one topic together in each group. With an error it returns those that have a leader.
func groupByLeader[T any](ctx context.Context, t *transport, items []T, partitionOf func(T) Partition) (map[string][]T, error) {
	items = slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(partitionOf(a).Topic, partitionOf(b).Topic) })
	topics := make([]string, len(items))
	for i, item := range items {
		topics[i] = partitionOf(item).Topic
	}
	placed, err := t.place(ctx, slices.Compact(topics)...)
	if err != nil {
		return nil, err
	}
	groups := map[string][]T{}
	for _, item := range items {
		p := partitionOf(item)
		if leader, why := placed[p.Topic].leader(p.Index); why != nil {
			err = cmp.Or(err, error(&partitionError{p, why}))
		} else {
			groups[leader] = append(groups[leader], item)
		}
	}
	return groups, err
}
