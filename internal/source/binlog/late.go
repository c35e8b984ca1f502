package binlog

import (
	"context"
	"errors"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A reading that starts late leaves the earlier files unread, until a transaction may need their DDL or their prepared XA.

var errNeedsEarlier = errors.New("the earlier files are needed")

// fileOfStart returns the place of a file before which nothing meets the start or the stop, and nothing seems amiss.
// No head proves that of a time, since clocks go back.
func (l *Log) fileOfStart(ctx context.Context, b *Bounds) (place int) {
	if b.start == (point{}) || !b.start.time.IsZero() || !b.stop.time.IsZero() || len(l.Files.Files) < 2 || l.Files.ByGTID() {
		return 0
	}
	var server uint32
	last := 0
	for file := range l.Files.Heads(ctx, 0) {
		index := l.Files.Index(file.Name)
		if index == 0 {
			server = file.ServerID
		}
		// In a bucket not every head is read, and any could be another server's.
		followsOn := index <= last+1 && file.Err == nil && file.Gap == nil && !file.Relay && file.ServerID == server
		if !followsOn || !l.isAfter(&b.start, &file) || !l.isAfter(&b.stop, &file) || b.start.gtids != nil && !b.start.gtids.ReachesAll(file.Previous) {
			break
		}
		if last = index; !file.MayOmit() {
			place = index
		}
	}
	return place
}

// isAfter reports whether nothing before a file reaches a point's position or its GTIDs.
func (l *Log) isAfter(p *point, file *archive.FileHead) bool {
	return (p.position.File == "" || l.Files.Index(p.position.File) >= l.Files.Index(file.Name)) &&
		(p.gtids == nil || file.Previous != nil && !file.Previous.ReachesAll(p.gtids))
}

// saysAll reports whether no definition could change how a map's rows are decoded. MariaDB logs some types as others.
func saysAll(table *parser.TableMap) bool {
	return table.HasNames && !table.MariaDB && !slices.ContainsFunc(table.Columns, func(c parser.Column) bool {
		hasLabels := c.Type == parser.TypeEnum || c.Type == parser.TypeSet
		return c.Internal || c.Type.IsInteger() && !table.HasSigns || (c.Type.IsString() || hasLabels) && c.Charset == nil || hasLabels && c.Labels == nil
	})
}

func (r *Reader) needsEarlier(t *txn.Transaction) bool {
	return r.unread != nil && (r.lacksDefinition || t != nil && (t.XA || t.HasDML || t.Outcome == txn.Repeated))
}

// readAgain goes on from the last mark as a reader that has read all before it.
func (r *Reader) readAgain(ctx context.Context) error {
	state, err := r.log.Skim(ctx, *r.unread, ReadOptions{Bounds: UpTo(checkpoint.PositionAfter(&r.mark.After))}, nil)
	if err != nil {
		return err
	}
	whole, err := r.log.NewReader(ctx, &state, r.options)
	if err != nil {
		return err
	}
	defer whole.Close()
	whole.mark.Started, whole.mark.Unmatched, whole.lastTime = r.mark.Started, r.mark.Unmatched, r.lastTime
	return whole.Read(ctx, r.handler)
}
