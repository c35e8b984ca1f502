package exporter

import (
	"cmp"
	"context"
	"fmt"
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
	lines []byte
}

// imagineTopic returns one as a run with these settings would create it.
func (r *replay) imagineTopic(name string) (*kafka.Topic, error) {
	return new(kafka.DefaultTopic(name, r.creation())), nil
}

func (r *replay) dump(ctx context.Context, book *ledger) error {
	from, err := r.begin(ctx, &book.state, nil)
	if err != nil {
		return err
	}
	defer from.close()
	routes, err := r.newRouter(book, r.imagineTopic)
	if err != nil {
		return err
	}
	p := &printer{replay: r, book: book}
	err = r.pump(ctx, from, book, routes.admit, p)
	return cmp.Or(p.flush(), err)
}

func (p *printer) write(record *format.Record) error {
	isLarge := len(record.Value) >= printSize && !p.Records
	if len(p.lines) >= printSize || isLarge {
		if err := p.flush(); err != nil {
			return err
		}
	}
	switch {
	case isLarge: // it is worth a write of its own, with no copy
		if err := p.print(record.Value); err != nil {
			return err
		}
	case p.Records:
		p.lines = appendRecord(p.lines, record)
	case record.Tombstone:
		p.lines = append(p.lines, "null"...)
	default:
		p.lines = append(p.lines, record.Value...)
	}
	p.lines = append(p.lines, '\n')
	return nil
}

func appendRecord(dst []byte, record *format.Record) []byte {
	dst = jsontext.AppendString(append(dst, `{"topic":`...), []byte(record.Topic))
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(record.Partition), 10)
	dst = append(appendNullable(append(dst, `,"key":`...), record.Key), `,"headers":{`...)
	for i, header := range record.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsontext.AppendString(append(jsontext.AppendString(dst, []byte(header.Name)), ':'), header.Value)
	}
	return append(appendNullable(append(dst, `},"value":`...), record.Value), '}')
}

func appendNullable(dst, text []byte) []byte {
	if text == nil {
		return append(dst, "null"...)
	}
	return jsontext.AppendString(dst, text)
}

func (p *printer) boundary() error { return nil }

func (p *printer) idle() error { return p.flush() }

func (p *printer) print(text []byte) error {
	if _, err := p.Output.Write(text); err != nil {
		p.book.state = state{}
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}

func (p *printer) flush() error {
	lines, done := p.lines, p.book.take()
	p.lines = lines[:0]
	if len(lines) > 0 {
		if err := p.print(lines); err != nil {
			return err
		}
	}
	if done.state.hasBegun() {
		p.settle(done)
	}
	return nil
}
