package serve

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/query"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/wire"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// dump ends the connection in any case, as a server's does.
func (c *session) dump(ctx context.Context, request *wire.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	var beside sync.WaitGroup
	defer beside.Wait()
	defer c.end()
	defer cancel()
	beside.Go(func() {
		c.conn.AwaitEnd()
		cancel()
	})
	d := c.newDump(request)
	defer d.close()
	if period := c.heartbeatPeriod(); period > 0 {
		beside.Go(func() { d.beat(ctx, period) })
	}
	err := d.run(ctx, c)
	switch unsent := d.finish(); {
	case ctx.Err() != nil || unsent != nil:
		d.logger.Info("the client has gone", "position", d.sent.String(), "cause", cmp.Or(unsent, context.Cause(ctx)).Error())
		return nil
	case err == nil:
		return c.conn.WriteEnd()
	}
	c.server.Gauges.Refused(metrics.RefusedDump)
	c.server.complain("the log can't be sent", c.address(), slog.String("cause", err.Error()))
	return c.conn.WriteError(mysql.NewError(mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG, "binlog2kafka serve: "+err.Error()))
}

// sourceVariable takes either of MySQL's names for one.
func (c *session) sourceVariable(name string) query.Value {
	return cmp.Or(c.Variable("source_"+name), c.Variable("master_"+name))
}

func (c *session) heartbeatPeriod() time.Duration {
	nanoseconds, _ := strconv.ParseFloat(c.sourceVariable("heartbeat_period").String, 64) // zero is for none
	if nanoseconds >= 1 {
		return time.Duration(min(max(nanoseconds, float64(time.Millisecond)), float64(24*time.Hour)))
	}
	return 0
}

func (c *session) newDump(request *wire.Request) *dump {
	facts, checksum := c.server.origin.last(), c.sourceVariable("binlog_checksum")
	serverID, _ := strconv.ParseUint(facts.Variables["server_id"], 10, 32) // a wrong one among the settings is zero
	return &dump{
		sender: &sender{
			to: c.conn.Events(c.timeout("net_write_timeout")), spill: &c.server.Config.Spill, gauges: c.server.Gauges,
			client: metrics.Client{Address: c.raw.RemoteAddr().String(), ServerID: request.ServerID},
			whole:  place{serverID: uint32(serverID), hasChecksums: strings.EqualFold(checksum.String, "CRC32")},
		},
		request: request, declares: checksum.Valid, isMariaDB: facts.MariaDB, logger: c.server.Logger.With(c.address(), "server_id", request.ServerID),
	}
}

func (d *dump) run(ctx context.Context, c *session) error {
	log, err := c.server.origin.fork(ctx)
	if err == nil && d.isMariaDB {
		err = c.readMariaDB(d.request)
	}
	switch {
	case err != nil:
	case d.request.GTIDs != nil:
		d.start, err = startByGTID(ctx, log, d.request.GTIDs)
	default:
		d.start, err = startByPosition(log, d.request, c.server.origin.nextFile())
	}
	if err != nil {
		return err
	}
	d.logger.Info("a client reads the log", "from", d.start.at.String(), "by_gtid", d.start.has != nil)
	if log.Logger, d.mayGrow = d.logger, log.Settings.Follow; d.start.file == len(log.Files.Files) {
		d.addRotation(d.start.at)
		d.start.file--
	}
	if err = log.ReadEvents(ctx, d.start.file, d.mayGrow && d.request.Waits, d); log.Settings.Follow && log.IsCutEnd(err) {
		err = nil
	}
	switch {
	case errors.Is(err, archive.ErrGap):
		return errors.New(strings.Replace(err.Error(), archive.ErrGap.Remedy, "Add what is missing", 1))
	case err == nil && d.request.Waits:
		<-ctx.Done()
	}
	return err
}
