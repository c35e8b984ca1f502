package testrun

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// Upload puts files under a prefix, and returns its URL.
func Upload(t testing.TB, b *testserver.Bucket, prefix string, files binlogtest.Files) string {
	t.Helper()
	store := source.NewBuckets(new(config.Default()), slog.New(slog.DiscardHandler))
	var writers errgroup.Group
	writers.SetLimit(8)
	for name, data := range files {
		writers.Go(func() error {
			return store.Put(t.Context(), b.URL(prefix+"/"+name), int64(len(data)), func(w io.Writer) error {
				_, err := w.Write(data)
				return err
			})
		})
	}
	assert.NoError(t, writers.Wait()) //nolint:testifylint // an interceptor calls it too
	b.Intercept(nil)
	return b.URL(prefix)
}

// Series returns made-up files that follow one another, each with so many rows of some text.
func Series(count, rows int, text string) binlogtest.Files {
	files := binlogtest.Files{}
	for i := range count {
		log := NewLog()
		for done := 0; done < rows; done += 10 {
			log.Transaction(i*rows+done, min(10, rows-done), text)
		}
		if i+1 < count {
			log.Rotate(fmt.Sprintf("mysql-bin.%06d", i+2))
		}
		files[fmt.Sprintf("mysql-bin.%06d", i+1)] = log.Bytes
	}
	return files
}

// CheckBucket holds a cloud against a local folder, through each fault that a bucket has.
func CheckBucket(t *testing.T, b *testserver.Bucket) {
	files := Series(3, 1500, Noise(700))
	c := bucketCheck{Bucket: b, files: files, want: string(Dump(t, files.Write(t)).Lines), url: Upload(t, b, "logs", files)}
	for name, check := range map[string]func(*testing.T){
		"a real archive": c.realArchive, "cut connections and 503s": c.outages, "expired credentials": c.expiry,
		"a replaced object": c.replacement, "pages": c.pages, "wrong names": c.wrongNames, "odd names": c.oddNames,
		"following": c.following,
	} {
		b.Intercept(nil)
		t.Run(name, check)
	}
}

type bucketCheck struct {
	*testserver.Bucket
	files     binlogtest.Files
	want, url string
}

// dump has a small budget, so that a file takes many requests.
func (c *bucketCheck) dump(t *testing.T, url string, keysAndValues ...string) Outcome {
	t.Helper()
	o := TryDump(t, url, append([]string{"memory.budget", "1MiB"}, keysAndValues...)...)
	assert.NotContains(t, fmt.Sprint(o.Err, o.Log), testserver.SecretKey)
	return o
}

func (c *bucketCheck) requireSame(t *testing.T, o Outcome) {
	t.Helper()
	require.NoError(t, o.Err)
	require.True(t, c.want == string(o.Lines), "%d bytes, want %d", len(o.Lines), len(c.want)) //nolint:testifylint // too long to print
}

func (c *bucketCheck) realArchive(t *testing.T) {
	const name = "tracked-evolution-80"
	files := binlogtest.Files{"dump/schema.sql.gz": binlogtest.Gzip(t, binlogtest.Read(t, binlogtest.Schema(name)))}
	var index string
	for _, file := range FilesOf(t, binlogtest.Folder(name)) {
		files["a b/100%/"+path.Base(file)], index = binlogtest.Read(t, file), index+"./"+path.Base(file)+"\n"
	}
	files["a b/100%/logs.index"], files[".hidden/mysql-bin.000009"] = []byte(index), []byte("text")
	Upload(t, c.Bucket, "real", files)
	for _, key := range []string{"real", "real/", "re*/a b/*/mysql-bin.0*", "real/a b/100%/logs.index"} {
		conformance.Check(t, name, Dump(t, c.URL(key), "source.schema", c.Scheme+"://backups/real/dump/schema.sql.gz").Lines)
	}
}

func (c *bucketCheck) outages(t *testing.T) {
	var count atomic.Int64
	c.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch count.Add(1) % 7 {
		case 1, 4:
			testserver.CutAnswer(w, r, server)
		case 2:
			testserver.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
		default:
			server.ServeHTTP(w, r)
		}
	})
	c.requireSame(t, c.dump(t, c.url))

	c.refuse(http.StatusServiceUnavailable, "SlowDown", func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "000003") })
	o := c.dump(t, c.url, "storage.retry_for", "100ms")
	RequireKind(t, exporter.Other, o.Err, "mysql-bin.000003", "503", "storage.retry_for")
	assert.True(t, strings.HasPrefix(c.want, string(o.Lines)))
}

// refuse answers the requests that a condition picks with an error.
func (c *bucketCheck) refuse(status int, code string, picks func(*http.Request) bool) {
	c.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if picks(r) {
			testserver.Refuse(w, status, code)
		} else {
			server.ServeHTTP(w, r)
		}
	})
}

