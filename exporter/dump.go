package exporter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// printSize makes writes few, and keeps them in the processor's cache.
const printSize = 256 << 10

// A printer is the sink that writes lines.
type printer struct {
	*replay
	book  *ledger
	topic kafka.Topic
	lines []byte
}

// imaginedTopic is the one that a run with these settings would create.
func (r *replay) imaginedTopic() kafka.Topic {
	return kafka.DefaultTopic(cmp.Or(r.Config.Kafka.Topic, "binlog"), kafka.Creation(r.Config.Kafka.Create))
}

func (r *replay) dump(ctx context.Context) error {
	book := new(ledger)
	p := &printer{replay: r, book: book, topic: r.imaginedTopic()}
	from, err := r.begin(ctx, &book.state, &p.topic, nil)
	if err != nil {
		return err
	}
	defer from.close()
	err = r.pump(ctx, from, book, p)
	return cmp.Or(p.flush(), err)
}

func (p *printer) write(record *format.Record) error {
	if len(p.lines) >= printSize {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if p.Records {
		p.lines = p.appendRecord(p.lines, record)
	} else {
		p.lines = append(p.lines, record.Value...)
	}
	p.lines = append(p.lines, '\n')
	return nil
}

func (p *printer) appendRecord(dst []byte, record *format.Record) []byte {
	to := p.route(record, &p.topic)
	dst = jsontext.AppendString(append(dst, `{"topic":`...), []byte(to.Topic))
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(to.Index), 10)
	dst = append(jsontext.AppendString(append(dst, `,"key":`...), record.Key), `,"headers":`...)
	separator := byte('{')
	for header := range slices.Chunk(recordHeaders, 2) {
		dst = append(jsontext.AppendString(append(dst, separator), []byte(header[0])), ':')
		dst, separator = jsontext.AppendString(dst, []byte(header[1])), ','
	}
	return append(jsontext.AppendString(append(dst, `},"value":`...), record.Value), '}')
}

func (p *printer) boundary() error { return nil }

func (p *printer) flush() error {
	lines, done := p.lines, p.book.take()
	p.lines = lines[:0]
	if len(lines) > 0 {
		if _, err := p.Output.Write(lines); err != nil {
			p.book.state = state{}
			return fmt.Errorf("writing the output: %w", err)
		}
	}
	if done.state.hasBegun() {
		p.settle(done)
	}
	return nil
}
