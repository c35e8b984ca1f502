package exporter

import (
	"context"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/metrics"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A notice is a kind of thing that is passed over, which is never done silently.
type notice struct {
	reason  string // the label in metrics; empty if another metric counts it
	level   slog.Level
	message string
}

var (
	noticeRolledBack = notice{"", slog.LevelInfo, "a transaction was rolled back, and is not published"}
	noticeRDS        = notice{"rds_housekeeping", slog.LevelInfo, "dropping RDS's housekeeping in mysql.rds_*"}
	noticeGap        = notice{"gap", slog.LevelWarn, "going on past a gap, as source.allow_gaps says"}
	noticeUnfinished = notice{"unfinished_transaction", slog.LevelWarn, "dropping a transaction that a server's crash cut off; it never committed"}
	noticeUnprepared = notice{"unprepared_commit", slog.LevelWarn, "going on without the rows of an XA transaction, as source.allow_unprepared_commits says"}
	noticeUndone     = notice{"undone_statement", slog.LevelWarn, "dropping a statement that was rolled back; if it changed a MyISAM table, that change is missing"}

	assemblerNotices = map[txn.NoticeKind]notice{
		txn.UnknownEvent:    {"unknown_event", slog.LevelWarn, "passing over an event of an unknown type"},
		txn.LoadDataFile:    {"load_data_file", slog.LevelWarn, "LOAD DATA is published as a statement, without its file's content"},
		txn.UndoneStatement: noticeUndone,
	}
)

// loggedPerNotice keeps one notice from flooding the log. All are counted.
const loggedPerNotice = 10

// A place orders events across files.
type place struct {
	file   int
	offset int64
}

func (p place) before(other place) bool {
	return p.file < other.file || p.file == other.file && p.offset < other.offset
}

// notices belongs to the reader. It tells of each thing once, though a recovery reads it again.
type notices struct {
	logger  *slog.Logger
	metrics *metrics.Metrics
	counts  map[string]int64
	logged  map[notice]int
	tables  map[string]bool

	latest place
	told   place // by earlier tries
}

func (n *notices) rewind() {
	if n.latest != (place{}) {
		n.told = place{n.latest.file, n.latest.offset + 1}
	}
}

func (n *notices) tell(what notice, reader place, at Position, details ...slog.Attr) {
	if reader.before(n.told) {
		return
	}
	n.latest = reader
	if what.reason != "" {
		n.counts[what.reason]++
		n.metrics.Skipped(what.reason)
	}
	if n.logged == nil {
		n.logged = map[notice]int{}
	}
	switch n.logged[what]++; {
	case n.logged[what] > loggedPerNotice && what != noticeGap:
		return
	case n.logged[what] == loggedPerNotice && what != noticeGap:
		details = append(details, slog.String("note", "more of these are counted, and not logged"))
	}
	n.logger.LogAttrs(context.Background(), what.level, what.message, append([]slog.Attr{slog.String("at", at.String())}, details...)...)
}

// warnOfTable warns once for each table.
func (n *notices) warnOfTable(table, message string, details ...any) {
	if !n.tables[table+"\x00"+message] {
		n.tables[table+"\x00"+message] = true
		n.logger.Warn(message, append([]any{"table", table}, details...)...)
	}
}

func (n *notices) undecided(prepared []Position) {
	for _, at := range prepared {
		n.logger.Warn("an XA transaction is prepared and still undecided, so it is not published; keep its file, and run again when later files are there", "at", at.String())
	}
}
