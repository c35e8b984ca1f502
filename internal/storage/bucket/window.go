package bucket

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"gocloud.dev/blob"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

const (
	// probeSize has the head of a binlog, or of a file in a tar.
	probeSize = 2 << 10
	// partSize makes requests few: each costs money, and as much CPU as receiving a megabyte.
	partSize = 4 << 20
	// maxRequests is how many one reader has under way.
	maxRequests = 64
)

var buffers = sync.Pool{New: func() any { return new([partSize]byte) }}

// A part is one range request. Its data and its error are valid once it is done.
type part struct {
	object *object
	offset int64
	data   []byte
	err    error
	done   chan struct{}
	cancel func()
}

func (p *part) end() int64 { return p.offset + int64(len(p.data)) }

// fetch goes on where a broken answer ended, if the object is still the same.
func (p *part) fetch(ctx context.Context) {
	defer close(p.done)
	o, filled := p.object, 0
	p.err = o.bucket.try(ctx, o.Path, requestTimeout, func(ctx context.Context, opened *blob.Bucket) error {
		from, rest := p.offset+int64(filled), p.data[filled:]
		reader, err := opened.NewRangeReader(ctx, o.key, from, int64(len(rest)), &blob.ReaderOptions{BeforeRead: o.bucket.before("")})
		if err != nil {
			return err
		}
		defer reader.Close()
		if o.bucket.cloud.version(reader.As) != o.version || reader.Size() != o.Size {
			return storage.ErrChanged
		}
		n, err := io.ReadFull(reader, rest)
		filled += n
		if err != nil {
			return err
		}
		// Reading the end also lets the connection be used again.
		if more, _ := reader.Read(make([]byte, 1)); more > 0 {
			return storage.SetupErrorf("%s: the server sends more than the range that was asked for. Use an endpoint that serves ranges", o.Path)
		}
		return nil
	})
}

// A window has the parts that are being read and those that follow, in order, over one object or several.
type window struct {
	limit, least int64
	reach        int64 // how many bytes to have asked for; it grows while reading goes on in order
	expected     []*object
	parts        []*part
	current      *part
}

// partAt returns the part that has an offset, and asks for more.
func (w *window) partAt(ctx context.Context, o *object, offset int64) *part {
	has := func(p *part) bool { return p.object == o && p.offset <= offset && offset < p.end() }
	if w.current != nil && has(w.current) {
		return w.current
	}
	at := slices.IndexFunc(w.parts, has)
	switch {
	case at < 0 && (w.current == nil || w.current.object != o || w.current.end() != offset):
		w.reach = w.least
	case w.reach < partSize/16:
		w.reach = min(32*w.reach, w.limit)
	default:
		w.reach = min(2*w.reach, w.limit)
	}
	if at < 0 {
		w.drop(len(w.parts))
		w.ask(ctx, o, offset)
		at = 0
	}
	w.current = w.parts[at]
	// A file's beginning stays a while, since it is opened once for its head and again for the rest.
	if offset < w.limit/4 {
		at = slices.IndexFunc(w.parts, func(p *part) bool { return p.object == o })
	}
	w.drop(at)
	w.fill(ctx)
	return w.current
}

func (w *window) fill(ctx context.Context) {
	var held, ahead int64
	for _, p := range w.parts {
		if p == w.current {
			ahead = 0
		}
		held, ahead = held+int64(len(p.data)), ahead+int64(len(p.data))
	}
	for ahead < w.reach && held < w.limit && len(w.parts) < maxRequests {
		last := w.parts[len(w.parts)-1]
		o, offset := last.object, last.end()
		if offset == o.Size {
			at := slices.Index(w.expected, o)
			if at < 0 || at+1 == len(w.expected) {
				return
			}
			o, offset = w.expected[at+1], 0
		}
		size := w.ask(ctx, o, offset)
		held, ahead = held+size, ahead+size
	}
}

func (w *window) ask(ctx context.Context, o *object, offset int64) (size int64) {
	p := &part{object: o, offset: offset, done: make(chan struct{})}
	size = min(o.Size-offset, w.reach, partSize, w.limit/4)
	if size > partSize/2 {
		p.data = buffers.Get().(*[partSize]byte)[:size] //nolint:forcetypeassert // the pool has nothing else
	} else {
		p.data = make([]byte, size)
	}
	// A part can outlive the reader that asked for it, and ends when it is dropped.
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go p.fetch(ctx)
	w.parts = append(w.parts, p)
	return size
}

// drop ends the first so many parts.
func (w *window) drop(n int) {
	for _, p := range w.parts[:n] {
		p.cancel()
		if p == w.current {
			w.current = nil
		}
		select {
		case <-p.done:
			if cap(p.data) == partSize {
				buffers.Put((*[partSize]byte)(p.data[:partSize]))
			}
		default:
		}
	}
	w.parts = slices.Delete(w.parts, 0, n)
}

// A reader gives the bytes of one version of an object.
type reader struct {
	ctx        context.Context //nolint:containedctx // io.Reader has no other way to take one
	store      *Store
	object     *object
	window     *window
	ownsWindow bool
	offset     int64
	hasRead    bool
}

// await returns the part at the reader's offset. An object that has changed before its first byte is taken as it is now.
func (r *reader) await() (*part, error) {
	const versions = 3
	for tried := 1; r.offset < r.object.Size; tried++ {
		p := r.window.partAt(r.ctx, r.object, r.offset)
		select {
		case <-p.done:
		case <-r.ctx.Done():
			return nil, context.Cause(r.ctx)
		}
		if p.err == nil {
			return p, nil
		}
		r.window.drop(len(r.window.parts))
		if r.hasRead || tried == versions || !errors.Is(p.err, storage.ErrChanged) {
			return nil, p.err
		}
		now, err := r.store.stat(r.ctx, r.object.bucket, r.object.key)
		if err != nil {
			return nil, err
		}
		r.object = now
	}
	return nil, io.EOF
}

func (r *reader) Read(buffer []byte) (int, error) {
	p, err := r.await()
	if err != nil {
		return 0, err
	}
	n := copy(buffer, p.data[r.offset-p.offset:])
	r.offset, r.hasRead = r.offset+int64(n), true
	return n, nil
}

func (r *reader) Seek(offset int64, whence int) (_ int64, err error) {
	r.hasRead = r.hasRead || whence == io.SeekEnd // the size is of this version
	r.offset, err = storage.Seek(r.offset, r.object.Size, offset, whence)
	return r.offset, err
}

func (r *reader) Close() error {
	if r.ownsWindow {
		r.window.drop(len(r.window.parts))
	}
	return nil
}

// A sequence has one window for all its files.
type sequence struct {
	store  *Store
	window *window
}

func (q *sequence) Expect(paths []string) {
	q.window.expected = q.window.expected[:0]
	for _, path := range paths {
		if o := q.store.known(path); o != nil && o.Size > 0 {
			q.window.expected = append(q.window.expected, o)
		}
	}
}

// Open waits for the first bytes, so that it fails for a file that has gone.
func (q *sequence) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	file, err := q.store.Open(ctx, path)
	r, isInBucket := file.(*reader)
	if !isInBucket {
		return file, err
	}
	r.window, r.ownsWindow = q.window, false
	if _, err := r.await(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r, nil
}

func (q *sequence) Close() { q.window.drop(len(q.window.parts)) }
