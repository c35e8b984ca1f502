package binlog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// next crosses from file to file, and returns io.EOF after the last.
func (r *Reader) next(ctx context.Context) (*parser.Event, error) {
	for {
		event, ended := r.stream.Next()
		if ended == nil {
			return event, nil
		}
		if r.options.Follow && (errors.Is(ended, io.EOF) || archive.MayBeUnwritten(ended)) {
			if grew, err := r.await(ctx, ended); err != nil {
				return nil, err
			} else if grew {
				continue
			}
		}
		if err := r.cross(ctx, ended); err != nil {
			return nil, err
		}
	}
}

// cross goes from the end of a file to the next, if nothing is damaged or missing between them.
func (r *Reader) cross(ctx context.Context, ended error) error {
	var cutOff error
	if archive.IsCut(ended) {
		cutOff = ended
	} else if !errors.Is(ended, io.EOF) {
		return r.passDamage(ctx, ended)
	}
	junction, nextErr := r.stream.Junction(ctx, &r.history)
	if !junction.RunsOn || cutOff != nil {
		unfinished := r.assembler.Finish()
		cutOff = cmp.Or(cutOff, unfinished)
		if unfinished != nil {
			r.tracker.Restore(r.mark.Catalog) // CREATE TABLE ... SELECT may be half read
		}
	}
	switch {
	case errors.Is(nextErr, io.EOF) && cutOff == nil:
		return io.EOF
	case nextErr != nil:
		return r.passDamage(ctx, cmp.Or(cutOff, nextErr))
	case r.stream.Name() == "" && !r.log.Files.IsStdin():
		junction.Gap = r.beginsLate(r.log.Files.Files[0].Name, &junction.Later)
	case junction.Gap != nil || cutOff == nil:
	case junction.Crashed || junction.Failover:
		r.tell(source.Unfinished, source.PositionOf(cutOff))
	default:
		return r.passDamage(ctx, cutOff)
	}
	if err := r.passGap(junction.Gap); err != nil {
		return err
	}
	// A replica that reconnects can be sent a transaction twice.
	r.history.Joined = r.history.Joined || junction.Failover || junction.Overlaps || junction.Later.Relay
	if err := r.stream.NextFile(ctx); err != nil {
		return r.passDamage(ctx, err)
	}
	if junction.Failover {
		r.tell(source.Failover, StartOf(r.stream.Name()))
	}
	return nil
}

func (r *Reader) passGap(gap error) error {
	switch {
	case gap == nil, r.options.Survives != nil && r.options.Survives(gap):
	case r.log.Settings.AllowGaps:
		r.tell(source.Gap, source.PositionOf(gap), slog.String("gap", errors.Unwrap(gap).Error()))
	default:
		return gap
	}
	return nil
}

// passDamage goes on with the next file, in a reading that survives damage.
func (r *Reader) passDamage(ctx context.Context, damage error) error {
	for r.options.Survives != nil && source.IsBadInput(damage) && r.options.Survives(damage) {
		r.assembler.Discard()
		damage = r.stream.NextFile(ctx)
	}
	return damage
}
