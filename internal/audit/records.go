package audit

import (
	"cmp"
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/spill"
)

// printRecords prints the log's changes, then the dump's rows, and then the topics' own records.
func (c *check) printRecords(ctx context.Context) (err error) {
	l := c.tally.listed
	if l == nil {
		return nil
	}
	printer := &sink.Printer{Output: c.Records, Records: true, Published: func(*pipeline.Receipt) {}}
	put := func(class string, r *format.Record) (err error) {
		if printer.Class = class; !printer.Fits(r) {
			err = printer.Flush(nil)
		}
		return cmp.Or(err, printer.Write(r))
	}
	putting := func(changes *spill.Sorter[listed]) Output {
		return showing(func(r *format.Record, _ *checkpoint.State) error {
			if changes.Peek() == nil {
				return source.ErrStop
			} else if found, isListed := l.take(changes, r); isListed {
				c.comparison.Place(r)
				return put(l.names[found.class], r)
			}
			return nil
		})
	}
	if l.changes.Peek() != nil {
		_, err = c.reading(putting(&l.changes)).read(ctx, c.start)
	}
	if errors.Is(err, source.ErrStop) || l.changes.Peek() == nil && source.IsBadInput(err) {
		err = nil
	}
	if err == nil && l.rows.Peek() != nil {
		err = c.readDump(ctx, c.dumpTables, putting(&l.rows))
	}
	if err == nil {
		err = l.eachFetched(ctx, c.topics, func(found *listed, in kafka.Partition, fetched *kafka.Fetched) error {
			r := &format.Record{Topic: in.Topic, Partition: in.Index, Key: fetched.Key, Value: fetched.Value}
			for _, header := range fetched.Headers {
				r.Headers = append(r.Headers, format.Header{Name: header.Key, Value: header.Value})
			}
			return put(l.names[found.class], r)
		})
	}
	return cmp.Or(err, l.err(), printer.Flush(nil))
}
