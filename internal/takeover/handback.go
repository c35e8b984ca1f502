package takeover

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// Applies reports whether a job writes into a connector's topics.
func Applies(job checkpoint.Job) bool { return job["output.format"] == "debezium" }

// Annotator returns what adds to the marks the DDL after a state that the connector's history lacks. It is nil for another job.
func (k *Takeover) Annotator(from *checkpoint.State) binlog.Annotator {
	if !Applies(from.Job) {
		return nil
	}
	recorded := laterRecords(from)
	return func(t *txn.Transaction, m *checkpoint.Mark) error {
		if !t.HasDDL {
			return nil
		}
		return t.Each(func(change *txn.Change) error {
			ddl := change.Statement
			if ddl == nil || ddl.DML || !schema.Defines(ddl) || k.Offset.statusOf(k.Log, &t.Header, &format.Origin{Change: change}) != due ||
				slices.ContainsFunc(recorded, func(r laterRecord) bool { return r.covers(&t.Header, ddl) }) {
				return nil
			}
			kept := checkpoint.DDL{Position: config.Position(t.Position), Database: ddl.Database}
			if ddl.Withheld == "" {
				kept.SQL = ddl.SQL
			}
			added := m.Add()
			added.DDL = append(added.DDL, kept)
			return nil
		})
	}
}

func laterRecords(s *checkpoint.State) (recorded []laterRecord) {
	_ = json.Unmarshal(s.Recorded, &recorded) // without them, no DDL is left out
	return recorded
}

// A laterRecord is a record of the history from after the offset. It has a sum only where positions mean nothing.
type laterRecord struct {
	Position
	Sum uint32 `json:"sum,omitempty"`
}

// sumOf goes by a statement's first words, since the history has it trimmed.
func sumOf(sql string) uint32 {
	words := strings.Fields(sql)
	return crc32.ChecksumIEEE([]byte(strings.Join(words[:min(len(words), 3)], " ")))
}

// covers reports whether the history has a statement if it has this record. A record's GTIDs are those before its own.
func (r *laterRecord) covers(t *txn.Header, ddl *txn.Statement) bool {
	if r.Snapshot { // it has the tables as the statement left them
		end := Position{File: debezium.FileName(t.File), Pos: t.EndOffset}
		if !t.GTID.IsZero() {
			end.GTIDs = t.GTID.String()
		}
		return r.Reaches(&end)
	}
	if r.GTIDs == "" {
		return r.File == debezium.FileName(t.File) && (r.Event == 0 && r.Pos == t.EndOffset || r.Event > 0 && r.Pos == t.Opening.Offset)
	}
	had, _ := parser.ParseGTIDSet(r.GTIDs) // one that can't be read covers nothing
	before := t.GTID
	before.Number--
	return had.Reaches(t.GTID) || (before.Number == 0 || had.Reaches(before)) && r.Sum == sumOf(ddl.SQL)
}

// A HandBack is what a connector needs to go on where a replay has got to. The exporter's type of that name says what is in it.
type HandBack struct {
	Offsets  json.RawMessage
	History  []json.RawMessage
	Cautions []string
	Finished bool
	Done     bool
}

func (h *HandBack) caution(format string, args ...any) {
	h.Cautions = append(h.Cautions, fmt.Sprintf(format, args...))
}

// HistoryNotGiven is the caution for records that the history may have already.
const HistoryNotGiven = "the history was not given as --schema with --debezium-offset: " +
	"leave out the first of these records if the topic ends with their DDL already"

