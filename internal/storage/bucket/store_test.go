package bucket_test

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/storage/bucket"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func newStore() *bucket.Store {
	return bucket.New(bucket.Options{ReadAhead: 64 << 10, Logger: slog.New(slog.DiscardHandler)})
}

func TestABucketGivesWhatAFolderDoes(t *testing.T) { testrun.CheckBucket(t, testserver.StartS3(t)) }

func TestAnyOrderOfSeeksAndReadsGivesTheObjectsBytes(t *testing.T) {
	b, store, random := testserver.StartS3(t), newStore(), rand.New(rand.NewPCG(1, 2))
	text := []byte(testrun.Noise(300_000))
	files := binlogtest.Files{"a": text, "b": text[7:9], "c": nil, "d": text[1000:]}
	listed, err := store.List(t.Context(), testrun.Upload(t, b, "x", files))
	require.NoError(t, err)
	sequence := store.InOrder()
	defer sequence.Close()
	sequence.Expect([]string{listed[0].Path, listed[1].Path, listed[2].Path, listed[3].Path})
	for i := range 60 {
		object := listed[random.IntN(len(listed))]
		file, err := []storage.Opener{store, sequence}[i%2].Open(t.Context(), object.Path)
		require.NoError(t, err)
		for range 3 {
			from, count := random.Int64N(object.Size+1), random.Int64N(100_000)
			_, err := file.Seek(from-object.Size, io.SeekEnd)
			require.NoError(t, err)
			got, err := io.ReadAll(io.LimitReader(file, count))
			require.NoError(t, err)
			require.Equal(t, string(files[filepath.Base(object.Path)][from:min(from+count, object.Size)]), string(got))
		}
		require.NoError(t, file.Close())
	}
}

func TestAnObjectThatChangesBeforeItsFirstByteIsReadAsItIsNow(t *testing.T) {
	b, store := testserver.StartS3(t), newStore()
	listed, err := store.List(t.Context(), testrun.Upload(t, b, "x", binlogtest.Files{"a": []byte("short")}))
	require.NoError(t, err)
	testrun.Upload(t, b, "x", binlogtest.Files{"a": []byte("longer now")})
	got, err := storage.ReadFile(t.Context(), store, listed[0].Path)
	require.NoError(t, err)
	assert.Equal(t, "longer now", string(got))
}

func TestRenewedCredentialsAreReadAgain(t *testing.T) {
	b, file := testserver.StartS3(t), filepath.Join(t.TempDir(), "credentials")
	url := testrun.Upload(t, b, "x", testrun.Series(3, 10, ""))
	renew := func(key string) {
		assert.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "[default]\naws_access_key_id=%s\naws_secret_access_key=x\n", key), 0o600))
	}
	renew("old")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	var isExpired atomic.Bool
	b.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !isExpired.Swap(true) {
			renew("new")
		} else if strings.Contains(r.Header.Get("Authorization"), "=old/") {
			testserver.Refuse(w, http.StatusBadRequest, "ExpiredToken")
			return
		}
		server.ServeHTTP(w, r)
	})
	assert.Equal(t, testrun.Sequence(30), testrun.IDs(t, testrun.Dump(t, url, "storage.retry_for", "5s").Lines))
}

func TestWhatIsWrongWithABucketIsNamed(t *testing.T) {
	b := testserver.StartS3(t)
	url := testrun.Upload(t, b, "x", testrun.Series(2, 1, strings.Repeat("x", 20_000)))
	for want, spoil := range map[string]testserver.Interceptor{
		"x/mysql-bin.000001 is in cold storage": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			testserver.Refuse(w, http.StatusForbidden, "InvalidObjectState")
		},
		"301 PermanentRedirect. Check the bucket's name, and the region": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			testserver.Refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		},
		"more than the range": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.Header.Del("Range")
			server.ServeHTTP(w, r)
		},
	} {
		b.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if testserver.IsRead(r) {
				spoil(w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		_, err := testrun.NewSerialCluster(t).TryRun(t.Context(), url)
		testrun.RequireKind(t, exporter.Settings, err, want)
	}
	b.Intercept(nil)
	secure, down := httptest.NewTLSServer(nil), httptest.NewServer(nil)
	defer secure.Close()
	down.Close()
	at := func(server string) string { return "s3://backups/x?use_path_style=true&endpoint=" + server }
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, at(secure.URL)).Err, "SSL_CERT_FILE")
	testrun.RequireKind(t, exporter.Other, testrun.TryDump(t, at(down.URL), "storage.retry_for", "50ms").Err, "connection refused")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, "s3a://backups/x").Err, "want s3://")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, url, "source.schema", at(down.URL)).Err, "different options")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, "gs://backups/x").Err, "GOOGLE_APPLICATION_CREDENTIALS")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, url).Err, "none are found", "AWS_ACCESS_KEY_ID")
}

func TestOneObjectNeedsNoPermissionToList(t *testing.T) {
	b := testserver.StartS3(t)
	testrun.Upload(t, b, "x", testrun.Series(1, 3, ""))
	b.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if testserver.IsListing(r) {
			testserver.Refuse(w, http.StatusForbidden, "AccessDenied")
		} else {
			server.ServeHTTP(w, r)
		}
	})
	assert.Equal(t, testrun.Sequence(3), testrun.IDs(t, testrun.Dump(t, b.URL("x/mysql-bin.000001")).Lines))
}

// Amazon's reference says so of directory buckets: they list in any order, take no start-after, and want a prefix that ends with a slash.
func TestADirectoryBucketIsListedWholeAndPutInOrder(t *testing.T) {
	testserver.IsolateClouds(t)
	t.Setenv("AWS_S3_DISABLE_EXPRESS_SESSION_AUTH", "true")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("start-after") || query.Get("prefix") != "logs/" {
			testserver.Refuse(w, http.StatusBadRequest, "InvalidRequest")
			return
		}
		fmt.Fprint(w, "<ListBucketResult>")
		for _, name := range []string{"bin.3", "other", "bin.1", "bin.2"} {
			fmt.Fprintf(w, "<Contents><Key>logs/%s</Key><Size>1</Size><LastModified>2026-01-02T03:04:05Z</LastModified></Contents>", name)
		}
		fmt.Fprint(w, "</ListBucketResult>")
	}))
	defer server.Close()
	const folder = "s3://backups--use1-az4--x-s3/logs/"
	store, given := newStore(), folder+"bin.*?use_path_style=true&endpoint="+server.URL
	for range 2 {
		listed, err := store.Relist(t.Context(), given, folder+"bin.2")
		require.NoError(t, err)
		require.Len(t, listed, 3)
		assert.Equal(t, []string{folder + "bin.1", folder + "bin.2", folder + "bin.3"}, []string{listed[0].Path, listed[1].Path, listed[2].Path})
	}
}
