package replica

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const firstEvent = int64(len(parser.Magic))

const writeSize = 1 << 20

// start applies fetch.from, which counts only while it is past the copy.
func (f *fetcher) start(end *copied) (*copied, error) {
	switch {
	case f.From == "" || end.name == f.From:
		return end, nil
	case end.name == "":
	case archive.Series(f.From) != archive.Series(end.name):
		return nil, config.Errorf("--from names %s, and %s holds %s. Give each server a folder of its own", f.From, f.Dir, end.name)
	case archive.Number(f.From) <= archive.Number(end.name) || f.From == end.next:
		return end, nil
	default:
		f.Logger.Warn("leaving a gap in the copy, as --from says", "after", end.name, "from", f.From)
	}
	return &copied{name: f.From}, nil
}

// A copier takes one connection's events.
type copier struct {
	*fetcher
	had    *copied // of the file that is being sent
	offset int64   // of the next event in it
	format *parser.Format
	begun  bool // the server has named a file

	output  *os.File // nil until there is something to write
	pending []byte
}

func (f *fetcher) copyFrom(ctx context.Context, end *copied) (err error) {
	c := &copier{fetcher: f, had: end, offset: max(end.anchor, firstEvent)}
	events, err := f.startDump(ctx, end.name, uint32(c.offset))
	if err != nil {
		return err
	}
	defer events.close()
	for err == nil {
		var event []byte
		if event, err = events.next(); err == nil {
			err = c.take(event)
		}
		if err == nil && (events.isDrained() || len(c.pending) >= writeSize || c.isUploadDue && c.output != nil) {
			err = c.flush()
			if err == nil {
				err = c.keepUp(ctx)
			}
		}
	}
	if errors.Is(err, errServerEnd) && !f.Follow {
		err = c.checkAllMatched()
	}
	return cmp.Or(c.closeFile(), c.explain(err))
}

func (c *copier) fault(err error) error {
	return &parser.Error{File: c.had.name, Offset: c.offset, Err: err}
}

func headerOf(event []byte) parser.Header {
	order := binary.LittleEndian
	return parser.Header{
		Timestamp: order.Uint32(event), Type: parser.EventType(event[4]), ServerID: order.Uint32(event[5:]),
		Size: order.Uint32(event[9:]), NextPosition: order.Uint32(event[13:]), Flags: order.Uint16(event[17:]),
	}
}

const checksumSize = 4

func hasChecksum(event []byte) bool {
	end := len(event) - checksumSize
	return crc32.ChecksumIEEE(event[:end]) == binary.LittleEndian.Uint32(event[end:])
}

// take leaves out what the server makes up for the connection.
func (c *copier) take(event []byte) error {
	h := headerOf(event)
	switch isMadeUp := h.Flags&parser.FlagArtificial != 0; {
	case int(h.Size) != len(event):
		return errGarbled
	case h.Type == parser.EventRotate && isMadeUp:
		return c.turnTo(event)
	case h.Type == parser.EventHeartbeat, h.Type == parser.EventHeartbeatV2, isMadeUp:
		return nil
	case !c.begun:
		return errGarbled
	case h.Type == parser.EventFormatDescription && c.format == nil:
		if err := c.takeFormat(event); err != nil || c.offset > firstEvent {
			return err
		}
	case c.format == nil:
		return errGarbled
	case c.format.Checksums && !hasChecksum(event):
		return c.fault(errDamaged.With("an event's checksum is wrong"))
	case h.Type == parser.EventStartEncryption, h.Type == parser.EventPerconaEncryption:
		return c.fault(parser.ErrEncrypted.With("this server's encrypt_binlog is not supported"))
	}
	// MariaDB 11.4 leaves the position out of most events.
	if h.NextPosition != uint32(c.offset)+h.Size && (h.NextPosition != 0 || !c.format.MariaDB) {
		if c.offset < c.had.size {
			return c.differs()
		}
		return c.fault(errDamaged.With("an event of %d bytes says that it ends at %d, so the copy would have a hole", h.Size, h.NextPosition))
	}
	return c.keep(event)
}

