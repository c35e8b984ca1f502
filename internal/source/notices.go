package source

import (
	"context"
	"log/slog"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// A Notice is a kind of thing that is passed over, which is never done silently.
type Notice struct {
	Reason  string // the label in metrics; empty if another metric counts it
	Level   slog.Level
	Message string
	// Loss, unless it is empty, says afterwards why changes can be missing.
	Loss string
}

const info, warn = slog.LevelInfo, slog.LevelWarn

// The notices.
var (
	RolledBack   = Notice{"", info, "a transaction was rolled back, and is not published", ""}
	Failover     = Notice{"", info, "joining another server's log by GTID; transactions that both have go out once", ""}
	Housekeeping = Notice{"rds_housekeeping", info, "dropping RDS's housekeeping in mysql.rds_*", ""}
	NoRecord     = Notice{"no_record", info, "the format has no record for this DDL or skipped operation", ""}
	UnknownEvent = Notice{"unknown_event", warn, "passing over an event of an unknown type", ""}
	LoadDataFile = Notice{"load_data_file", warn, "LOAD DATA is published without its file's content, as output.oversize says", ""}
	Unfinished   = Notice{"unfinished_transaction", warn, "dropping a transaction that was cut off when its server went down", ""}
	SystemTable  = Notice{"system_table", info,
		"leaving out the server's own schemas, which hold password hashes; to publish one, name it in --include", ""}
	Truncate = Notice{"no_record", warn,
		"a TRUNCATE is not published, as the format's own tool wouldn't; consumers keep the table's rows", ""}
	TooOld = Notice{"before_archive", warn,
		"dropping a transaction of a later server's log that is older than the first file; " +
			"if it is wanted, give that server's files first", ""}

	Gap = Notice{"gap", warn, "going on past a gap, as source.allow_gaps says; DDL in it would leave table definitions out of date",
		"the replay went past a gap in the archive"}
	Statement = Notice{"statement", warn, "dropping DML that was logged as a statement, as filter.statements says",
		"DML that was logged as a statement was dropped"}
	Unprepared = Notice{"unprepared_commit", warn, "going on without the rows of an XA transaction, " +
		"as source.allow_unprepared_commits says",
		"an XA transaction was committed whose rows are not in the archive"}
	Undone = Notice{"undone_statement", warn, "dropping a statement that was rolled back, as source.allow_rolled_back_statements says; " +
		"if it changed a MyISAM table, that change is missing",
		"a rolled-back statement was dropped, which may have changed a MyISAM table"}
)

// NoticeOf returns the one for a table that the filter ignores, or nil.
func NoticeOf(why filter.Reason) *Notice {
	return [...]*Notice{filter.Housekeeping: &Housekeeping, filter.SystemTable: &SystemTable}[why]
}

// Notices tells of each thing once, though a recovery reads it again. It belongs to the goroutine that reads.
// A nil one tells of nothing.
type Notices struct {
	Counts map[string]int64 // by reason

	logger  *slog.Logger
	counted func(reason string)
	logged  map[Notice]int
	warned  map[[3]string]bool // by table and message

	latest, told [2]int64 // places of the reader; told is that of earlier tries
}

// NewNotices calls counted with the reason of each notice that has one.
func NewNotices(logger *slog.Logger, counted func(reason string)) *Notices {
	return &Notices{Counts: map[string]int64{}, logger: logger, counted: counted, logged: map[Notice]int{}, warned: map[[3]string]bool{}}
}

// Rewind says that the reader starts again from a checkpoint.
func (n *Notices) Rewind() { n.told = n.latest }

// Tell counts a notice, and logs the first few of its kind. The mark is where the reader is. If changes may be missing, that goes into it.
func (n *Notices) Tell(what Notice, m *checkpoint.Mark, at config.Position, details ...slog.Attr) {
	if n == nil {
		return
	}
	if what.Loss != "" {
		m.Add().Omitted.AddReason(what.Reason)
	}
	reader := [2]int64{int64(m.File), m.After.Offset}
	if n.told != [2]int64{} && slices.Compare(reader[:], n.told[:]) <= 0 {
		return
	}
	n.latest = reader
	if what.Reason != "" {
		n.Counts[what.Reason]++
		n.counted(what.Reason)
	}
	most := 10
	if what == SystemTable {
		most = 1
	}
	n.logged[what]++
	switch {
	case what == Gap:
	case n.logged[what] > most:
		return
	case n.logged[what] == most:
		details = append(details, slog.String("note", "more of these are counted, and not logged"))
	}
	n.logger.LogAttrs(context.Background(), what.Level, what.Message, append([]slog.Attr{slog.String("at", at.String())}, details...)...)
}

// WarnOfTable warns once for each table.
func (n *Notices) WarnOfTable(table schema.Name, message, detail string) {
	if warning := [3]string{table.Database, table.Table, message}; n != nil && !n.warned[warning] {
		n.warned[warning] = true
		n.logger.Warn(message, "table", table.String(), "detail", detail)
	}
}
