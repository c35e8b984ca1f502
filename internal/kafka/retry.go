package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/clock"
)

const (
	firstBackoff = 2 * time.Millisecond
	maxBackoff   = time.Second

	// Leaders and coordinators take a moment to appear, which is not worth a log line.
	quietOutage    = time.Second
	outageLogEvery = 10 * time.Second
)

// retry repeats a step that is safe to repeat, until it succeeds or patience ends.
func (c *Client) retry(ctx context.Context, step string, try func() error) error {
	began := time.Now()
	once := func() (struct{}, error) { return struct{}{}, c.react(ctx, step, began, try()) }
	note := func(err error, pause time.Duration) {
		// The coordinator is busy for a moment after every commit.
		if !errors.Is(err, kafkago.ConcurrentTransactions) || pause == maxBackoff {
			c.unanswered(step, err)
		}
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstBackoff, Multiplier: 2, MaxInterval: maxBackoff}
	_, err := backoff.Retry(ctx, once, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(note))
	return err
}

// react takes the outcome of one try, and makes an error permanent unless the step is to be repeated.
func (c *Client) react(ctx context.Context, step string, began time.Time, err error) error {
	if err == nil {
		c.answered()
		return nil
	}
	if ctx.Err() != nil {
		return backoff.Permanent(context.Cause(ctx))
	}
	reaction, isOver := reactionTo(err), time.Since(began) > c.patienceFor(err)
	if denial := c.asDenial(ctx, err); denial != nil {
		if err, reaction = denial, reconnect; !c.admitted.Load() || isOver {
			return backoff.Permanent(&config.Error{Err: denial})
		}
	}
	if reaction != retry && reaction != reconnect || isOver {
		return backoff.Permanent(classify(step, err))
	}
	if reaction == reconnect {
		c.transport.forget()
	}
	return err
}

// patienceFor outlasts the transaction of a run that was killed, which a broker aborts some seconds after its timeout.
func (c *Client) patienceFor(err error) time.Duration {
	if isAny(err, errOpenTransaction, errNoRecords) {
		return c.options.Patience + 2*c.options.TransactionTimeout
	}
	return c.options.Patience
}

func (c *Client) unanswered(step string, err error) {
	c.options.Observer.KafkaRetried(err)
	c.outage.Lock()
	defer c.outage.Unlock()
	now := time.Now()
	if c.outage.since.IsZero() {
		c.outage.since = now
	}
	if waited := now.Sub(c.outage.since); waited >= quietOutage && now.Sub(c.outage.logged) >= outageLogEvery {
		c.outage.logged = now
		c.options.Logger.Warn("waiting for Kafka; nothing is lost meanwhile",
			"brokers", c.options.Brokers, "step", step, "waited", waited.Round(time.Second).String(), "cause", err.Error())
	}
}

func (c *Client) answered() {
	c.admitted.Store(true)
	c.options.Observer.KafkaAnswered()
	c.outage.Lock()
	defer c.outage.Unlock()
	if !c.outage.logged.IsZero() {
		c.options.Logger.Info("Kafka answers again", "waited", time.Since(c.outage.since).Round(time.Second).String())
	}
	c.outage.since, c.outage.logged = time.Time{}, time.Time{}
}

// throttle waits as long as a broker's quota asks.
func (c *Client) throttle(ctx context.Context, pause time.Duration) {
	if pause <= 0 {
		return
	}
	c.options.Observer.KafkaThrottled(pause)
	c.batchGrowthDisabled.Store(true)
	c.isThrottled.Store(true)
	if !c.throttleLogged.Swap(true) {
		c.options.Logger.Warn("a broker's quota is slowing the replay; raise the quota to go faster", "client_id", c.options.ClientID)
	}
	if pause > c.options.TransactionTimeout/4 { // or no transaction would end in time
		c.shrinkBatches()
	}
	_ = clock.Sleep(ctx, pause) // the next step finds that the context has ended
}
