package bucket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"gocloud.dev/blob"
	"golang.org/x/time/rate"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

const (
	// requestTimeout ends a request that hangs. A read keeps what it has got.
	requestTimeout = 30 * time.Second
	// firstContact is how long to try a bucket that has never answered, whose address is more likely wrong than down.
	firstContact = 10 * time.Second
	warnEvery    = 10 * time.Second
)

// A bucket is opened when it is first needed, and again for new credentials.
type bucket struct {
	*Options
	cloud        cloud
	url, options string
	hasWorked    atomic.Bool
	warnings     rate.Sometimes

	lock   sync.Mutex
	opened *blob.Bucket
}

// errRefused is in an error about credentials or permissions.
var errRefused = errors.New("the credentials are refused")

func (b *bucket) open(ctx context.Context) (_ *blob.Bucket, err error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.opened != nil {
		return b.opened, nil
	}
	address, err := url.Parse(b.url + "?" + b.options)
	if err == nil {
		b.opened, err = b.cloud.open(ctx, address)
	}
	if err != nil && !errors.Is(err, errRefused) {
		// The library's error begins with the whole URL.
		return nil, storage.SetupErrorf("%s can't be opened: %v. Check the options in its URL", b.url, cmp.Or(errors.Unwrap(err), err))
	}
	return b.opened, err
}

// forget has the next try look for credentials again, since a file that holds them may have been renewed.
func (b *bucket) forget(refused *blob.Bucket) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.opened == refused {
		b.opened = nil
	}
}

// try repeats a request through throttling and outages. path is for its errors.
func (b *bucket) try(ctx context.Context, path string, timeout time.Duration, request func(context.Context, *blob.Bucket) error) error {
	patience := b.RetryFor
	if !b.hasWorked.Load() {
		patience, timeout = min(patience, firstContact), max(firstContact, timeout-requestTimeout)
	}
	once := func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		opened, err := b.open(ctx)
		if err == nil {
			err = request(ctx, opened)
		}
		if err == nil {
			b.hasWorked.Store(true)
			return struct{}{}, nil
		}
		err = b.explain(path, err)
		switch _, isSetup := errors.AsType[*storage.SetupError](err); {
		case errors.Is(err, errRefused) && b.hasWorked.Load():
			b.forget(opened)
		case isSetup, errors.Is(err, errRefused), errors.Is(err, fs.ErrNotExist), errors.Is(err, storage.ErrChanged):
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	warn := func(err error, _ time.Duration) {
		b.warnings.Do(func() { b.Logger.Warn("trying a request to the bucket again", "cause", err.Error()) })
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	_, err := backoff.Retry(ctx, once, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(max(patience, 1)), backoff.WithNotify(warn))
	switch _, isOutage := errors.AsType[*outage](err); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errRefused):
		return refusal{storage.SetupErrorf("%v. %s", err, b.cloud.credentialsHint())}
	case isOutage:
		return fmt.Errorf("%w. It was tried for %s: check the bucket's address and the network, or raise storage.retry_for", err, patience)
	}
	return err
}

// before returns the library's hook for a read or a listing.
func (b *bucket) before(from string) func(as func(any) bool) error {
	return func(as func(any) bool) error {
		b.cloud.prepare(as, from)
		return nil
	}
}

// A refusal is both a [storage.SetupError] and errRefused.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, errRefused} }

// An outage wraps nothing, so that a cut connection can't pass for the end of a file.
type outage struct{ text string }

func (o *outage) Error() string { return o.text }

// An answer is what a server said to a request that failed. It is zero if there was none.
type answer struct {
	status int
	code   string
}

func (a answer) String() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.status, cmp.Or(a.code, http.StatusText(a.status))))
}
func (a answer) isOneOf(codes ...string) bool { return slices.Contains(codes, a.code) }

func (b *bucket) errMissing() error {
	return storage.SetupErrorf("the bucket %s does not exist. Check its name, and the endpoint or the account", b.url)
}

// explain quotes neither the server's message nor a request's URL, since those can have a signature.
func (b *bucket) explain(path string, err error) error {
	_, isSetup := errors.AsType[*storage.SetupError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	a := b.cloud.answerIn(err)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	switch {
	case isSetup:
		return err
	case errors.Is(err, errRefused):
		return fmt.Errorf("%s: %w", path, err)
	case errors.Is(err, storage.ErrChanged), a.status == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%s: %w", path, storage.ErrChanged)
	case isUntrusted:
		return storage.SetupErrorf("%s: %v. Put its CA into the file that SSL_CERT_FILE names", b.url, err)
	case a.isOneOf("NoSuchBucket", "ContainerNotFound"):
		return b.errMissing()
	case a.isOneOf("InvalidObjectState", "ObjectNotInActiveTierError", "BlobArchived", "BlobBeingRehydrated"):
		return storage.SetupErrorf("%s is in cold storage. Restore it and the files after it, as with `aws s3api restore-object` or "+
			"`az storage blob set-tier`, and run again", path)
	case a.status == http.StatusNotFound:
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case a.status == http.StatusUnauthorized, a.status == http.StatusForbidden, a.isOneOf("ExpiredToken", "InvalidToken", "TokenRefreshRequired"):
		return fmt.Errorf("%s: %w (%s)", path, errRefused, a)
	case a.status < http.StatusMultipleChoices:
		return &outage{fmt.Sprintf("%s: %v", path, err)}
	case a.status >= http.StatusInternalServerError, a.status == http.StatusTooManyRequests, a.status == http.StatusRequestTimeout,
		a.isOneOf("RequestTimeout"):
		return &outage{fmt.Sprintf("%s: the server answers %s", path, a)}
	}
	return storage.SetupErrorf("%s: the server answers %s. Check the bucket's name, and the region and the endpoint in its URL", path, a)
}
