package takeover

import (
	"encoding/json"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// wholeMark begins the place in a record that defines a table anew.
const wholeMark = "the tables at "

// IsOfWhole reports whether a record is one of [WholeHistory].
func (r *HistoryRecord) IsOfWhole() bool { return strings.HasPrefix(r.Replayed, wholeMark) }

// WholeHistory returns records that give a connector every table as it is after a state, whatever its history has or lacks.
func WholeHistory(s *checkpoint.State) []json.RawMessage {
	at, records := PositionAfter(s), []json.RawMessage{}
	for _, statement := range s.Catalog.Records() {
		record := HistoryRecord{
			Source: sourcePartition{s.Job["kafka.topic"]}, Position: at, Database: statement.Database, SQL: statement.SQL, Replayed: wholeMark + at.String(),
		}
		records = append(records, jsontext.Write(record))
	}
	return records
}

// TryAdditions reads a history with some more records as a connector would, that is moved to after a state.
// It fails if they would spoil a table, and reports whether the connector would lack one that it captures.
func TryAdditions(log *binlog.Log, saved []HistoryRecord, additions []json.RawMessage, s *checkpoint.State) (lacksTable bool, err error) {
	h, to := History{Name: "the schema history"}, PositionAfter(s)
	var ahead []HistoryRecord
	for _, record := range saved {
		if to.Reaches(&record.Position) {
			h.Records = append(h.Records, record)
		} else {
			ahead = append(ahead, record)
		}
	}
	changed := map[schema.Name]bool{}
	for _, text := range additions {
		record := jsontext.Read[HistoryRecord](text)
		h.Records = append(h.Records, record)
		for _, change := range schema.RecordedChanges(record.statement()) {
			changed[change.Table] = log.Filter.Selects(change.Table.Database, change.Table.Table)
		}
	}
	for _, record := range ahead {
		for _, change := range schema.RecordedChanges(record.statement()) {
			if changed[change.Table] {
				return false, errSpoiled(change.Table, "has DDL from "+record.Position.String()+", after the archive's end")
			}
		}
	}
	theirs, err := h.tables(h.Records, quietOptions(log))
	if err != nil {
		return false, err
	}
	for _, name := range s.Catalog.Tables() {
		if !log.Filter.Selects(name.Database, name.Table) {
			continue
		}
		lacksTable = lacksTable || !theirs.Has(name)
		if changed[name] && theirs.Has(name) && !theirs.HasColumnsOf(s.Catalog, name) {
			return false, errSpoiled(name, "has later DDL than some that it lacks")
		}
	}
	return lacksTable, nil
}

func errSpoiled(table schema.Name, why string) error {
	return config.Errorf("the schema history %s, so the hole's DDL can't follow it: the connector would have %q wrong. "+
		"Was it restarted past the hole? Empty its history topic, and repair with a dump as --schema, which writes the history anew", why, table)
}
