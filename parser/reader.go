package parser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

const (
	// Magic opens every binlog.
	Magic = "\xfebin"

	// DefaultMaxEventSize suits programs that don't expect very large rows.
	DefaultMaxEventSize = 16 << 20

	// EncryptedMagic opens one that MySQL has encrypted.
	EncryptedMagic = "\xfdbin"
)

// Options are a reader's limits.
type Options struct {
	// MaxEventSize bounds one event, and what a compressed event or value may
	// inflate to. Zero means DefaultMaxEventSize; the least is HeaderSize.
	MaxEventSize int
	// Overflow, if set, takes a stream's compressed transactions of over 16 MiB.
	// Such an event's Raw and Body are cut short, and a PayloadReader reads it whole.
	Overflow Overflow
	// MaxOverflowSize bounds those, where it is more than MaxEventSize.
	MaxOverflowSize int
}

// A Reader frames the events of one file, and checks their sizes and checksums.
// What the events mean together is left to its caller.
//
// Its first error is final: it never searches for the next event.
type Reader struct {
	window
	position     int64
	format       *Format
	maxEventSize int
	overflow     Overflow
	maxOverflow  int
	inPayload    bool
	failure      error
	failed       Header

	ahead     *lookahead // nil unless it reads ahead
	isChecked bool       // the window is a block with no wrong checksum
	payloads  [][]byte   // the events of each payload that is left in that block, or nil

	// AtHand checks a window at a time.
	framed    block
	checkedTo int64
}

// NewReader checks the magic of a stream. The slices of an event from this
// reader are valid until the next call of Next or SkipTo.
func NewReader(source io.Reader, options Options) (*Reader, error) {
	return newReader(window{source: source}, options)
}

// NewBytesReader checks the magic of a log in memory. The slices of its events
// are views of data, and stay valid.
func NewBytesReader(data []byte, options Options) (*Reader, error) {
	return newReader(window{unread: data}, options)
}

func newReader(w window, options Options) (*Reader, error) {
	r := &Reader{window: w, overflow: options.Overflow, maxOverflow: options.MaxOverflowSize, position: int64(len(Magic)), maxEventSize: cmp.Or(options.MaxEventSize, DefaultMaxEventSize)}
	if r.maxEventSize < HeaderSize {
		return nil, fmt.Errorf("parser: MaxEventSize is %d, less than an event's header of %d bytes", r.maxEventSize, HeaderSize)
	}
	err := r.fill(len(Magic))
	switch {
	case err != nil:
	case bytes.HasPrefix(r.unread, []byte(Magic)):
		r.unread = r.unread[len(Magic):]
		return r, nil
	case bytes.HasPrefix(r.unread, []byte(EncryptedMagic)):
		err = ErrEncrypted
	case len(r.unread) == 0:
		err = ErrNotBinlog.With("it is empty")
	default:
		err = ErrNotBinlog.With("it does not begin with the bytes % x", Magic)
	}
	return nil, &Error{Err: err}
}

// Position returns the offset of the next event, or of the one that failed.
func (r *Reader) Position() int64 { return r.position }

// Format returns the format in force: nil before the first event and after an error.
func (r *Reader) Format() *Format { return r.format }

// FailedHeader returns the header of the event that failed, unchecked, or zero if it had none.
func (r *Reader) FailedHeader() Header { return r.failed }

// Next returns the next event, whether or not its type is known. At the end of
// the input, if that is an event's end too, it returns [io.EOF] on every call.
func (r *Reader) Next() (event Event, err error) {
	if err := r.NextInto(&event); err != nil {
		return Event{}, err
	}
	return event, nil
}

// NextInto is Next with no copy of the event, which means nothing after an error.
func (r *Reader) NextInto(event *Event) error {
	if r.failure != nil {
		return r.failure
	}
	if r.ahead != nil && (len(r.unread) == 0 || r.ahead.blocks == nil) {
		r.advance()
	}
	*event = Event{}
	if err := r.read(event); err != nil {
		if errors.Is(err, io.EOF) {
			return io.EOF
		}
		r.failed = event.Header
		return r.fail(event.Type, err)
	}
	if event.overflow == nil {
		r.unread = r.unread[event.Size:]
	}
	r.position += int64(event.Size)
	return nil
}

