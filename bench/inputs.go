package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// deriveInputs makes the compressed copies of the archives, and the long one, where they are missing.
func deriveInputs(ctx context.Context, s *settings) error {
	for _, name := range both {
		from := filepath.Join(s.archives, name)
		for suffix, tool := range map[string]string{"gz": "gzip", "zst": "zstd -q --rm"} {
			err := once(from+"-"+suffix, func(folder string) error {
				return exec.CommandContext(ctx, "sh", "-c", `cp "$0"/* "$1" && `+tool+` "$1"/*`, from, folder).Run()
			})
			if err != nil {
				return fmt.Errorf("%s: %w", tool, err)
			}
		}
	}
	oltp := filepath.Join(s.archives, "oltp")
	small, thousand := filepath.Join(s.archives, "small"), filepath.Join(s.archives, "thousand")
	return errors.Join(
		once(oltp+"-tenfold", func(folder string) error { return repeatArchive(oltp, folder, 10) }),
		once(small+"-first", func(folder string) error { return cutShort(oltp, folder, 4<<10) }),
		once(small, func(folder string) error { return repeatArchive(small+"-first", folder, smallFiles) }),
		once(thousand+"-first", func(folder string) error { return cutShort(oltp, folder, 1<<20) }),
		once(thousand, func(folder string) error { return repeatArchive(thousand+"-first", folder, 1000) }),
		once(filepath.Join(s.archives, "tarred"), func(folder string) error { return tarInTwoOrders(ctx, oltp, folder) }),
		once(filepath.Join(s.archives, "collected"), func(folder string) (err error) {
			for i := 1; i <= smallFiles && err == nil; i++ {
				err = os.Link(filepath.Join(small, fileName(i)), filepath.Join(folder, fmt.Sprintf("binlog_1767225600_%06d_%032x", i, i)))
			}
			return err
		}),
	)
}

const smallFiles = 10_000

// tarInTwoOrders packs 400 files of half a megabyte. It shuffles them itself, since not every file system lists them out of order.
func tarInTwoOrders(ctx context.Context, from, to string) error {
	first, files := filepath.Join(to, "first"), filepath.Join(to, "files")
	return errors.Join(
		os.Mkdir(first, 0o755), os.Mkdir(files, 0o755), cutShort(from, first, 512<<10), repeatArchive(first, files, 400),
		exec.CommandContext(ctx, "sh", "-c", `cd "$0" && tar -czf ../sorted.tar.gz * && ls | shuf --random-source=../sorted.tar.gz | tar -czf ../any.tar.gz -T -`, files).Run(),
		os.RemoveAll(first), os.RemoveAll(files),
	)
}

// cutShort writes an archive's first file with only its first transactions, and its Rotate event.
func cutShort(from, to string, least int) error {
	const typeAt, sizeAt = 4, 9
	file, err := os.Open(filepath.Join(from, fileName(1)))
	if err != nil {
		return err
	}
	defer file.Close()
	// A command's peak memory starts from that of this process, so this reads little.
	log := make([]byte, least+64<<10)
	if _, err := io.ReadFull(file, log); err != nil {
		return err
	}
	end := len(replication.BinLogFileHeader)
	for end < least || replication.EventType(log[end+typeAt]) != replication.GTID_EVENT {
		end += int(binary.LittleEndian.Uint32(log[end+sizeAt:]))
	}
	rotate := make([]byte, replication.EventHeaderSize+8+crc32.Size) // repeatArchive fills it in
	rotate[typeAt], rotate[sizeAt] = byte(replication.ROTATE_EVENT), byte(len(rotate))
	return os.WriteFile(filepath.Join(to, fileName(1)), append(log[:end], rotate...), 0o600)
}

func once(folder string, fill func(folder string) error) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	part := folder + ".part"
	if err := errors.Join(os.RemoveAll(part), os.Mkdir(part, 0o755)); err != nil {
		return err
	}
	if err := fill(part); err != nil {
		return err
	}
	return os.Rename(part, folder)
}

// repeatArchive writes an archive several times over as one, with its files and GTIDs numbered on.
func repeatArchive(from, to string, times int) error {
	files, err := filepath.Glob(filepath.Join(from, "*"))
	var r renumberer
	for _, file := range slices.Repeat(files, times) {
		if err == nil {
			err = r.copyFile(file, to)
		}
	}
	return err
}

type renumberer struct {
	files        int
	transactions uint64
	server       []byte
}

func fileName(number int) string { return fmt.Sprintf("mysql-bin.%06d", number) }

func (r *renumberer) copyFile(path, folder string) error {
	const sizeAt, nextAt = 9, 13
	order := binary.LittleEndian
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	r.files++
	target, err := os.Create(filepath.Join(folder, fileName(r.files)))
	if err != nil {
		return err
	}
	in, out := bufio.NewReader(source), bufio.NewWriter(target)
	position, err := io.CopyN(out, in, int64(len(replication.BinLogFileHeader)))
	for err == nil {
		var header []byte
		if header, err = in.Peek(replication.EventHeaderSize); err != nil {
			break
		}
		event := make([]byte, order.Uint32(header[sizeAt:]))
		if _, err = io.ReadFull(in, event); err != nil {
			break
		}
		event = r.renumber(event[:len(event)-crc32.Size])
		position += int64(len(event) + crc32.Size)
		order.PutUint32(event[sizeAt:], uint32(len(event)+crc32.Size))
		order.PutUint32(event[nextAt:], uint32(position))
		_, err = out.Write(order.AppendUint32(event, crc32.ChecksumIEEE(event)))
	}
	if errors.Is(err, io.EOF) {
		err = out.Flush()
	}
	return errors.Join(err, target.Close())
}

// renumber takes an event without its checksum.
func (r *renumberer) renumber(event []byte) []byte {
	const typeAt = 4
	order := binary.LittleEndian
	header, body := event[:replication.EventHeaderSize], event[replication.EventHeaderSize:]
	switch replication.EventType(header[typeAt]) {
	case replication.GTID_EVENT: // flags 1, server 16, number 8
		r.server, r.transactions = body[1:17], r.transactions+1
		order.PutUint64(body[17:], r.transactions)
	case replication.ROTATE_EVENT: // position 8, name
		return append(event[:len(header)+8], fileName(r.files+1)...)
	case replication.PREVIOUS_GTIDS_EVENT: // one server, one range, its first and its end
		if r.transactions > 0 {
			event = append(order.AppendUint64(header, 1), r.server...)
			return order.AppendUint64(order.AppendUint64(order.AppendUint64(event, 1), 1), r.transactions+1)
		}
	}
	return event
}
