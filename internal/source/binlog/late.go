package binlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A reading that starts late leaves the earlier files unread, until a transaction may need their DDL or their prepared XA.

var errNeedsEarlier = errors.New("the earlier files are needed")

// fileOfStart returns the place of a file before which nothing meets the start or the stop, and nothing seems amiss.
func (l *Log) fileOfStart(ctx context.Context, b *Bounds) int {
	if b.start == (point{}) || len(l.Files.Files) < 2 || l.Files.ByGTID() {
		return 0
	}
	last := len(l.Files.Files) - 1
	for _, p := range [...]*point{&b.start, &b.stop} {
		if p.position.File != "" {
			last = min(last, l.Files.Index(p.position.File))
		}
	}
	var server uint32
	isEarly := func(h *archive.Head) bool {
		return !h.Relay && h.ServerID == server && b.start.isAfter(h) && b.stop.isAfter(h) && (b.start.gtids == nil || b.start.gtids.ReachesAll(h.Previous))
	}
	for file := range l.Files.Heads(ctx, 0) {
		index := l.Files.Index(file.Name)
		if index == 0 {
			server = file.ServerID
		}
		if index > last || file.Err != nil || file.Gap != nil || !isEarly(&file.Head) {
			last = min(last, index-1)
			break
		}
	}
	return max(min(last, l.Files.LastBefore(ctx, isEarly)), 0)
}

// isAfter goes by the time and the GTIDs alone.
func (p *point) isAfter(h *archive.Head) bool {
	return (p.time.IsZero() || !p.time.Before(time.Unix(int64(h.Time)+1, 0))) && (p.gtids == nil || h.Previous != nil && !h.Previous.ReachesAll(p.gtids))
}

// saysAll reports whether no definition could change how a map's rows are decoded. MariaDB logs some types as others.
func saysAll(table *parser.TableMap) bool {
	return table.HasNames && !table.MariaDB && !slices.ContainsFunc(table.Columns, func(c parser.Column) bool { return c.Internal })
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
