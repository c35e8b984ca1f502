package exporter

import (
	"context"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
)

// paceSlack is how far a pacer runs ahead before it waits, so that records still go in batches.
const paceSlack = 50 * time.Millisecond

// A pacer is a sink that holds another to the rate limit.
type pacer struct {
	sink
	limit config.RateLimit
	sleep func(time.Duration) error
	due   time.Time // when all so far may have gone
}

func paced(ctx context.Context, to sink, limit config.RateLimit) sink {
	if limit == (config.RateLimit{}) {
		return to
	}
	return &pacer{sink: to, limit: limit, sleep: func(d time.Duration) error { return clock.Sleep(ctx, d) }}
}

func (p *pacer) write(record *format.Record) error {
	if ahead := time.Until(p.due); ahead > paceSlack {
		if err := p.flush(); err != nil {
			return err
		}
		if err := p.sleep(time.Until(p.due)); err != nil {
			return err
		}
	} else if ahead < -paceSlack { // time that went unused is no credit
		p.due = time.Now()
	}
	var cost time.Duration
	if p.limit.Records > 0 {
		cost = time.Second / time.Duration(p.limit.Records)
	}
	if p.limit.Bytes > 0 {
		cost = max(cost, time.Second*time.Duration(len(record.Key)+len(record.Value))/time.Duration(p.limit.Bytes))
	}
	p.due = p.due.Add(cost)
	return p.sink.write(record)
}
