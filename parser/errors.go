package parser

import (
	"errors"
	"fmt"
)

// A Fault is one kind of bad input. Trying again does not get past it, which
// sets it apart from a failed read. Match a kind with [errors.Is].
type Fault struct {
	Problem string
	Remedy  string
}

func (f *Fault) Error() string { return f.Problem }

// With returns an error of this kind with a detail, which must hold no row data.
func (f *Fault) With(format string, args ...any) error {
	return fmt.Errorf("%w: %s", f, fmt.Sprintf(format, args...))
}

const (
	copyAgain = "Copy the file again from the server or from another backup"
	restore   = "The file is damaged here: restore it from another copy"
)

// The kinds of bad input.
var (
	ErrNotBinlog = &Fault{"not a binlog", "Give the server's own binary log files; if this is one, restore it from another copy"}
	ErrEncrypted = &Fault{"the binlog is encrypted", "Fetch a plain copy from a server that has the key, with mysqlbinlog or mariadb-binlog --read-from-remote-server --raw"}
	ErrNoFormat  = &Fault{"the log does not begin with a format description", copyAgain}
	ErrCutHeader = &Fault{"the log ends inside an event's header", copyAgain}
	ErrCutBody   = &Fault{"the log ends inside an event", copyAgain}
	ErrChecksum  = &Fault{"the checksum does not match", restore}
	ErrEventSize = &Fault{"impossible event size", restore}
	ErrTooLarge  = &Fault{"the event is over the size limit", "No server writes more than 1 GiB in an event: past that, restore the file from another copy; below it, raise the limit, which for the command is a sixth of its memory limit"}
	ErrMalformed = &Fault{"malformed event", restore}

	ErrUnsupported   = &Fault{"unsupported log format", "Replay the file into a server that reads it, with row logging on, and use that server's binlogs"}
	ErrFractionWidth = &Fault{"the log does not say how wide a column in MariaDB's old temporal format is", "Supply the table's definition: with --schema, or where the pipeline has begun, with `binlog2kafka reset --schema FILE`"}
)

// ErrReaderFailed is returned by every call on a reader after its first error,
// which it also wraps.
var ErrReaderFailed = errors.New("the reader has failed")

// An Error says where in a log something went wrong.
type Error struct {
	File   string    // set by callers that know it
	Offset int64     // where the event starts
	Type   EventType // zero where no header was read
	Err    error
}

func (e *Error) Error() string {
	text := fmt.Sprintf("offset %d", e.Offset)
	if e.File != "" {
		text = fmt.Sprintf("%s:%d", e.File, e.Offset)
	}
	if e.Type != 0 {
		text += fmt.Sprintf(" (%s event)", e.Type)
	}
	if fault, ok := errors.AsType[*Fault](e.Err); ok {
		return fmt.Sprintf("%s: %v. %s", text, e.Err, fault.Remedy)
	}
	return fmt.Sprintf("%s: %v", text, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// InFile returns err with the name of its file, if it is an [*Error] without one.
func InFile(file string, err error) error {
	if located, ok := errors.AsType[*Error](err); ok && located.File == "" {
		named := *located
		named.File = file
		return &named
	}
	return err
}
