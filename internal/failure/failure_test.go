package failure_test

import (
	"context"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/failure"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func TestAnErrorKeepsItsStatusWhenItIsWrapped(t *testing.T) {
	for status, err := range []error{
		context.DeadlineExceeded, &fs.PathError{Err: fs.ErrPermission}, new(parser.Fault), config.Errorf("%w", kafka.ErrFenced),
	} {
		assert.EqualValues(t, status+1, failure.KindOf(fmt.Errorf("reading: %w", err)))
	}
}
