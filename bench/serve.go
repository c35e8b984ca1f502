package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// A source is a server of the log.
type source struct {
	address, password string
	pid               int
	stop              func() error
}

func startMySQL(ctx context.Context, archive string) (*source, error) {
	const port = "19307"
	cmd, s := exec.CommandContext(ctx, "serve-mysql", archive, port), &source{address: "127.0.0.1:" + port}
	hold, holdErr := cmd.StdinPipe()
	printed, err := cmd.StdoutPipe()
	if err = errors.Join(holdErr, err, cmd.Start()); err == nil {
		_, err = fmt.Fscan(printed, &s.pid)
	}
	s.stop = func() error { return errors.Join(hold.Close(), cmd.Wait()) }
	return s, err
}

func startServe(ctx context.Context, archive string) (*source, error) {
	s := &source{address: "127.0.0.1:19308", password: "bench"}
	cmd := exec.CommandContext(ctx, "binlog2kafka", "serve", "--listen", "", "--address", s.address, "--user", "root", archive)
	cmd.Env = append(os.Environ(), "BINLOG2KAFKA_SERVE_PASSWORD="+s.password)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.pid, s.stop = cmd.Process.Pid, func() error { return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()) }
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		c, err := client.Connect(s.address, "root", s.password, "")
		if err == nil {
			return s, c.Close()
		} else if time.Since(began) > time.Minute {
			return nil, errors.Join(err, s.stop())
		}
	}
}

// These requests end with the log.
func fromFile(number int) []byte {
	return slices.Concat([]byte{mysql.COM_BINLOG_DUMP, 4, 0, 0, 0, 1, 0, 7, 0, 0, 0}, []byte(fileName(number)))
}

func afterGTIDs(encoded []byte) []byte {
	return slices.Concat([]byte{mysql.COM_BINLOG_DUMP_GTID, 1, 0, 7, 0, 0, 0, 0, 0, 0, 0}, mysql.Uint64ToBytes(4), mysql.Uint32ToBytes(uint32(len(encoded))), encoded)
}

// read takes a whole dump, and decodes nothing. It returns its seconds with the server's CPU time, and the GTIDs before its last file.
func (s *source) read(request []byte) (took sample, previous []byte, _ error) {
	began := time.Now()
	before, _ := cpuTime(s.pid) // the second call fails too
	c, err := client.Connect(s.address, "root", s.password, "")
	if err != nil {
		return took, nil, err
	}
	defer c.Close()
	if _, err = c.Execute("SET @source_binlog_checksum = @@global.binlog_checksum"); err == nil {
		c.ResetSequence()
		err = c.WritePacket(append(make([]byte, 4), request...))
	}
	for packet := []byte{mysql.OK_HEADER}; err == nil && packet[0] == mysql.OK_HEADER; {
		switch packet, err = c.ReadPacketReuseMem(packet[:0]); {
		case err != nil:
		case packet[0] == mysql.ERR_HEADER:
			err = c.HandleErrorPacket(packet)
		case packet[0] == mysql.OK_HEADER && replication.EventType(packet[5]) == replication.PREVIOUS_GTIDS_EVENT:
			previous = slices.Clone(packet[1+replication.EventHeaderSize : len(packet)-4])
		}
	}
	after, cpuErr := cpuTime(s.pid)
	return sample{seconds: time.Since(began).Seconds(), cpuSeconds: (after - before).Seconds()}, previous, errors.Join(err, cpuErr)
}

func (s *source) peak() (mebibytes float64, _ error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if _, rest, _ := strings.Cut(string(status), "VmHWM:"); err == nil {
		_, err = fmt.Sscan(rest, &mebibytes)
	}
	return mebibytes / 1024, err
}

// with stops a source after its use.
func with(s *source, err error, use func(*source) error) error {
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.stop())
}

func printServing(ctx context.Context, w io.Writer, s *settings) error {
	fmt.Fprint(w, "\n| `serve` of | Seconds | MySQL's | Times as fast | Share of MySQL's CPU | Peak MiB |\n| --- | --: | --: | --: | --: | --: |\n")
	for _, name := range both {
		archive := filepath.Join(s.archives, name)
		peer, err := startMySQL(ctx, archive)
		err = with(peer, err, func(peer *source) error {
			own, err := startServe(ctx, archive)
			return with(own, err, func(own *source) error { return printAgainstMySQL(w, name, own, peer) })
		})
		if err != nil {
			return err
		}
	}
	own, err := startServe(ctx, filepath.Join(s.archives, "oltp-tenfold"))
	if err := with(own, err, func(own *source) error { return printEightClients(w, own) }); err != nil {
		return err
	}
	began := time.Now()
	own, err = startServe(ctx, filepath.Join(s.archives, "small"))
	return with(own, err, func(own *source) error { return printLateStart(w, own, time.Since(began)) })
}

func printAgainstMySQL(w io.Writer, name string, own, peer *source) error {
	const turns = 15
	var ours, others []sample
	for range turns {
		one, _, ownErr := own.read(fromFile(1))
		other, _, err := peer.read(fromFile(1))
		if ours, others = append(ours, one), append(others, other); ownErr != nil || err != nil {
			return errors.Join(ownErr, err)
		}
	}
	most, err := own.peak()
	fmt.Fprintf(w, "| %s | %.2f | %.2f | %s | %s | %.0f |\n",
		name, wall.median(ours), wall.median(others), withSpread(wall.ratios(others, ours)), withSpread(cpu.ratios(ours, others)), most)
	return err
}

func printEightClients(w io.Writer, own *source) error {
	const clients = 8
	ended := make(chan error)
	for i := range clients {
		go func() {
			_, _, err := own.read(fromFile(1 + 3*i))
			ended <- err
		}()
	}
	var failed error
	for range clients {
		failed = errors.Join(failed, <-ended)
	}
	most, err := own.peak()
	fmt.Fprintf(w, "\nEight clients at different places of ten times oltp take %.0f MiB.\n", most)
	return errors.Join(failed, err)
}

func printLateStart(w io.Writer, own *source, listening time.Duration) error {
	byPosition, previous, positionErr := own.read(fromFile(smallFiles))
	byGTID, _, err := own.read(afterGTIDs(previous))
	fmt.Fprintf(w, "Over %d files it listens after %.2f s. A client then gets the last file in %.3f s by position, and in %.3f s by GTID.\n",
		smallFiles, listening.Seconds(), byPosition.seconds, byGTID.seconds)
	return errors.Join(positionErr, err)
}
