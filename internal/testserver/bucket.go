package testserver

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// Every test's bucket, and its credentials on S3.
const (
	BucketName = "backups"
	AccessKey  = "test-key"
	SecretKey  = "test-secret-0123456789"
)

// A Bucket is a proxy before a server of objects, which notes requests and can spoil them.
type Bucket struct {
	// Address is the proxy's, and Scheme and Options make a URL.
	Address, Scheme, Options string

	lock     sync.Mutex
	requests []*http.Request
	before   Interceptor
}

// An Interceptor answers a request, and may pass it on to the server.
type Interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// IsolateClouds keeps the clouds' libraries from this machine's own credentials, and from looking for instance metadata.
// It lasts for the process, so that parallel tests can have it.
func IsolateClouds(t testing.TB) {
	t.Helper()
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey, "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
	} {
		require.NoError(t, os.Setenv(name, value)) //nolint:usetesting // see above
	}
}

// StartS3 starts one in this process.
func StartS3(t testing.TB) *Bucket {
	t.Helper()
	IsolateClouds(t)
	objects := s3mem.New()
	require.NoError(t, objects.CreateBucket(BucketName))
	server := httptest.NewUnstartedServer(gofakes3.New(objects).Server())
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // of each client that hangs up
	server.Start()
	t.Cleanup(server.Close)
	return ProxyS3(t, server.URL)
}

// ProxyS3 takes the URL of a server that has the bucket.
func ProxyS3(t testing.TB, server string) *Bucket {
	t.Helper()
	b := ProxyBucket(t, "s3", server)
	b.Options = "endpoint=http://" + b.Address + "&use_path_style=true"
	return b
}

// ProxyBucket leaves a request's host as it is, since that is signed.
func ProxyBucket(t testing.TB, scheme, server string) *Bucket {
	t.Helper()
	target, err := url.Parse(server)
	require.NoError(t, err)
	b, onward := &Bucket{Scheme: scheme}, httputil.NewSingleHostReverseProxy(target)
	onward.ErrorLog = log.New(io.Discard, "", 0)
	onward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.lock.Lock()
		before := b.before
		b.requests = append(b.requests, r)
		b.lock.Unlock()
		if before == nil {
			onward.ServeHTTP(w, r)
		} else {
			before(w, r, onward)
		}
	}))
	t.Cleanup(proxy.Close)
	b.Address = proxy.Listener.Addr().String()
	return b
}

// URL returns that of a key or a prefix.
func (b *Bucket) URL(key string) string {
	if b.Options == "" {
		return fmt.Sprintf("%s://%s/%s", b.Scheme, BucketName, key)
	}
	return fmt.Sprintf("%s://%s/%s?%s", b.Scheme, BucketName, key, b.Options)
}

// Intercept takes nil to stop. It forgets the requests so far.
func (b *Bucket) Intercept(before Interceptor) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.before, b.requests = before, nil
}

// Requests returns those that a condition accepts.
func (b *Bucket) Requests(isWanted func(*http.Request) bool) []*http.Request {
	b.lock.Lock()
	defer b.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(b.requests), func(r *http.Request) bool { return !isWanted(r) })
}

// IsListing reports whether a request lists objects.
func IsListing(r *http.Request) bool {
	query := r.URL.Query()
	return query.Has("list-type") || query.Get("comp") == "list" || query.Has("maxResults")
}

// IsRead reports whether a request reads an object.
func IsRead(r *http.Request) bool { return r.Method == http.MethodGet && !IsListing(r) }

// Refuse answers with an error, as any of the clouds does.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Ms-Error-Code", code)
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>the signature is %s</Message></Error>", code, SecretKey)
}

// CutAnswer sends half of the server's answer, and hangs up.
func CutAnswer(w http.ResponseWriter, r *http.Request, server http.Handler) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
	w.WriteHeader(answer.Code)
	_, _ = io.CopyN(w, answer.Body, int64(answer.Body.Len()/2)) // the client may have gone
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// EmptyPage answers a request for a listing's next page with no objects and the same token. It reports false for any other request.
func EmptyPage(w http.ResponseWriter, r *http.Request) bool {
	for parameter, page := range map[string]string{
		"continuation-token": "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>",
		"marker":             "<EnumerationResults><Blobs/><NextMarker>%s</NextMarker></EnumerationResults>",
		"pageToken":          `{"kind":"storage#objects","nextPageToken":"%s"}`,
	} {
		if token := r.URL.Query().Get(parameter); token != "" {
			fmt.Fprintf(w, page, token)
			return true
		}
	}
	return false
}
