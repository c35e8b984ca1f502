package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A start is where a dump begins. With GTIDs that is a file's beginning, and the transactions that the client has are left out.
type start struct {
	file   int // its place, which is past the last for one that is yet to come
	at     config.Position
	has    *parser.GTIDSet
	isSeen bool // the client has the file's first transaction
}

// mariaDBGTIDs is the capability of a client that knows all of MariaDB's events.
const mariaDBGTIDs = 4

// readMariaDB adds what its replicas say in variables.
func (c *session) readMariaDB(r *wire.Request) error {
	if capability, _ := strconv.Atoi(c.Variable("mariadb_slave_capability").String); capability < mariaDBGTIDs {
		return errors.New("the client doesn't know MariaDB's GTID events, and events are sent only as they are stored. Use a newer one")
	} else if c.Variable("slave_until_gtid").Valid {
		return errors.New("UNTIL master_gtid_pos is not served: use UNTIL master_log_file and master_log_pos")
	}
	if state := c.Variable("slave_connect_state"); state.Valid {
		set, err := parser.ParseGTIDSet(state.String)
		if r.GTIDs = &set; err != nil {
			return errors.New("@slave_connect_state is not a position such as 0-1-7")
		}
	}
	return nil
}

func startByGTID(ctx context.Context, log *binlog.Log, has *parser.GTIDSet) (start, error) {
	index := log.Files.LastBefore(ctx, func(h *archive.Head) bool { return h.Previous != nil && has.ReachesAll(h.Previous) })
	head, err := log.Files.HeadAt(ctx, index)
	for ; err == nil && index > 0 && head.MayOmit(); head, err = log.Files.HeadAt(ctx, index) {
		index--
	}
	s := start{file: index, at: binlog.StartOf(log.Files.Files[index].Name), has: has, isSeen: has.Reaches(head.First())}
	switch {
	case err != nil:
	case head.Previous == nil:
		err = fmt.Errorf("%s lists no GTIDs: start by file and position", s.at.File)
	case !has.ReachesAll(head.Previous):
		err = fmt.Errorf("the client lacks transactions from before the archive's first file, %s. Add the earlier files. It lacks %s", s.at.File, new(has.Unreached(head.Previous)))
	}
	return s, err
}

// startByPosition takes the name that the archive's last file gives the next, if it is closed.
func startByPosition(log *binlog.Log, r *wire.Request, next string) (start, error) {
	files, first := log.Files, binlog.StartOf(log.Files.Files[0].Name)
	name, isOfSeries := files.Resolve(cmp.Or(r.File, first.File))
	s := start{file: files.Index(name), at: config.Position{File: name, Offset: r.Offset}}
	switch {
	case files.ByGTID():
		return s, errors.New("this archive is of several servers or was cut anew, so a server's file and position mean nothing in it: start by GTID")
	case r.Offset < first.Offset:
		return s, fmt.Errorf("the position %d is before a file's first event, which is at %d", r.Offset, first.Offset)
	case isOfSeries && s.file < 0 && name == next && r.Offset == first.Offset:
		s.file = len(files.Files)
	case !isOfSeries || s.file < 0:
		asked := "that file"
		if archive.IsBinlogName(r.File) {
			asked = strconv.Quote(r.File)
		}
		return s, fmt.Errorf("could not find first log file: the archive has %s to %s, and not %s. Add it, or point the client back at its server if that has it",
			first.File, files.Files[len(files.Files)-1].Name, asked)
	}
	return s, nil
}
