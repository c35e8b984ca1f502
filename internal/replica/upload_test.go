package replica_test

import (
	"context"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/replica"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

func toBucket(t *testing.T, s *server, url string) replica.Options {
	t.Helper()
	options, settings := optionsFor(t, s, url), config.Default()
	settings.Storage.RetryFor = 0
	options.Buckets, options.SpillDir = source.NewBuckets(&settings, options.Logger), t.TempDir()
	return options
}

func objectsIn(t *testing.T, options *replica.Options) binlogtest.Files {
	t.Helper()
	listed, _ := options.Buckets.List(t.Context(), options.Dir)
	files := binlogtest.Files{}
	for _, object := range listed {
		files[path.Base(object.Path)], _ = storage.ReadFile(t.Context(), options.Buckets, object.Path)
	}
	return files
}

func TestABucketIsFilledFromWhereItEnds(t *testing.T) {
	b, s := testserver.StartS3(t), &server{files: threeFiles()}
	for prefix, had := range map[string]binlogtest.Files{
		"empty": {}, "cut": {first: s.files[first], second: s.files[second][:200]}, "closed": {first: s.files[first]},
	} {
		options := toBucket(t, s, testrun.Upload(t, b, prefix, had))
		_, err := replica.Fetch(t.Context(), options)
		require.NoError(t, err)
		assert.Equal(t, s.files, objectsIn(t, &options), prefix)
		left, err := os.ReadDir(options.SpillDir)
		require.NoError(t, err)
		assert.Empty(t, left)

		b.Intercept(nil)
		_, err = replica.Fetch(t.Context(), options)
		require.NoError(t, err)
		assert.Empty(t, b.Requests(func(r *http.Request) bool { return r.Method != http.MethodGet }), "nothing is new")
	}
}

func TestClosedFilesReachABucketCompressed(t *testing.T) {
	b, s := testserver.StartS3(t), &server{files: threeFiles()}
	options := toBucket(t, s, testrun.Upload(t, b, "x", binlogtest.Files{first: s.files[first][:200]}))
	options.Compress = true
	_, err := replica.Fetch(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, binlogtest.Files{first + ".zst": s.files[first], second + ".zst": s.files[second], third: s.files[third]},
		filesIn(t, objectsIn(t, &options).Write(t)))
}

func TestTheOpenFileIsUploadedWhileFollowing(t *testing.T) {
	b, s := testserver.StartS3(t), &server{files: threeFiles()}
	options := toBucket(t, s, b.URL("x"))
	options.Follow, options.UploadInterval = true, 0
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := replica.Fetch(ctx, options)
		ended <- err
	}()
	assert.Eventually(t, func() bool { return len(objectsIn(t, &options)[third]) == len(s.files[third]) }, 10*time.Second, time.Millisecond)
	stop()
	require.NoError(t, <-ended)
}

func TestAnUploadThatIsRefusedEndsTheCopyWithNoHole(t *testing.T) {
	b, s := testserver.StartS3(t), &server{files: threeFiles()}
	b.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, second) {
			testserver.Refuse(w, http.StatusForbidden, "AccessDenied")
		} else {
			server.ServeHTTP(w, r)
		}
	})
	options := toBucket(t, s, b.URL("x"))
	_, err := replica.Fetch(t.Context(), options)
	testrun.RequireKind(t, exporter.Settings, err, "s3:PutObject")
	assert.Equal(t, binlogtest.Files{first: s.files[first]}, objectsIn(t, &options))
}
