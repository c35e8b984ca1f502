package exporter

import (
	"context"
	"log/slog"
	"math"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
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
	noticeRolledBack  = notice{"", slog.LevelInfo, "a transaction was rolled back, and is not published"}
	noticeRDS         = notice{"rds_housekeeping", slog.LevelInfo, "dropping RDS's housekeeping in mysql.rds_*"}
	noticeGap         = notice{"gap", slog.LevelWarn, "going on past a gap, as source.allow_gaps says; DDL in it would leave table definitions out of date"}
	noticeUnfinished  = notice{"unfinished_transaction", slog.LevelWarn, "dropping a transaction that was cut off when its server went down"}
	noticeUnprepared  = notice{"unprepared_commit", slog.LevelWarn, "going on without the rows of an XA transaction, as source.allow_unprepared_commits says"}
	noticeUndone      = notice{"undone_statement", slog.LevelWarn, "dropping a statement that was rolled back; if it changed a MyISAM table, that change is missing"}
	noticeFailover    = notice{"", slog.LevelInfo, "joining another server's log by GTID; transactions that both have go out once"}
	noticeStatement   = notice{"statement", slog.LevelWarn, "dropping DML that was logged as a statement, as filter.statements says"}
	noticeSystemTable = notice{"system_table", slog.LevelInfo, "leaving out the server's own schemas, which hold password hashes; to publish one, name it in --include"}
	noticeNoRecord    = notice{"no_record", slog.LevelInfo, "the format has no record for this DDL or skipped operation"}
	noticeTruncate    = notice{"no_record", slog.LevelWarn, "a TRUNCATE is not published, as the format's own tool wouldn't; consumers keep the table's rows"}
	noticeTooOld      = notice{"before_archive", slog.LevelWarn,
		"dropping a transaction of a later server's log that is older than the first file; if it is wanted, give that server's files first"}

	assemblerNotices = map[txn.NoticeKind]notice{
		txn.UnknownEvent:    {"unknown_event", slog.LevelWarn, "passing over an event of an unknown type"},
		txn.LoadDataFile:    {"load_data_file", slog.LevelWarn, "LOAD DATA is published as a statement, without its file's content"},
		txn.UndoneStatement: noticeUndone,
	}
)

// mostLogged keeps one notice from flooding the log. All are counted.
func (n notice) mostLogged() int {
	switch n {
	case noticeGap:
		return math.MaxInt
	case noticeSystemTable:
		return 1
	}
	return 10
}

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
	tables  map[tableWarning]bool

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
	n.logged[what]++
	switch {
	case n.logged[what] > what.mostLogged():
		return
	case n.logged[what] == what.mostLogged():
		details = append(details, slog.String("note", "more of these are counted, and not logged"))
	}
	n.logger.LogAttrs(context.Background(), what.level, what.message, append([]slog.Attr{slog.String("at", at.String())}, details...)...)
}

type tableWarning struct {
	table   schema.Name
	message string
}

// warnOfTable warns once for each table.
func (n *notices) warnOfTable(table schema.Name, message, detail string) {
	if warning := (tableWarning{table, message}); !n.tables[warning] {
		n.tables[warning] = true
		n.logger.Warn(message, "table", table.String(), "detail", detail)
	}
}

func (r *replay) closingNotices() {
	for _, at := range r.result.Undecided {
		r.Logger.Warn("an XA transaction is prepared and still undecided, so it is not published; keep its file, and run again when later files are there", "at", at.String())
	}
	if unused := r.filter.Unused(); len(unused) > 0 && r.result.Published+r.result.Empty > 0 {
		r.Logger.Warn("patterns of the filter matched nothing that this run read", "patterns", unused)
	}
	if r.result.AlteredRows > 0 {
		r.Logger.Warn("rows had a value that the format has no exact form for, such as text that doesn't convert or a date with a zero in it; "+
			"the transaction format shows them as they are", "rows", r.result.AlteredRows)
	}
	if r.result.OmittedRows > 0 {
		r.Logger.Warn("rows were too large, and went out without their largest values, as output.oversize says", "rows", r.result.OmittedRows)
	}
}
