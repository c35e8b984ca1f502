// Package bucket is the [storage.Store] of Amazon S3 and its look-alikes, Google Cloud Storage and Azure Blob Storage.
package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"
	"golang.org/x/time/rate"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// Options say how to use buckets.
type Options struct {
	// ReadAhead is how many bytes a reader may have asked for, and not yet read.
	ReadAhead int64
	// RetryFor is how long an outage may last.
	RetryFor time.Duration
	// ListInterval is how old Relist's answer may be.
	ListInterval time.Duration
	Logger       *slog.Logger
}

// A Store takes the paths that are URLs, and leaves the others to this machine's file system.
type Store struct {
	options Options
	local   storage.Local

	lock     sync.Mutex
	buckets  map[string]*bucket  // by scheme and name
	objects  map[string]*object  // by path, as last seen
	listings map[string]*listing // by the path that was given
}

// New opens no bucket yet.
func New(options Options) *Store {
	return &Store{options: options, buckets: map[string]*bucket{}, objects: map[string]*object{}, listings: map[string]*listing{}}
}

// An object is one version of a file. It never changes.
type object struct {
	storage.Object
	bucket       *bucket
	key, version string
}

// locate returns a URL's bucket and key.
func (s *Store) locate(given string) (*bucket, string, error) {
	path, options := storage.CutOptions(given)
	scheme, rest, _ := strings.Cut(path, "://")
	name, key, _ := strings.Cut(rest, "/")
	url := scheme + "://" + name
	s.lock.Lock()
	defer s.lock.Unlock()
	switch known := s.buckets[url]; {
	case clouds[scheme] == nil || name == "":
		return nil, "", storage.SetupErrorf("%s is no bucket's URL: want s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or azblob://CONTAINER/PREFIX", url)
	case known == nil || known.options == "" && options != "":
		s.buckets[url] = &bucket{Options: &s.options, cloud: clouds[scheme](), url: url, options: options, warnings: rate.Sometimes{Interval: warnEvery}}
	case options != "" && options != known.options:
		return nil, "", storage.SetupErrorf("%s is given twice, with different options: give them once, or the same each time", url)
	}
	return s.buckets[url], key, nil
}

func (s *Store) remember(o *object) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if known := s.objects[o.Path]; known == nil || known.version != o.version || known.bucket != o.bucket {
		s.objects[o.Path] = o
	}
}

// known returns nil for a path that has not been seen.
func (s *Store) known(path string) *object {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.objects[path]
}

// stat begins a read, which needs no permission that reading doesn't.
func (s *Store) stat(ctx context.Context, b *bucket, key string) (*object, error) {
	o := &object{Object: storage.Object{Path: b.url + "/" + key}, bucket: b, key: key}
	err := b.try(ctx, o.Path, requestTimeout, func(ctx context.Context, opened *blob.Bucket) error {
		reader, err := opened.NewReader(ctx, key, &blob.ReaderOptions{BeforeRead: b.before("")})
		if err != nil {
			return err
		}
		o.Size, o.Modified, o.version = reader.Size(), reader.ModTime(), b.cloud.version(reader.As)
		return reader.Close()
	})
	if err != nil {
		return nil, err
	}
	s.remember(o)
	return s.known(o.Path), nil
}

// Open asks for little at first, since many files are opened only for their heads.
func (s *Store) Open(ctx context.Context, path string) (io.ReadSeekCloser, error) {
	if !storage.IsURL(path) {
		return s.local.Open(ctx, path)
	}
	o := s.known(path)
	if o == nil {
		b, key, err := s.locate(path)
		if err == nil {
			o, err = s.stat(ctx, b, key)
		}
		if err != nil {
			return nil, err
		}
	}
	w := &window{limit: s.options.ReadAhead, least: probeSize}
	return &reader{ctx: ctx, store: s, object: o, window: w, ownsWindow: true}, nil
}

// InOrder reads on from the end of one file into the next.
func (s *Store) InOrder() storage.Sequence {
	return &sequence{store: s, window: &window{limit: s.options.ReadAhead, least: s.options.ReadAhead}}
}

// uploadRate is the least that an upload is given time for, in bytes a second.
const uploadRate = 100 << 10

// Put replaces an object at once, or not at all. write may be called again, and gives about size bytes.
func (s *Store) Put(ctx context.Context, path string, size int64, write func(io.Writer) error) error {
	b, key, err := s.locate(path)
	if err != nil {
		return err
	}
	timeout := requestTimeout + time.Duration(size/uploadRate)*time.Second
	return b.try(ctx, b.url+"/"+key, timeout, func(ctx context.Context, opened *blob.Bucket) error {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		options := &blob.WriterOptions{ContentType: "application/octet-stream", BufferSize: 8 << 20, MaxConcurrency: 2}
		writer, err := opened.NewWriter(ctx, key, options)
		if err != nil {
			return err
		}
		if err := write(writer); err != nil {
			abandon()
			return errors.Join(err, writer.Close())
		}
		return writer.Close()
	})
}

// Delete removes an object, if it is there.
func (s *Store) Delete(ctx context.Context, path string) error {
	b, key, err := s.locate(path)
	if err == nil {
		err = b.try(ctx, b.url+"/"+key, requestTimeout, func(ctx context.Context, opened *blob.Bucket) error { return opened.Delete(ctx, key) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
