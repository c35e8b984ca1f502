package connect

import (
	"errors"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Question appends what a transform must know of the encoder's row. Rows with one answer share a program.
type Question func(e *format.Encoder, dst []byte) []byte

// Ask returns the answer, or fails so that the transform is called again with one. A transform may ask once.
func (r *Record) Ask(q Question) ([]byte, error) {
	if r.answer == nil {
		return nil, &variants{question: q, settle: func(r *Record, answer []byte) { r.answer, r.isOfRow = answer, true }}
	}
	return r.answer, nil
}

// mostAnswers is in bytes. A program takes some tens of times as much as its answer.
const mostAnswers, leastAnswer = 256 << 10, 128

// variants are a program's for the answers to its question.
type variants struct {
	question Question
	settle   func(r *Record, answer []byte)
	lock     sync.RWMutex
	programs cache.Map[string, *Program]
}

func (*variants) Error() string { return ErrPerRow.Error() }
func (*variants) Unwrap() error { return ErrPerRow }

// A sometimesNull error is about such a value.
type sometimesNull struct{ *Value }

func (sometimesNull) Error() string { return ErrPerRow.Error() }
func (sometimesNull) Unwrap() error { return ErrPerRow }

// variantsFor returns nil for an [ErrPerRow] that only the whole row can settle.
func variantsFor(r *Record, err error) *variants {
	v, isAboutNull := errors.AsType[sometimesNull](err)
	if !isAboutNull || v.Value != r.Key && v.Value != r.Value {
		asked, _ := errors.AsType[*variants](err)
		return asked
	}
	return &variants{
		question: func(e *format.Encoder, dst []byte) []byte {
			_, isThere := v.Read(e)
			return append(dst, byte(Truth(isThere).Int))
		},
		settle: func(r *Record, answer []byte) {
			settled := Null(v.Schema)
			if answer[0] != 0 {
				*settled = *v.Value
				settled.isThere = true
			}
			for _, part := range [...]**Value{&r.Key, &r.Value} {
				if *part == v.Value {
					*part = settled
				}
			}
		},
	}
}

// forRow returns the program that applies the next of those transforms which must see the encoder's row.
func (p *Program) forRow(e *format.Encoder) (*Program, error) {
	v := p.variants
	if v == nil {
		return p.chain.compile(p.record.For(e), p.rest)
	}
	e.Answer = v.question(e, e.Answer[:0])
	v.lock.RLock()
	own, isKnown := cache.GetBytes(&v.programs, e.Answer)
	if v.lock.RUnlock(); isKnown {
		return own, nil
	}
	answered := p.record
	v.settle(&answered, append([]byte{}, e.Answer...))
	own, err := p.chain.compile(answered, p.rest)
	if weight := leastAnswer + len(e.Answer); err == nil && weight <= mostAnswers/16 {
		v.lock.Lock()
		defer v.lock.Unlock()
		v.programs.Limit = mostAnswers
		v.programs.Put(string(e.Answer), own, weight)
	}
	return own, err
}
