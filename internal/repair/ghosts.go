package repair

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/pipeline"
	"github.com/binlog2kafka/binlog2kafka/internal/sink"
	"github.com/binlog2kafka/binlog2kafka/internal/source/snapshot"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// eachGhost shows the records that delete each. There are none where the settings make none, or they can't be given the ghost's row.
//
// They are those of a blank row's delete, whatever transforms and converters make of that, with the key and the row of the ghost's last record.
func (m *mender) eachGhost(ctx context.Context, f format.Format, show func(topic string, records []format.Record) error) error {
	blanks := map[*parser.TableMap][]format.Record{nil: nil}
	return m.lack.EachGhost(ctx, func(ghost *audit.GhostRecord) (err error) {
		if _, isKnown := blanks[ghost.Table]; !isKnown {
			if blanks[ghost.Table], err = m.blankDelete(ctx, f, ghost.Table); err != nil {
				return err
			}
		}
		var records []format.Record
		for _, r := range blanks[ghost.Table] {
			isDone := true
			if r.Value != nil {
				r.Value, isDone, err = f.Traits().WithRowOf(&r, &format.Earlier{Value: ghost.Value, Header: ghost.Header, Row: ghost.Row})
			}
			if err != nil {
				return err
			} else if isDone {
				records = append(records, addressed(r, ghost))
			}
		}
		return show(ghost.In.Topic, records)
	})
}

func (m *mender) blankDelete(ctx context.Context, f format.Format, table *parser.TableMap) (records []format.Record, err error) {
	err = m.lack.Encode(ctx, f, snapshot.BlankDelete(table), func(r *format.Record) {
		own := format.Record{
			Value: bytes.Clone(r.Value), Tombstone: r.Tombstone, Constant: r.Constant, Transaction: new(*r.Transaction), Origin: format.Origin{Table: r.Origin.Table},
		}
		for _, header := range r.Headers {
			own.Headers = append(own.Headers, format.Header{Name: header.Name, Value: bytes.Clone(header.Value)})
		}
		own.Headers = append(own.Headers, m.lack.DumpHeader())
		records = append(records, own)
	})
	return records, err
}

func addressed(r format.Record, ghost *audit.GhostRecord) format.Record {
	r.Topic, r.Partition, r.Key, r.Headers = ghost.In.Topic, ghost.In.Index, ghost.Key, slices.Clone(r.Headers)
	for i, header := range r.Headers {
		if theirs := ghost.Header(header.Name); theirs != nil && strings.HasPrefix(header.Name, "apicurio.key.") { // its key's schema
			r.Headers[i].Value = theirs
		}
	}
	return r
}

func (m *mender) deleteGhosts(ctx context.Context, f format.Format, router *sink.Router, to pipeline.Sink) error {
	if m.target.Connector != nil && m.lack.Report.Ghost > 0 {
		if err := m.target.NoteDump(ctx, m.lack.Dump()); err != nil {
			return err
		}
	}
	var sent pipeline.Receipt
	err := m.eachGhost(ctx, f, func(_ string, records []format.Record) error {
		for i := range records {
			r := &records[i]
			if i == 0 && !to.Fits(r) { // a tombstone goes with its delete
				if err := to.Flush(new(sent)); err != nil {
					return err
				}
				sent = pipeline.Receipt{}
			}
			if _, err := router.Topic(r.Topic); err != nil {
				return err
			} else if err := to.Write(r); err != nil {
				return err
			}
			sent.Tally.Counts.Records++
		}
		sent.Tally.Counts.Deletes += int64(min(len(records), 1))
		return nil
	})
	return cmp.Or(to.Flush(&sent), err)
}
