package replica

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlog2kafka/binlog2kafka/internal/memory"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A dump is the events that a server sends to a replica.
type dump struct {
	packets *bufio.Reader
	payload []byte
	number  byte // of the next packet
	close   func()
}

// silentBeats is how many heartbeats a link may miss.
const silentBeats = 3

// startDump asks for the log from a place on. An empty name stands for the oldest file.
func (o *Options) startDump(ctx context.Context, name string, offset uint32) (*dump, error) {
	// MySQL has renamed its variables. MariaDB rewrites events for a replica that doesn't claim to know its GTIDs.
	conn, hangUp, err := o.dial(ctx, fmt.Sprintf("SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', "+
		"@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4", o.Heartbeat.Nanoseconds()))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	d := &dump{packets: bufio.NewReaderSize(patient{conn, silentBeats * o.Heartbeat}, 256<<10), number: 1, close: func() { stop(); hangUp() }}

	//	| 0x12 | offset 4 | flags 2 | server id 4 | file name |
	const command, nonBlocking, withAnnotations = 0x12, 1, 2
	flags := uint16(withAnnotations)
	if !o.Follow {
		flags |= nonBlocking
	}
	order := binary.LittleEndian
	request := append(order.AppendUint32(order.AppendUint16(order.AppendUint32([]byte{command}, offset), flags), uint32(o.ServerID)), name...)
	if _, err := conn.Write(append(order.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// patient gives up on a connection that stays silent.
type patient struct {
	conn     net.Conn
	patience time.Duration
}

func (p patient) Read(buffer []byte) (int, error) {
	if err := p.conn.SetReadDeadline(time.Now().Add(p.patience)); err != nil {
		return 0, err
	}
	n, err := p.conn.Read(buffer)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the server has sent no event and no heartbeat for %s", p.patience)
	case errors.Is(err, io.EOF):
		err = errHungUp
	}
	return n, err
}

var (
	errHungUp    = errors.New("the server has closed the connection")
	errServerEnd = errors.New("the server has ended its stream")
	errGarbled   = errors.New("the server's packets are not those of a binlog stream")
)

// isDrained reports whether the next event has yet to arrive.
func (d *dump) isDrained() bool {
	header, _ := d.packets.Peek(min(d.packets.Buffered(), packetHeaderSize))
	return len(header) < packetHeaderSize || d.packets.Buffered() < packetHeaderSize+packetSize(header)
}

const (
	keptBuffer = 32 << 20
)

// next returns an event, which is valid until the next call. One that fills a packet goes on in the next.
func (d *dump) next() ([]byte, error) {
	if d.payload = d.payload[:0]; cap(d.payload) > keptBuffer {
		d.payload = nil
	}
	for size := longestPacket; size == longestPacket; d.number++ {
		var header [packetHeaderSize]byte
		if _, err := io.ReadFull(d.packets, header[:]); err != nil {
			return nil, err
		}
		size = packetSize(header[:])
		if header[packetHeaderSize-1] != d.number || len(d.payload)+size > memory.LargestEvent+1 {
			return nil, errGarbled
		}
		have := len(d.payload)
		d.payload = slices.Grow(d.payload, size)[:have+size]
		if _, err := io.ReadFull(d.packets, d.payload[have:]); err != nil {
			return nil, err
		}
	}
	switch p := d.payload; {
	case len(p) > parser.HeaderSize && p[0] == 0:
		return p[1:], nil
	case len(p) > 0 && p[0] == markEnd:
		return nil, errServerEnd
	case len(p) >= 3 && p[0] == markError:
		return nil, serverError(p)
	}
	return nil, errGarbled
}

// serverError reads an error packet.
//
//	| 0xff | code 2 | '#', state 5 | message |
func serverError(packet []byte) error {
	message := packet[3:]
	if len(message) >= 6 && message[0] == '#' {
		message = message[6:]
	}
	return &mysql.MySQLError{Number: binary.LittleEndian.Uint16(packet[1:]), Message: string(message)}
}