// SkipTo moves forward to an event's offset without checking what lies between.
// The format in force must be the one for that offset.
func (r *Reader) SkipTo(offset int64) error {
	switch {
	case r.failure != nil:
		return r.failure
	case r.format == nil || offset < r.position || r.ahead != nil:
		return fmt.Errorf("parser: SkipTo(%d) at %d: it goes forward only, after the format description and before ReadAhead", offset, r.position)
	}
	enough, err := r.discard(offset - r.position)
	if err == nil && !enough {
		err = ErrCutBody.With("it is shorter than %d bytes", offset)
	}
	if err != nil {
		return r.fail(0, err)
	}
	r.position = offset
	return nil
}

func (r *Reader) fail(t EventType, cause error) error {
	r.format = nil
	r.failure = &Error{Offset: r.position, Type: t, Err: fmt.Errorf("%w: %w", ErrReaderFailed, cause)}
	return &Error{Offset: r.position, Type: t, Err: cause}
}

func (r *Reader) read(e *Event) error {
	if err := r.readHeader(&e.Header); err != nil {
		return err
	}
	if r.overflows(&e.Header) {
		return r.readOverflowing(e)
	}
	size := int(e.Size)
	if len(r.unread) < size {
		if err := r.fill(size); err != nil {
			return err
		}
		if len(r.unread) < size {
			return ErrCutBody.With("%d of its %d bytes are there", len(r.unread), size)
		}
	}
	e.Raw = r.unread[:size:size]
	if e.Type == EventFormatDescription && !r.inPayload {
		return r.adoptFormat(e)
	}
	if r.format.Checksums {
		size -= checksumSize
	}
	if r.format.Checksums && !r.isChecked && e.Offset >= r.checkedTo {
		if err := compareChecksums(storedChecksum(e.Raw), crc32.ChecksumIEEE(e.Raw[:size])); err != nil {
			return err
		}
	}
	if e.Type == EventTransactionPayload && len(r.payloads) > 0 {
		e.inflated, r.payloads = r.payloads[0], r.payloads[1:]
	}
	e.Body, e.Format = e.Raw[r.format.HeaderLength:size:size], r.format
	return refuseByType(e.Type)
}

func (r *Reader) readHeader(h *Header) error {
	if len(r.unread) < HeaderSize {
		switch err := r.fill(HeaderSize); {
		case err != nil:
			return err
		case len(r.unread) == 0 && r.format == nil:
			return ErrNoFormat.With("there is nothing after the magic")
		case len(r.unread) == 0:
			return io.EOF
		case len(r.unread) < HeaderSize:
			return ErrCutHeader.With("%d of its %d bytes are there", len(r.unread), HeaderSize)
		}
	}
	h.decode(r.unread, r.position)

	least := HeaderSize
	switch {
	case h.Type == EventFormatDescription && !r.inPayload:
	case r.format == nil && h.Type == EventStartV3:
		return ErrUnsupported.With("START_EVENT_V3 opens the logs of MySQL 4.x and earlier")
	case r.format == nil:
		return ErrNoFormat
	case r.format.Checksums:
		least = r.format.HeaderLength + checksumSize
	default:
		least = r.format.HeaderLength
	}
	switch size := int64(h.Size); {
	case size < int64(least):
		return ErrEventSize.With("%d bytes, where the least is %d", size, least)
	case size > int64(r.maxEventSize) && (size > int64(r.maxOverflow) || !r.overflows(h)):
		return ErrTooLarge.With("%d bytes, where the limit is %d", size, r.maxEventSize)
	}
	return nil
}

func (r *Reader) adoptFormat(e *Event) (err error) {
	if e.Format, e.Body, err = decodeFormat(e.Raw); err != nil {
		return err
	}
	e.Format.maxEventSize = r.maxEventSize
	r.format = e.Format
	return nil
}

func refuseByType(t EventType) error {
	switch t {
	case EventWriteRowsV0, EventUpdateRowsV0, EventDeleteRowsV0:
		return ErrUnsupported.With("row events of type %d come from MySQL 5.1 before its release", t)
	case EventStartEncryption:
		return ErrEncrypted.With("MariaDB's encryption (encrypt_binlog) is not supported")
	case EventPerconaEncryption:
		return ErrEncrypted.With("Percona Server 5.7's encryption (encrypt_binlog) is not supported")
	}
	return nil
}
