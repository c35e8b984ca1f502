package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/binlog2kafka/binlog2kafka/config"
)

var (
	// ErrFenced says that another instance owns the pipeline now.
	ErrFenced = errors.New("another instance took over this pipeline")
	// ErrRecordTooLarge says that the topic refuses a batch of one record.
	ErrRecordTooLarge = errors.New("the record is larger than the topic allows")
	// ErrMayNotRead says that the client lacks the permission to read a data topic.
	ErrMayNotRead = errors.New("this client may not read it")

	// errLagging marks an answer from a broker that is behind the others.
	errLagging = errors.New("the broker's answer is out of date")
)

// An inDoubtError leaves the outcome of the open transaction in doubt. Only the
// checkpoint can tell it, so each leads to the same recovery.
type inDoubtError struct{ cause error }

func (s *inDoubtError) Error() string { return s.cause.Error() }
func (s *inDoubtError) Unwrap() error { return s.cause }

// A partitionError is about one partition of several.
type partitionError struct {
	Partition
	cause error
}

func (e *partitionError) Error() string {
	return fmt.Sprintf("partition %d of topic %q: %v", e.Index, e.Topic, e.cause)
}
func (e *partitionError) Unwrap() error { return e.cause }

type reaction uint8

const (
	unknownError reaction = iota // recover a few times, then give up
	retry
	reconnect // ask anew which broker has what, then retry
	recoverNow
	giveUp
)

// Codes that kafka-go has no names for.
const (
	operationNotAttempted = kafkago.Error(55)
	transactionAbortable  = kafkago.Error(120)
)

var reactions = map[kafkago.Error]reaction{
	kafkago.UnknownTopicOrPartition: reconnect, kafkago.LeaderNotAvailable: reconnect, kafkago.NotLeaderForPartition: reconnect,
	kafkago.BrokerNotAvailable: reconnect, kafkago.ReplicaNotAvailable: reconnect, kafkago.NetworkException: reconnect,
	kafkago.GroupCoordinatorNotAvailable: reconnect, kafkago.NotCoordinatorForGroup: reconnect, kafkago.NotController: reconnect,
	kafkago.KafkaStorageError: reconnect, kafkago.FencedLeaderEpoch: reconnect, kafkago.UnknownLeaderEpoch: reconnect,
	kafkago.OffsetOutOfRange: reconnect, kafkago.SASLAuthenticationFailed: reconnect,

	kafkago.RequestTimedOut: retry, kafkago.GroupLoadInProgress: retry, kafkago.NotEnoughReplicas: retry,
	kafkago.NotEnoughReplicasAfterAppend: retry, kafkago.OffsetNotAvailable: retry, kafkago.ConcurrentTransactions: retry,
	kafkago.ThrottlingQuotaExceeded: retry,

	kafkago.OutOfOrderSequenceNumber: recoverNow, kafkago.DuplicateSequenceNumber: recoverNow, kafkago.InvalidProducerEpoch: recoverNow,
	kafkago.InvalidTransactionState: recoverNow, kafkago.InvalidProducerIDMapping: recoverNow, kafkago.UnknownProducerId: recoverNow,
	kafkago.ProducerFenced: recoverNow, transactionAbortable: recoverNow,
	kafkago.MessageSizeTooLarge: recoverNow, kafkago.RecordListTooLarge: recoverNow,
}

// remedies has the errors that no retry gets past.
var remedies = map[kafkago.Error]string{
	kafkago.TopicAuthorizationFailed:           "Allow this client Write on the data topics, and Read and Write on the checkpoint topic",
	kafkago.ClusterAuthorizationFailed:         "Allow this client IdempotentWrite on the cluster",
	kafkago.TransactionalIDAuthorizationFailed: "Allow this client Write on the transactional id, which is the pipeline's name",
	kafkago.InvalidTopic:                       "Correct kafka.topic or kafka.checkpoint_topic",
	kafkago.InvalidRequiredAcks:                "Use a broker that takes acks=all",
	kafkago.InvalidTimestamp:                   "Set kafka.timestamp to publish, or raise the topic's message.timestamp.before.max.ms",
	kafkago.UnsupportedVersion:                 "Use brokers that support transactions",
	kafkago.InvalidRequest:                     "The broker's log says why",
	kafkago.UnsupportedForMessageFormat:        "Raise the topic's message.format.version to 0.11 or later",
	kafkago.InvalidTransactionTimeout:          "Lower kafka.transaction_timeout to the broker's transaction.max.timeout.ms",
	kafkago.UnsupportedCompressionType:         "Choose another kafka.compression",
	kafkago.InvalidRecord:                      "The topic refuses the records: the broker's log says why",
	kafkago.InvalidReplicationFactor:           "Lower kafka.create.replication to the number of brokers",
	kafkago.InvalidPartitionNumber:             "Correct kafka.create.partitions",
	kafkago.InvalidConfiguration:               "Correct kafka.create.configs",
	kafkago.PolicyViolation:                    "Create the topic as the cluster's policy asks",
}

func reactionTo(err error) reaction {
	if _, refused := errors.AsType[*config.Error](err); refused {
		return giveUp
	}
	if _, isDenial := errors.AsType[*denial](err); isDenial {
		return reconnect
	}
	if code, ok := errors.AsType[kafkago.Error](err); ok {
		if remedies[code] != "" {
			return giveUp
		}
		return reactions[code]
	}
	_, isNetwork := errors.AsType[net.Error](err)
	if isNetwork || isAny(err, io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, context.DeadlineExceeded,
		errLagging, errOpenTransaction, errNoRecords, protocol.ErrNoLeader) {
		return reconnect
	}
	return unknownError
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// classify turns the last error of a step into a refusal or an inDoubtError.
func classify(step string, err error) error {
	if _, refused := errors.AsType[*config.Error](err); refused {
		return err
	}
	if code, _ := errors.AsType[kafkago.Error](err); remedies[code] != "" {
		return config.Errorf("%s: %w. %s", step, err, remedies[code])
	}
	return &inDoubtError{fmt.Errorf("%s: %w", step, err)}
}
