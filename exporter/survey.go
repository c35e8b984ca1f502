package exporter

import (
	"cmp"
	"context"
	"errors"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
	"github.com/binlog2kafka/binlog2kafka/internal/overlap"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A survey is a dry run that ends once it is past what Debezium's topics hold.
type survey struct {
	*overlap.Survey
	isDone, isOvertaken bool
	end                 Position // of the last transaction that it saw whole
}

func momentOf(t *txn.Header, before *state) overlap.Moment {
	m := overlap.Moment{Transaction: t, Passed: &before.All}
	if len(before.Undecided) > 0 {
		m.Undecided = txn.Position(before.Undecided[0].Position)
	}
	return m
}

// surveyTopics notes in the state what the topics have already. It fails if records can't be added to them.
func (p *publisher) surveyTopics(ctx context.Context, b bounds, from *state, checkpoint *kafka.Checkpoint) (err error) {
	settings := &p.Config.Output.Debezium
	if !p.job.isDebezium() || settings.TopicCheck == "off" {
		return nil
	}
	if p.survey == nil {
		if p.shapes, err = p.newShapeChecker(checkpoint); err != nil {
			return err
		}
		topics, options := p.format.Topics.Pattern(), debeziumOptions(settings, p.format.Topics.Base)
		made := &survey{Survey: overlap.New(overlap.Options{
			Cluster: p.client, KeySchemas: options.KeySchemas, ValueSchemas: options.ValueSchemas, AllowOlder: settings.TopicCheck == "allow_older",
			Shapes: p.shapes, Earlier: from.Overlap, CompareFiles: p.archive.Snapshot().Compare,
			IsTarget: func(name string) bool {
				return topics.MatchString(name) || options.TransactionMetadata && name == debezium.TransactionTopic(options.Prefix)
			},
		})}
		err = p.dryRun(ctx, made, b, *from)
		// An earlier run that has written has proved them. Another shape is the likeliest cause of what the survey refuses.
		if len(checkpoint.Ends) == 0 && (err == nil || KindOf(err) == Settings) {
			err = cmp.Or(err, p.proveShapes(ctx, b, *from))
		}
		if err := errors.Join(p.shapes.Refusal(), err); err != nil {
			return err
		}
		if p.survey = made; made.Older > 0 {
			p.Logger.Warn("putting old rows after newer ones, as output.debezium.topic_check says", "records", made.Older)
		}
	}
	from.Overlap, from.Overtaken = p.survey.Found(), from.Overtaken || p.survey.isOvertaken
	return nil
}

func (p *publisher) dryRun(ctx context.Context, s *survey, b bounds, from state) error {
	book := &ledger{state: from}
	book.state.History = from.Clone()
	source, err := p.openSource(ctx, &book.state, course{bounds: b, quiet: true})
	if err != nil {
		return err
	}
	defer source.close()
	last := txn.Header{Position: txn.Position(from.position()), EndOffset: from.After.Offset, CommitMicros: from.CommitMicros}
	var refusal error
	err = p.pump(ctx, source, book, func(record *format.Record) (bool, error) {
		if record.Transaction.Outcome != 0 && record.Last {
			last = *record.Transaction
		}
		if record.IsMessage() {
			refusal = s.meet(ctx, new(momentOf(record.Transaction, &book.state)), record)
		}
		return false, refusal
	}, nowhere{})
	switch {
	case s.isDone:
		return nil
	case refusal != nil:
		return refusal
	case err != nil && KindOf(err) != Input: // damage is for the replay itself to reach
		return err
	}
	end := momentOf(&last, &book.state)
	if p.Config.Source.Follow {
		if err := s.Begin(ctx, &end); err != nil {
			return err
		}
	}
	s.end, s.isOvertaken = book.state.position(), s.End(&end)
	return nil
}

func (s *survey) meet(ctx context.Context, at *overlap.Moment, record *format.Record) error {
	if err := s.Begin(ctx, at); err != nil {
		return err
	}
	if s.isDone = s.IsDone(at); s.isDone {
		return errStop
	}
	return s.Meet(ctx, at, record)
}

// guard stops what comes after the survey's end, where that was the archive's and not the topics'.
func (s *survey) guard(admit gate, book *ledger, files *archive.Archive) gate {
	if s == nil || s.isDone {
		return admit
	}
	b, past := bounds{files: files}, s.end.File == ""
	return func(record *format.Record) (bool, error) {
		due, err := admit(record)
		if past = past || due && b.reaches(Position(record.Transaction.Position), s.end); due && past {
			err = s.Obstacle(new(momentOf(record.Transaction, &book.state)), record)
		}
		return due, err
	}
}

// nowhere is the sink of a dry run.
type nowhere struct{}

func (nowhere) write(*format.Record) error { return nil }
func (nowhere) boundary() error            { return nil }
func (nowhere) idle() error                { return nil }
func (nowhere) flush() error               { return nil }
