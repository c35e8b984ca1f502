package exporter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// next crosses from file to file, and returns io.EOF after the last.
func (s *source) next(ctx context.Context) (*parser.Event, error) {
	for {
		event, ended := s.stream.Next()
		if ended == nil {
			return event, nil
		}
		if s.follow && (errors.Is(ended, io.EOF) || archive.MayBeUnwritten(ended)) {
			if grew, err := s.await(ctx, ended); err != nil {
				return nil, err
			} else if grew {
				continue
			}
		}
		var err error
		if errors.Is(ended, io.EOF) || archive.IsCut(ended) {
			err = s.cross(ctx, ended)
		} else {
			err = s.passDamage(ctx, ended)
		}
		if err != nil {
			return nil, err
		}
	}
}

// cross goes from the end of a file to the next, if nothing is missing between them.
func (s *source) cross(ctx context.Context, ended error) error {
	junction, nextErr := s.stream.Junction(ctx, &s.history)
	var cutOff error
	if archive.IsCut(ended) {
		cutOff = ended
	}
	if !junction.RunsOn || cutOff != nil {
		unfinished := s.assembler.Finish()
		if cutOff = cmp.Or(cutOff, unfinished); unfinished != nil {
			s.tracker.Restore(s.mark.catalog) // CREATE TABLE ... SELECT may be half read
		}
	}
	switch {
	case errors.Is(nextErr, io.EOF) && cutOff == nil:
		return io.EOF
	case nextErr != nil:
		return s.passDamage(ctx, cmp.Or(cutOff, nextErr))
	case s.stream.Name() == "" && !s.files.IsStdin():
		junction.Gap = s.beginsLate(s.files.Files[0].Name, &junction.Later)
	case junction.Gap != nil || cutOff == nil:
	case junction.Crashed || junction.Failover:
		s.tell(noticeUnfinished, positionOf(cutOff))
	default:
		return s.passDamage(ctx, cutOff)
	}
	if err := s.passGap(junction.Gap); err != nil {
		return err
	}
	// A replica that reconnects can be sent a transaction twice.
	s.history.Joined = s.history.Joined || junction.Failover || junction.Later.Relay
	if err := s.stream.NextFile(ctx); err != nil {
		return s.passDamage(ctx, err)
	}
	if junction.Failover {
		s.tell(noticeFailover, Position{File: s.stream.Name(), Offset: int64(len(parser.Magic))})
	}
	return nil
}

func (s *source) passGap(gap error) error {
	switch {
	case gap == nil, s.survives != nil && s.survives(gap):
	case s.Config.Source.AllowGaps:
		s.tell(noticeGap, positionOf(gap), slog.String("gap", errors.Unwrap(gap).Error()))
	default:
		return gap
	}
	return nil
}

// passDamage goes on with the next file, on a course that survives damage.
func (s *source) passDamage(ctx context.Context, damage error) error {
	for s.survives != nil && KindOf(damage) == Input && s.survives(damage) {
		s.assembler.Discard()
		if damage = s.stream.NextFile(ctx); damage == nil {
			return nil
		}
	}
	return damage
}
