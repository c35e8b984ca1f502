// Package sink has the places that a pipeline's records go to: lines of text, Kafka, and a meter in Kafka's place.
// Its router is the gate that gives each record its partition.
package sink

import (
	"encoding/base64"
	"fmt"
	"io"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
)

// printSize makes writes few, and keeps them in the processor's cache.
const printSize = 256 << 10

// A Printer is the sink that writes lines.
type Printer struct {
	Output io.Writer
	// Records makes each line an object with the topic, partition, key and headers too.
	Records bool
	// Binary makes a line that has only a value base64.
	Binary bool
	// Class, if set, begins the next such object.
	Class string
	// Published is told of what has been written.
	Published func(*pipeline.Receipt)

	lines   []byte
	objects objectWriter
}

// isLarge reports whether a record is worth writes of its own, with no copy.
func isLarge(r *format.Record) bool { return len(r.Value) >= printSize }

// Fits is false once enough has gathered for a write.
func (p *Printer) Fits(r *format.Record) bool { return len(p.lines) < printSize && !isLarge(r) }

// Boundary never asks for a flush.
func (*Printer) Boundary() bool { return false }

// Write adds a line.
func (p *Printer) Write(r *format.Record) (err error) {
	switch {
	case isLarge(r):
		err = p.printLarge(r)
	case p.Records:
		p.lines = p.objects.appendRecord(p.lines, p.Class, r)
	case p.Binary && !r.Tombstone:
		p.lines = base64.StdEncoding.AppendEncode(p.lines, r.Value)
	case r.Tombstone:
		p.lines = append(p.lines, "null"...)
	default:
		p.lines = append(p.lines, r.Value...)
	}
	p.lines = append(p.lines, '\n')
	return err
}

// printLarge encodes a value a piece at a time. It leaves the end of the line to be written.
func (p *Printer) printLarge(r *format.Record) error {
	encode := base64.StdEncoding.AppendEncode
	switch {
	case p.Records && isText(r.Value):
		p.lines = append(p.objects.appendLead(p.lines, p.Class, r), `"value":"`...)
		encode = func(dst, piece []byte) []byte {
			dst, _ = jsontext.AppendEscaped(dst, piece)
			return dst
		}
	case p.Records:
		p.lines = append(p.objects.appendLead(p.lines, p.Class, r), `"value_base64":"`...)
	case !p.Binary:
		return p.print(r.Value)
	}
	for piece := range slices.Chunk(r.Value, printSize/4*3) {
		p.lines = encode(p.lines, piece)
		if err := p.print(p.lines); err != nil {
			return err
		}
		p.lines = p.lines[:0]
	}
	if p.Records {
		p.lines = append(p.lines, `"}`...)
	}
	return nil
}

// Flush writes the lines.
func (p *Printer) Flush(done *pipeline.Receipt) error {
	if len(p.lines) > 0 {
		if err := p.print(p.lines); err != nil {
			return err
		}
	}
	p.lines = p.lines[:0]
	p.Published(done)
	return nil
}

func (p *Printer) print(text []byte) error {
	if _, err := p.Output.Write(text); err != nil {
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}
