package takeover

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// The fields in which an offset keeps an incremental snapshot, and those of each of its tables.
const (
	ofIncremental = "incremental_snapshot_"
	inCollections = ofIncremental + "collections"
	inID          = inCollections + "_id"
	inCondition   = inCollections + "_additional_condition"
	inKey         = inCollections + "_surrogate_key"
)

type fields = map[string]json.RawMessage

// An Incremental is the snapshot that a connector is to go on with. It finds that in its offset, so no signal is needed.
type Incremental struct {
	release  connect.Release
	progress fields // in the first table
	tables   []fields
	// IsChanged is true if it is not the offset's own.
	IsChanged bool
}

// IncrementalOf returns that of an offset, which may have no tables.
func IncrementalOf(o *Offset, release connect.Release) *Incremental {
	s := &Incremental{release: release, progress: jsontext.Read[fields](o.Stored)}
	maps.DeleteFunc(s.progress, func(name string, _ json.RawMessage) bool { return !strings.HasPrefix(name, ofIncremental) })
	listed := jsontext.Read[string](s.progress[inCollections])
	if s.tables = jsontext.Read[[]fields]([]byte(listed)); s.tables == nil && listed != "" {
		for name := range strings.SplitSeq(listed, ",") {
			s.tables = append(s.tables, fields{inID: jsontext.Write(name)})
		}
	}
	return s
}

// Tables returns the names of those that are left.
func (s *Incremental) Tables() (names []string) {
	for _, table := range s.tables {
		names = append(names, jsontext.Read[string](table[inID]))
	}
	return names
}

type signalData struct {
	Collections []string `json:"data-collections"`
	Key         string   `json:"surrogate-key"`
	Condition   string   `json:"additional-condition"` // before 2.4
	Conditions  []struct {
		Collection string `json:"data-collection"`
		Filter     string `json:"filter"`
	} `json:"additional-conditions"`
}

func isNamedBy(pattern, table string) bool {
	compiled, err := javatext.Compile(strings.TrimSpace(pattern), true)
	return err == nil && compiled.Matches(table) || strings.EqualFold(strings.NewReplacer("`", "", `"`, "").Replace(pattern), table)
}

// Take acts on a row of the signal table as the connector would. A blocking snapshot becomes an incremental one.
func (s *Incremental) Take(kind, data string, captured []schema.Name) {
	signal, before := jsontext.Read[signalData]([]byte(data)), s.Tables()
	isNamed := func(table string) bool {
		return slices.ContainsFunc(signal.Collections, func(pattern string) bool { return isNamedBy(pattern, table) })
	}
	if kind == "stop-snapshot" {
		s.tables = slices.DeleteFunc(s.tables, func(t fields) bool { return len(signal.Collections) == 0 || isNamed(jsontext.Read[string](t[inID])) })
	}
	for _, name := range captured {
		if table := name.String(); kind == "execute-snapshot" && isNamed(table) && !slices.Contains(before, table) {
			condition := signal.Condition
			for _, c := range slices.Backward(signal.Conditions) {
				if isNamedBy(c.Collection, table) {
					condition = c.Filter
				}
			}
			added := fields{inID: jsontext.Write(table), inCondition: jsontext.Write(condition), inKey: jsontext.Write(signal.Key)}
			maps.DeleteFunc(added, func(_ string, value json.RawMessage) bool { return string(value) == `""` })
			s.tables = append(s.tables, added)
		}
	}
	now := s.Tables()
	if s.IsChanged = s.IsChanged || !slices.Equal(before, now); len(before) == 0 || len(now) == 0 || now[0] != before[0] {
		s.progress = nil
	}
}

// OffsetsAt returns what moves a connector to an offset, with this snapshot in place of any that the offset has.
func (s *Incremental) OffsetsAt(prefix string, offset json.RawMessage) json.RawMessage {
	all := jsontext.Read[fields](offset)
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, ofIncremental) })
	if len(s.tables) > 0 {
		maps.Copy(all, s.progress)
		if all[inCollections] = jsontext.Write(string(jsontext.Write(s.tables))); s.release < 200 {
			all[inCollections] = jsontext.Write(strings.Join(s.Tables(), ","))
		}
	}
	return jsontext.Write(offsets[fields]{[]partitionOffset[fields]{{sourcePartition{prefix}, all}}})
}
