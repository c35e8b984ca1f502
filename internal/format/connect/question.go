package connect

import (
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// A Question appends what a transform must know of the encoder's row. Rows with one answer share a program.
type Question func(e *format.Encoder, dst []byte) []byte

// Ask returns the answer, or fails so that the transform is called again with one. A transform may ask once.
func (r *Record) Ask(q Question) ([]byte, error) {
	if r.answer == nil {
		return nil, &variants{question: q}
	}
	return r.answer, nil
}

// mostAnswers is in bytes. A program takes some tens of times as much as its answer.
const mostAnswers, leastAnswer = 256 << 10, 128

// variants are a program's for the answers to its question.
type variants struct {
	question Question
	lock     sync.RWMutex
	programs cache.Map[string, *Program]
}

func (*variants) Error() string { return ErrPerRow.Error() }
func (*variants) Unwrap() error { return ErrPerRow }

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
	answered.answer, answered.isOfRow = append([]byte{}, e.Answer...), true
	own, err := p.chain.compile(answered, p.rest)
	if weight := leastAnswer + len(e.Answer); err == nil && weight <= mostAnswers/16 {
		v.lock.Lock()
		defer v.lock.Unlock()
		v.programs.Limit = mostAnswers
		v.programs.Put(string(e.Answer), own, weight)
	}
	return own, err
}
