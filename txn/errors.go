package txn

import "github.com/binlog2kafka/binlog2kafka/parser"

// Faults that leave no transaction to return.
var (
	ErrUnfinished = &parser.Fault{
		Problem: "a transaction begins here and never ends",
		Remedy:  "None of it was published. If the copy was cut short, or taken while the server was writing, copy the file again",
	}
	ErrOutOfPlace = &parser.Fault{
		Problem: "the event is out of place",
		Remedy:  "Events are missing or damaged here: restore the file from another copy",
	}
	ErrUnknownEvent = &parser.Fault{
		Problem: "a transaction holds an event of an unknown type, which may carry changes",
		Remedy:  "If the file is not damaged, it comes from a newer server than this version reads: upgrade",
	}
)

// Faults that come with the whole group that they are about: see [Assembler.Add].
var (
	ErrIncident = &parser.Fault{
		Problem: "the server logged that changes are missing here",
		Remedy:  "No replay can restore them: find the cause in the server's error log, and take a new snapshot of the tables that it names. To go on without them, use `binlog2kafka reset --to`, or --start-position",
	}
	ErrRolledBackStatement = &parser.Fault{
		Problem: "a transaction that was rolled back holds a statement, which may have changed a MyISAM table for good",
		Remedy:  "Look at it with mysqlbinlog; to go on without it, set source.allow_rolled_back_statements",
	}
	ErrUnpreparedCommit = &parser.Fault{
		Problem: "an XA COMMIT has no XA PREPARE in the input, so its rows are missing",
		Remedy: "Add the earlier files and start over, where the pipeline has begun with `binlog2kafka reset`, which publishes all again; " +
			"to go on without those rows, set source.allow_unprepared_commits",
	}
	errWhichSavepoint = &parser.Fault{
		Problem: "ROLLBACK TO can mean either of two savepoints, whose names differ only in backticks that this server may not have escaped",
		Remedy: "The log can't tell which rows were undone: take a new snapshot of the transaction's tables. " +
			"To go on without it, give the next one's offset from `binlog2kafka inspect` to `binlog2kafka reset --to`, or to --start-position",
	}
)

// A Notice tells of something that was passed over, and is no error.
type Notice struct {
	Position
	Kind NoticeKind
	Type parser.EventType
}

// NoticeKind says what was passed over.
type NoticeKind uint8

// The kinds of notice.
const (
	// UnknownEvent is of a type that isn't known, and is marked as ignorable or lies between transactions.
	UnknownEvent NoticeKind = iota + 1
	// LoadDataFile is the content of a LOAD DATA's file that is larger than [MaxLoadedFile].
	LoadDataFile
	// UndoneStatement was dropped for a ROLLBACK TO, though it may have changed a MyISAM table for good.
	UndoneStatement
)
