package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// Decode reads a state without its chunks. Nothing stands for the state before the first event.
func Decode(stored json.RawMessage) (s State, err error) {
	if len(stored) == 0 {
		return s, nil
	}
	if err := json.Unmarshal(stored, &s); err != nil {
		return s, config.Errorf("the checkpoint can't be read: %w. Choose another --name, or run `binlog2kafka reset`", err)
	}
	s.WorthKeeping = s.HasBegun()
	s.migrate()
	return s, nil
}

// WithChunks adds the table definitions and the DDL that are stored beside a state.
func (s State) WithChunks(chunks map[string][]byte) (_ State, err error) {
	s.Catalog, err = schema.FromChunks(chunks)
	for i := 0; err == nil && chunks[ddlChunkName(i)] != nil; i++ {
		var some []DDL
		some, err = decodeDDL(chunks[ddlChunkName(i)])
		s.DDL = append(s.DDL, some...)
	}
	if err != nil {
		return s, config.Errorf("the checkpoint can't be read: %w. Rebuild it from the archive with `binlog2kafka reset --to`", err)
	}
	return s, nil
}

// Encode returns the state as it is stored, and those of its chunks that differ from an earlier state's.
func (s *State) Encode(earlier *State) (stored []byte, chunks map[string][]byte, err error) {
	chunks, err = s.Catalog.ChunksSince(earlier.Catalog)
	since := len(earlier.DDL)
	for from := since - since%ddlPerChunk; err == nil && from < len(s.DDL) && since < len(s.DDL); from += ddlPerChunk {
		var packed bytes.Buffer
		stream := gzip.NewWriter(&packed)
		err = errors.Join(json.NewEncoder(stream).Encode(s.DDL[from:min(from+ddlPerChunk, len(s.DDL))]), stream.Close())
		chunks[ddlChunkName(from/ddlPerChunk)] = packed.Bytes()
	}
	if err == nil {
		stored, err = json.Marshal(s)
	}
	return stored, chunks, err
}

const (
	ddlPerChunk   = 64
	maxChunkBytes = 1 << 28 // bounds what a damaged chunk can inflate to
)

func ddlChunkName(i int) string { return "ddl-" + strconv.Itoa(i) }

func decodeDDL(chunk []byte) (some []DDL, err error) {
	stream, err := gzip.NewReader(bytes.NewReader(chunk))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(stream, maxChunkBytes)).Decode(&some)
	}
	if err != nil {
		return nil, fmt.Errorf("a chunk of the DDL for the connector's history: %w", err)
	}
	return some, nil
}