// HandBackAt returns nil for another job, or before anything is read.
func HandBackAt(s *checkpoint.State) *HandBack {
	if !Applies(s.Job) || !s.HasBegun() {
		return nil
	}
	h := &HandBack{History: []json.RawMessage{}, Cautions: []string{}, Finished: s.Ended != ""}
	switch {
	case s.Snapshot.IsUnfinished():
		h.caution("the dump is published in part, so there is no offset to hand back yet: run again")
		return h
	case s.Shown().File == "":
		h.caution("the dump records no file and position, so there is no offset to hand back: run again with the archive after it")
		return h
	case s.Partial != nil:
		h.caution("the replay is unfinished, and a transaction is published in part, so there is no offset to hand back yet: run again")
		return h
	case s.Ended == "":
		h.caution("the replay is unfinished: no run has reached the archive's end from here. Run again, and hand back when that has")
	case s.Ended == checkpoint.EndedAtStop:
		h.caution("the replay ended at its stop, and the archive may go on: the server must still have all that follows")
	}
	h.cautionOfOmissions(s)
	if h.Done = s.Ended == checkpoint.HandedBack; h.Done {
		return h
	}
	prefix, to := sourcePartition{s.Job["kafka.topic"]}, PositionAfter(s)
	for _, later := range laterRecords(s) {
		if bool(later.Snapshot) && !to.Reaches(&later.Position) {
			h.caution("the schema history has a snapshot from %s, so the connector was restarted there, and can't be moved back to %s. "+
				"Add the archive up to that snapshot", &later.Position, &to)
			return h
		}
	}
	h.Offsets = jsontext.Write(offsets[Position]{[]partitionOffset[Position]{{prefix, to}}})
	for _, ddl := range s.DDL {
		if ddl.SQL == "" {
			h.caution("the DDL at %s holds a credential, and is left out: if its table is captured, add its record yourself", ddl.Position)
		} else {
			record := HistoryRecord{Source: prefix, Position: to, Database: ddl.Database, SQL: ddl.SQL, Replayed: ddl.String()}
			if dump := s.Snapshot; dump != nil && ddl.File == checkpoint.InDump {
				record.Dump = Position{File: debezium.FileName(dump.Origin.File), Pos: dump.Origin.Offset, GTIDs: dump.GTIDs.String()}
			}
			h.History = append(h.History, jsontext.Write(record))
		}
	}
	if len(h.History) > 0 && s.Recorded == nil && s.Snapshot == nil {
		h.caution(HistoryNotGiven)
	}
	for _, xa := range s.Undecided.All {
		h.caution("the XA transaction prepared at %s is undecided, and the connector will never see its rows: "+
			"replay up to its commit first", xa.Position)
	}
	if s.Overtaken {
		h.caution("the topics had records from after this offset, which the connector would send again: " +
			"if it is running past the hole, leave it as it is")
	}
	return h
}

// PositionAfter returns the offset that a connector goes on at after a state.
func PositionAfter(s *checkpoint.State) Position {
	executed := s.All.Clone()
	executed.AddSet(s.Executed)
	// With no GTIDs the connector asks the server for this file, so a file that has ended gives way to the next.
	at := s.Shown()
	if s.After.NextFile != "" {
		at = binlog.StartOf(s.After.NextFile)
	}
	return Position{File: debezium.FileName(at.File), Pos: at.Offset, GTIDs: executed.String()}
}

// IsHandedBack reports whether a state is that of a finished replay, and the connector is at its end or further.
func (o *Offset) IsHandedBack(s *checkpoint.State) bool {
	if !Applies(s.Job) || s.Job["kafka.topic"] != o.Prefix || s.Ended == "" || s.Job["source.start.debezium_offset"] == o.Text() {
		return false
	}
	end := PositionAfter(s)
	end.GTIDs = s.All.String()
	return o.Reaches(&end)
}

var losses = []source.Notice{
	source.Gap, source.Statement, source.Unprepared, source.Undone,
	{Reason: checkpoint.ReasonReset, Loss: "`binlog2kafka reset --to` moved the checkpoint forward"},
}

// cautionOfOmissions says what the topics lack before the offset that is handed back.
func (h *HandBack) cautionOfOmissions(s *checkpoint.State) {
	tables, omitted := s.Job.Describe("filter.include", "filter.exclude"), strings.Join(s.Omitted.Tables, ", ")
	if s.Omitted.MoreTables {
		omitted += " and more tables"
	}
	if omitted != "" {
		h.caution("the filter (%s) left out the rows of %s. If the connector captures those, it will never send them", tables, omitted)
	} else if tables != "" {
		h.caution("only the tables that the filter (%s) keeps were replayed: it must keep all that the connector captures", tables)
	}
	for _, pattern := range s.Unmatched {
		h.caution("filter.include has '%s', which has matched no table", pattern)
	}
	if columns := s.Job.Describe("filter.columns.drop", "filter.columns.mask", "filter.columns.hash"); columns != "" {
		h.caution("columns were filtered (%s)", columns)
	}
	for _, loss := range losses {
		if slices.Contains(s.Omitted.Reasons, loss.Reason) {
			h.caution("%s, so the topics may lack changes that the connector will never send", loss.Loss)
		}
	}
}