// turnTo takes the server's word of which file follows.
//
//	| header | position 8 | name | checksum 4, or none |
func (c *copier) turnTo(event []byte) error {
	if hasChecksum(event) {
		event = event[:len(event)-checksumSize]
	}
	name := string(event[min(parser.HeaderSize+8, len(event)):])
	switch {
	case !archive.IsBinlogName(name):
		return config.Errorf("the server names its binlog %q, which is no name for a file here. Check its log_bin", name)
	case !c.begun && c.had.name != "" && name != c.had.name:
		return errGarbled
	case !c.begun:
		c.had.name, c.begun, c.heard = name, true, true
		c.Logger.Info("copying", "server", c.Server, "from", config.Position{File: name, Offset: max(c.had.size, firstEvent)}.String(), "server_id", c.ServerID)
		return nil
	case archive.Series(name) != archive.Series(c.had.name) || archive.Number(name) <= archive.Number(c.had.name):
		return c.fault(ErrOtherFile.With("the server goes on with %s", name))
	}
	err := c.checkAllMatched()
	if err == nil && c.output == nil && c.had.hasTail { // the server has nothing in its place
		err = c.openFile()
	}
	if err := cmp.Or(err, c.closeFile()); err != nil {
		return err
	}
	c.isUploadDue = c.isToBucket
	c.Logger.Debug("a file is whole", "file", c.had.name, "bytes", c.offset)
	c.had, c.offset, c.format = &copied{name: name}, firstEvent, nil
	return nil
}

// takeFormat checks a file's first event. Where the server starts further on, it sends that with its position and its time of creation blanked.
func (c *copier) takeFormat(event []byte) error {
	if c.offset > firstEvent {
		if c.format = c.had.format; !bytes.Equal(identity(event), identity(c.had.first)) {
			return c.differs()
		}
		return nil
	}
	events, err := parser.NewBytesReader(append([]byte(parser.Magic), event...), parser.Options{})
	if err == nil {
		_, err = events.Next()
	}
	if c.format = events.Format(); err != nil {
		return c.fault(errDamaged.With("%v", errors.Unwrap(err)))
	}
	return nil
}

// identity returns a format description's time, server and version.
func identity(format []byte) []byte {
	const timeAndServer, versions = 9, 2 + 50
	return append(bytes.Clone(format[:timeAndServer]), format[parser.HeaderSize:min(parser.HeaderSize+versions, len(format))]...)
}

func (c *copier) differs() error {
	return c.fault(ErrOtherFile.With("what the server has here is not what the copy has"))
}

func (c *copier) checkAllMatched() error {
	if c.offset < c.had.size {
		return c.fault(ErrOtherFile.With("the server's ends here, and the copy has %d bytes", c.had.size))
	}
	return nil
}

// keep writes an event, unless the copy has it.
func (c *copier) keep(event []byte) error {
	switch end := c.offset + int64(len(event)); {
	case c.offset == c.had.anchor && sumOf(event) != c.had.anchorSum, c.offset < c.had.size && end > c.had.size:
		return c.differs()
	case c.offset < c.had.size:
	case c.output == nil:
		if err := c.openFile(); err != nil {
			return err
		}
		fallthrough
	default:
		c.pending = append(c.pending, event...)
	}
	c.offset += int64(len(event))
	return nil
}

func (c *copier) openFile() (err error) {
	c.output, err = c.folder.append(c.had)
	if err == nil && c.had.size == 0 {
		c.pending = append(c.pending, parser.Magic...)
	}
	return err
}

// flush drops what it could not write. Nothing may be added after that.
func (c *copier) flush() (err error) {
	var n int
	if len(c.pending) > 0 {
		n, err = c.output.Write(c.pending)
	}
	if c.pending = c.pending[:0]; cap(c.pending) > keptBuffer {
		c.pending = nil
	}
	if err == nil && c.begun { // half an event is no progress
		c.result.Bytes += int64(n)
		c.result.Position = config.Position{File: c.had.name, Offset: max(c.offset, c.had.size)}
		c.Metrics.Heard(archive.Number(c.had.name), c.result.Position.Offset, int64(n))
	}
	return err
}

// closeFile makes the file last before the next one exists, since only the last is ever looked at again.
func (c *copier) closeFile() error {
	if c.output == nil {
		return nil
	}
	err := cmp.Or(c.flush(), errors.Join(c.output.Sync(), c.output.Close()))
	c.output = nil
	return err
}
