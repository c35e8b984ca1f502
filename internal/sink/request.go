package sink

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A request is what one round of Produce requests carries: a batch for each of some partitions.
type request struct {
	batches  []*kafka.Batch
	size     int
	largest  int             // of its batches
	first    config.Position // of its first record's transaction
	oversize bool            // it is one record, larger than a batch should be
	receipt  *pipeline.Receipt

	compressed chan error
	storedSize int
	weight     int64 // in the batcher's room
	// rounds has the batches once they are compressed. There is more than one if some had to be split.
	rounds [][]*kafka.Packed
}

// compress returns by how much the batch that shrank least did, of those that are large enough to tell; or zero.
func (q *request) compress(with kafka.Compressor, limit int) (ratio float64, err error) {
	for _, batch := range q.batches {
		size := batch.Size()
		parts, err := with.CompressWithin(batch, limit)
		if err != nil {
			return 0, err
		}
		stored := 0
		for round, part := range parts {
			if round == len(q.rounds) {
				q.rounds = append(q.rounds, nil)
			}
			q.rounds[round] = append(q.rounds[round], part)
			stored += part.StoredSize()
		}
		q.storedSize += stored
		if own := float64(size) / float64(stored); size >= limit/4 && (ratio == 0 || own < ratio) {
			ratio = own
		}
	}
	return ratio, nil
}

// tooLarge returns the error for a request whose record the topic refuses.
func (q *request) tooLarge(cause error) error {
	return &parser.Error{File: q.first.File, Offset: q.first.Offset, Err: errRecordTooLarge.With("%v", cause)}
}

var errRecordTooLarge = &parser.Fault{
	Problem: "a record of this transaction does not fit in the topic",
	Remedy: "Raise the topic's max.message.bytes and run again; or in the transaction format set output.oversize to omit, " +
		"which publishes a row's largest values as their size and SHA-256; " +
		"or drop the column with filter.columns.drop, and run `binlog2kafka reset --filter`",
}
