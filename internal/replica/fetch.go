// Package replica keeps a folder a byte-for-byte copy of a live server's binlogs.
//
// The folder is the only state. Every connection begins at the last whole event
// that it holds, which the server must send again unchanged.
package replica

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/metrics"
)

// Options say what to copy. The settings must be valid.
type Options struct {
	config.Fetch
	Logger  *slog.Logger
	Metrics *metrics.Fetch
	// Buckets is for a Dir that is a URL. The open file then lies in a folder under SpillDir.
	Buckets  Buckets
	SpillDir string
}

// Result says what one call added, and where the copy ends. It holds after an error too.
type Result struct {
	Bytes    int64
	Position config.Position
}

const (
	firstBackoff, maxBackoff = 100 * time.Millisecond, 5 * time.Second
	// maxFailures is how many tries in a row may add nothing, without --follow.
	maxFailures = 6
)

type fetcher struct {
	Options
	folder *folder
	result Result
	heard  bool // the server has begun to send, in this try

	isToBucket  bool
	isUploadDue bool         // a file has been closed
	uploaded    archive.File // the last, with its size
	uploadedAt  time.Time
}

// Fetch copies up to the server's end. With Follow it stays for more, outlasts any outage, and the end of its context is no error.
func Fetch(ctx context.Context, options Options) (_ Result, err error) {
	if options.ServerID == 0 { // the upper half, which people don't choose
		options.ServerID = 1<<30 + rand.IntN(1<<30)
	}
	f, path := &fetcher{Options: options, isToBucket: storage.IsURL(options.Dir)}, options.Dir
	if f.isToBucket {
		if path, err = os.MkdirTemp(f.SpillDir, "binlog2kafka-fetch-"); err != nil {
			return Result{}, config.Errorf("%w. Set spill.dir to a writable folder with room for two binlogs", err)
		}
		defer os.RemoveAll(path)
	}
	if f.folder, err = openFolder(path); err != nil {
		return Result{}, err
	}
	defer f.folder.close()
	if f.isToBucket {
		return f.runToBucket(ctx)
	}
	if f.Compress {
		f.folder.startCompressing(ctx, f.Logger)
	}
	return f.run(ctx)
}

// lastUpload is how long a stop waits for the open file to reach its bucket. The next run copies again what hasn't.
const lastUpload = 20 * time.Second

func (f *fetcher) runToBucket(ctx context.Context) (Result, error) {
	f.uploadedAt = time.Now()
	if err := f.downloadLast(ctx); err != nil {
		return Result{}, err
	}
	f.Dir, _ = storage.CutOptions(f.Dir)
	result, err := f.run(ctx)
	if ctx.Err() != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastUpload)
		defer cancel()
	}
	return result, cmp.Or(err, f.upload(ctx))
}

func (f *fetcher) run(ctx context.Context) (Result, error) {
	err := f.persist(ctx)
	close(f.folder.wake)
	switch packErr := f.folder.compressor.Wait(); {
	case ctx.Err() != nil && f.Follow:
		err = nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil:
		err = packErr
	}
	return f.result, err
}

func (f *fetcher) persist(ctx context.Context) error {
	failures, pauses := 0, &backoff.ExponentialBackOff{InitialInterval: firstBackoff, Multiplier: 2, MaxInterval: maxBackoff}
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		before := f.result.Bytes
		f.heard = false
		err := f.try(ctx)
		if err == nil || ctx.Err() != nil || isFinal(err) {
			return none, backoff.Permanent(err)
		}
		if f.result.Bytes > before || f.heard && f.Follow && !isOfDisk(err) && !errors.Is(err, errUpload) {
			failures = 0
			pauses.Reset()
		}
		if failures++; failures >= maxFailures && !f.Follow {
			return none, backoff.Permanent(explainOutage(err))
		}
		f.Metrics.Reconnecting()
		if failures <= maxFailures || failures%10 == 0 {
			f.Logger.Warn("trying again from the last whole event", "cause", explainOutage(err).Error(), "failures", failures)
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// try finds where the copy ends, and goes on from there for as long as one connection lasts.
func (f *fetcher) try(ctx context.Context) error {
	if err := f.keepUp(ctx); err != nil {
		return err
	}
	end, err := f.folder.findEnd(ctx)
	if err != nil {
		return err
	}
	f.result.Position = config.Position{File: end.name, Offset: end.size}
	if end, err = f.start(end); err != nil {
		return err
	}
	err = f.copyFrom(ctx, end)
	if errors.Is(err, ErrPurged) && end.next != "" { // the copy has all of that file
		err = f.copyFrom(ctx, &copied{name: end.next})
	}
	return err
}
