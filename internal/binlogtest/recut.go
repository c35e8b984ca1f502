package binlogtest

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
)

// Types of event, and places in one.
const (
	stopEvent, rotateEvent, gtidEvent, previousEvent = 3, 4, 33, 35

	typeAt, serverAt, sizeAt, nextAt, flagsAt, bodyAt = 4, 5, 9, 13, 17, 19
)

// Transactions returns the head of a log of MySQL's with GTIDs, and the events of each transaction.
func Transactions(log []byte) (head []byte, transactions [][]byte) {
	at := Boundaries(log)
	for i := 2; i+1 < len(at); i++ {
		switch event := log[at[i]:at[i+1]]; event[typeAt] {
		case gtidEvent:
			transactions = append(transactions, slices.Clone(event))
		case stopEvent, rotateEvent:
		default:
			last := &transactions[len(transactions)-1]
			*last = append(*last, event...)
		}
	}
	return log[:at[2]:at[2]], transactions
}

// WithoutFirst returns what `mysqlbinlog --raw --exclude-gtids` copies of a log: all but its first transactions, byte for byte.
func WithoutFirst(log []byte, count int) []byte {
	head, transactions := Transactions(log)
	return slices.Concat(head, log[len(head)+len(slices.Concat(transactions[:count]...)):])
}

// A Cut says how to write the transactions of one server into files.
type Cut struct {
	Series   string
	ServerID uint32
	// Counts has each file's transactions. One more file gets the rest, and stays open.
	Counts []int
	// IsOfBinlogServer has each file begin as Percona Binlog Server writes it: as after a start, at the time of the copy.
	IsOfBinlogServer bool
}

// Recut returns logs with checksums, whose GTIDs count up for one server, as they would be with other rotations.
func Recut(c Cut, logs ...[]byte) Files {
	var all [][]byte
	for _, log := range logs {
		_, transactions := Transactions(log)
		all = append(all, transactions...)
	}
	format, files := logs[0][4:Boundaries(logs[0])[1]], Files{}
	name := func(i int) string { return fmt.Sprintf("%s.%06d", c.Series, i+1) }
	const uuidAt, numberAt, createdAt = bodyAt + 1, bodyAt + 17, bodyAt + 52
	uuid, next := all[0][uuidAt:numberAt], order.Uint64(all[0][numberAt:])
	for i, count := range append(slices.Clone(c.Counts), len(all)) {
		own := func(kind byte, body []byte) []byte {
			event := slices.Concat(format[:bodyAt], body, make([]byte, crc32.Size))
			event[typeAt], event[flagsAt] = kind, 0
			order.PutUint32(event, order.Uint32(format)+uint32(i))
			order.PutUint32(event[serverAt:], c.ServerID)
			order.PutUint32(event[sizeAt:], uint32(len(event)))
			return event
		}
		description, previous := own(format[typeAt], format[bodyAt:len(format)-crc32.Size]), order.AppendUint64(nil, 0)
		order.PutUint32(description[createdAt:], 0)
		if c.IsOfBinlogServer {
			order.PutUint32(description, 2_000_000_000)
			order.PutUint32(description[createdAt:], 2_000_000_000)
		}
		if next > 1 { // one server with one range, and its end
			previous = order.AppendUint64(order.AppendUint64(order.AppendUint64(append(order.AppendUint64(nil, 1), uuid...), 1), 1), next)
		}
		count = min(count, len(all))
		log := slices.Concat([]byte("\xfebin"), description, own(previousEvent, previous), bytes.Join(all[:count], nil))
		if i < len(c.Counts) {
			log = append(log, own(rotateEvent, append(order.AppendUint64(nil, 4), name(i+1)...))...)
		}
		files[name(i)], all, next = placed(log), all[count:], next+uint64(count)
	}
	return files
}

// placed gives each event its position and its checksum.
func placed(log []byte) []byte {
	at := Boundaries(log)
	for i := range len(at) - 1 {
		event := log[at[i]:at[i+1]]
		order.PutUint32(event[nextAt:], uint32(at[i+1]))
		order.PutUint32(event[len(event)-crc32.Size:], crc32.ChecksumIEEE(event[:len(event)-crc32.Size]))
	}
	return log
}
