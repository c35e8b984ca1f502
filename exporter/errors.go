package exporter

import "github.com/binlog2kafka/binlog2kafka/internal/failure"

// Kind says what an error asks of the operator. Its number is the command's exit status.
type Kind int

// The kinds of error.
const (
	Other    Kind = 1 // another try may get past it
	Settings Kind = 2 // wrong settings, topics or permissions
	Input    Kind = 3 // damaged, incomplete or unsupported input
	Fenced   Kind = 4 // another instance took over the pipeline
)

func (k Kind) String() string { return failure.Kind(k).String() }

// KindOf classifies an error from this package.
func KindOf(err error) Kind { return Kind(failure.KindOf(err)) }

// ErrUnreachable says that no broker has answered.
var ErrUnreachable = failure.ErrUnreachable