func (c *bucketCheck) expiry(t *testing.T) {
	var count atomic.Int64
	c.refuse(http.StatusForbidden, "ExpiredToken", func(*http.Request) bool {
		n := count.Add(1)
		return n > 10 && n < 18
	})
	c.requireSame(t, c.dump(t, c.url))

	c.refuse(http.StatusForbidden, "ExpiredToken", func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "000002") })
	RequireKind(t, exporter.Settings, c.dump(t, c.url, "storage.retry_for", "100ms").Err, "mysql-bin.000002", "credentials are refused")
}

// replacement puts other rows at the same offsets, which no checksum would show in a mixture.
func (c *bucketCheck) replacement(t *testing.T) {
	const last = "mysql-bin.000003"
	url, other := Upload(t, c.Bucket, "replaced", c.files), Series(3, 1500, strings.ToLower(Noise(700)))
	var reads atomic.Int64
	var once sync.Once
	c.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if testserver.IsRead(r) && strings.HasSuffix(r.URL.Path, last) && reads.Add(1) >= 8 {
			once.Do(func() { Upload(t, c.Bucket, "replaced", binlogtest.Files{last: other[last]}) })
		}
		server.ServeHTTP(w, r)
	})
	o := c.dump(t, url)
	RequireKind(t, exporter.Other, o.Err, last, "replaced while it was being read")
	assert.True(t, strings.HasPrefix(c.want, string(o.Lines)))
}

func (c *bucketCheck) pages(t *testing.T) {
	const count = 1100
	url := Upload(t, c.Bucket, "many", Series(count, 1, ""))
	var wasEmpty atomic.Bool
	c.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if wasEmpty.Load() || !testserver.EmptyPage(w, r) {
			server.ServeHTTP(w, r)
		} else {
			wasEmpty.Store(true)
		}
	})
	cluster := NewSerialCluster(t)
	cluster.Run(url, "source.stop.position", "mysql-bin.001000:4")
	assert.True(t, wasEmpty.Load())
	assert.Less(t, len(c.Requests(testserver.IsRead)), count+10, "each file is downloaded once")

	c.Intercept(nil)
	cluster.Run(url)
	assert.Equal(t, Sequence(count), IDs(t, cluster.Lines()))
	assert.Empty(t, c.Requests(func(r *http.Request) bool { return testserver.IsRead(r) && path.Base(r.URL.Path) < "mysql-bin.000999" }))
}

func (c *bucketCheck) oddNames(t *testing.T) {
	const folder = "100% of #1"
	url := Upload(t, c.Bucket, folder, c.files)
	c.requireSame(t, c.dump(t, url))
	reads := c.Requests(testserver.IsRead)
	require.NotEmpty(t, reads)
	assert.Contains(t, reads[0].URL.Path, "/"+folder+"/", "it is the name that other tools see")
}

func (c *bucketCheck) wrongNames(t *testing.T) {
	RequireKind(t, exporter.Settings, c.dump(t, c.URL("log")).Err, "no such file or folder")
	RequireKind(t, exporter.Settings, c.dump(t, strings.Replace(c.url, testserver.BucketName, "absent", 1)).Err, "://absent does not exist")
	RequireKind(t, exporter.Settings, c.dump(t, c.Scheme+"://backups/logs?colour=red").Err, "colour")
	c.refuse(http.StatusForbidden, "AccessDenied", func(*http.Request) bool { return true })
	RequireKind(t, exporter.Settings, c.dump(t, c.url).Err, "credentials are refused", "Give ")
	assert.Len(t, c.Requests(testserver.IsListing), 1, "a first refusal is final")
}

func (c *bucketCheck) following(t *testing.T) {
	files, cluster := Series(4, 20, "text"), NewSerialCluster(t)
	f := cluster.Follow(c.URL("growing"), "storage.list_interval", "10ms")
	f.Awaits("the first binlog")
	for i := range 4 {
		name := fmt.Sprintf("mysql-bin.%06d", i+1)
		for _, size := range []int{len(files[name]) - 70, len(files[name])} {
			Upload(t, c.Bucket, "growing", binlogtest.Files{name: files[name][:size]})
			if size < len(files[name]) {
				f.Awaits("the rest of " + name)
			}
		}
		f.Reaches(name, len(files[name]))
	}
	assert.Eventually(t, func() bool {
		return len(c.Requests(func(r *http.Request) bool { return strings.Contains(r.URL.RawQuery, "mysql-bin.00000") })) > 0
	}, 10*time.Second, time.Millisecond, "a listing begins at the last file")
	f.Stop()
	assert.Equal(t, Sequence(80), IDs(t, cluster.Lines()))
}
