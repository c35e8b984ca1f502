// Package format turns transactions into the records that are published. Each of its folders is one [Format].
//
// A [Unit] of work needs nothing but itself, so [Encoder]s on every core can
// turn units into [Chunk]s of text. One [Cutter] then takes the chunks in
// order, and makes records of them.
package format

import (
	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A Format says what records a transaction makes. Any goroutine may use it.
type Format interface {
	Traits() Traits
	// Publishes reports whether the format has records for a change.
	Publishes(*txn.Change) bool
	// PlanColumn chooses how a column is written. It has no name yet, and all of its shape share the result.
	PlanColumn(*value.Column)
	PlanTable(*Table) (Plan, error)
	// Begin and End are called around the changes of each piece.
	Begin(*Encoder)
	End(*Encoder)
	// NewFiller returns what fills the holes of one run's records, in order. It is nil if they have none.
	NewFiller() Filler
}

// A Plan writes the changes of one table.
type Plan interface {
	Encode(*Encoder, *txn.Change) error
}

// A Filler appends the text that only a record's place in its transaction can tell.
type Filler func(dst []byte, r *Record) []byte

// Traits are what a format asks of the pipeline.
type Traits struct {
	Topics Topics
	// NeedsRows is true if it can publish neither DML as text, nor an image that leaves out columns.
	NeedsRows bool
	// NeedsExecuted asks for [Piece.Executed].
	NeedsExecuted bool
	// Copies is how often the format and its cutter hold a record's text besides, at most.
	Copies int
	// NewGuide is set if a piece needs to know of those before it.
	NewGuide func() Guide

	ReadBack
}

// A Guide is a format's part in the stage that fills units, and so sees them in order. It lasts for one run.
type Guide interface {
	// Begin returns [Piece.Own] for the next piece of a unit. It has definitions if its transaction has statements.
	Begin(*Unit, *Piece, *schema.View) any
	// End is shown each unit before that is handed on.
	End(*Unit)
	// NeedsColumns reports whether the plan for a statement must have its table's.
	NeedsColumns(*txn.Statement) bool
}
