package exporter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A HandBack is what a Debezium connector needs to go on where a replay has got to.
type HandBack struct {
	// Offsets is the body of the PATCH to the connector's offsets. It is nil inside a transaction.
	Offsets json.RawMessage `json:"offsets"`
	// History has the records to append to its schema history topic, in order.
	History  []json.RawMessage `json:"history"`
	Cautions []string          `json:"cautions"`
	// Finished is true if the last run had published all that was asked of it.
	Finished bool `json:"finished"`
}

// handBack returns nil for another format, or before anything is read.
func (s *state) handBack() *HandBack {
	if !s.Job.isDebezium() || !s.hasBegun() {
		return nil
	}
	h := &HandBack{History: []json.RawMessage{}, Cautions: []string{}, Finished: s.Ended != ""}
	switch {
	case s.Partial != nil:
		h.Cautions = append(h.Cautions, "the replay is unfinished, and a transaction is published in part, so there is no offset to hand back yet: run again")
		return h
	case s.Ended == "":
		h.Cautions = append(h.Cautions, "the replay is unfinished: no run has reached the archive's end from here. Run again, and hand back when that has")
	case s.Ended == endedAtStop:
		h.Cautions = append(h.Cautions, "the replay ended at its stop, and the archive may go on: the server must still have all that follows")
	}
	h.Cautions = append(h.Cautions, s.omissionCautions()...)
	executed := s.All.Clone()
	executed.AddSet(s.Executed)
	// With no GTIDs the connector asks the server for this file, so a file that has ended gives way to the next.
	to := debezium.Position{File: debezium.FileName(s.After.File), Pos: s.After.Offset, GTIDs: executed.String()}
	if s.After.NextFile != "" {
		to.File, to.Pos = debezium.FileName(s.After.NextFile), int64(len(parser.Magic))
	}
	prefix := s.Job["kafka.topic"]
	h.Offsets = debezium.MarshalOffset(prefix, &to)
	for _, ddl := range s.crossed {
		if ddl.SQL == "" {
			h.Cautions = append(h.Cautions, fmt.Sprintf("the DDL at %s holds a credential, and is left out: if its table is captured, add its record yourself", ddl.Position))
			continue
		}
		h.History = append(h.History, debezium.MarshalHistory(prefix, &to, ddl.Database, ddl.SQL))
	}
	if len(h.History) > 0 && s.Recorded == nil {
		h.Cautions = append(h.Cautions, "the history was not given as --schema with --debezium-offset: leave out the first of these records if the topic ends with their DDL already")
	}
	for _, xa := range s.Undecided {
		h.Cautions = append(h.Cautions, fmt.Sprintf("the XA transaction prepared at %s is undecided, and the connector will never see its rows: replay up to its commit first", xa.Position))
	}
	if s.Overtaken {
		h.Cautions = append(h.Cautions, "the topics had records from after this offset, which the connector would send again: if it is running past the hole, leave it as it is")
	}
	return h
}

// crossedDDL is what a replay has read of the DDL that Debezium's history lacks. It only grows, so states share it.
type crossedDDL []crossedStatement

// A crossedStatement is a stored format.
type crossedStatement struct {
	Position
	Database string `json:"database"`
	SQL      string `json:"sql"` // empty if it is withheld
}

func (s *source) noteDDL(t *txn.Transaction) error {
	if slices.ContainsFunc(s.recorded, func(p debezium.Position) bool {
		return p.File == debezium.FileName(t.File) && (p.Event == 0 && p.Pos == t.EndOffset || p.Event > 0 && p.Pos == t.Opening.Offset)
	}) {
		return nil
	}
	return t.Each(func(change *txn.Change) error {
		if ddl := change.Statement; ddl != nil && !ddl.DML && schema.Defines(ddl) && s.rowsSent(&t.Header, change).N == 0 {
			met := crossedStatement{Position: Position(t.Position), Database: ddl.Database}
			if ddl.Withheld == "" {
				met.SQL = ddl.SQL
			}
			s.mark.crossed = append(s.mark.crossed, met)
		}
		return nil
	})
}

func (c crossedDDL) before(b *bounds, at Position) crossedDDL {
	return slices.DeleteFunc(slices.Clone(c), func(ddl crossedStatement) bool { return b.reaches(ddl.Position, at) })
}

const (
	statementsPerChunk = 64
	maxChunkBytes      = 1 << 28 // bounds what a damaged chunk can inflate to
)

func ddlChunkName(i int) string { return "ddl-" + strconv.Itoa(i) }

// addChunks adds those that have changed since there were so many statements.
func (c crossedDDL) addChunks(chunks map[string][]byte, since int) error {
	for from := since - since%statementsPerChunk; from < len(c) && since < len(c); from += statementsPerChunk {
		var packed bytes.Buffer
		stream := gzip.NewWriter(&packed)
		if err := errors.Join(json.NewEncoder(stream).Encode(c[from:min(from+statementsPerChunk, len(c))]), stream.Close()); err != nil {
			return err
		}
		chunks[ddlChunkName(from/statementsPerChunk)] = packed.Bytes()
	}
	return nil
}

func crossedFromChunks(chunks map[string][]byte) (all crossedDDL, err error) {
	for i := 0; chunks[ddlChunkName(i)] != nil; i++ {
		var some crossedDDL
		stream, err := gzip.NewReader(bytes.NewReader(chunks[ddlChunkName(i)]))
		if err == nil {
			err = json.NewDecoder(io.LimitReader(stream, maxChunkBytes)).Decode(&some)
		}
		if err != nil {
			return nil, fmt.Errorf("chunk %s of the DDL for Debezium's history: %w", ddlChunkName(i), err)
		}
		all = append(all, some...)
	}
	return all, nil
}
