package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	"golang.org/x/oauth2"
	googleauth "golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	gcs "google.golang.org/api/storage/v1"
)

// google uses Google's client for the JSON API. The one that gocloud.dev takes has gRPC too, which costs every command 20 MiB.
type google struct{}

func (google) open(ctx context.Context, address *url.URL) (*blob.Bucket, error) {
	ctx, query := context.WithoutCancel(ctx), address.Query() // tokens are renewed under it
	isAnonymous, _ := strconv.ParseBool(query.Get("anonymous"))
	universe, emulator := cmp.Or(query.Get("universe_domain"), "googleapis.com"), os.Getenv("STORAGE_EMULATOR_HOST")
	for name := range query {
		if !slices.Contains([]string{"anonymous", "universe_domain", "access_id", "private_key_path"}, name) {
			return nil, fmt.Errorf("it has no option %q", name)
		}
	}
	endpoint, client := "https://storage."+universe, &http.Client{Transport: asStored{http.DefaultTransport}}
	if emulator != "" {
		endpoint = "http://" + strings.TrimPrefix(emulator, "http://")
	} else if !isAnonymous {
		found, err := googleauth.FindDefaultCredentialsWithParams(ctx, googleauth.CredentialsParams{Scopes: []string{gcs.CloudPlatformScope}, UniverseDomain: universe})
		if err != nil {
			return nil, fmt.Errorf("%w: none are found (%w)", errRefused, err)
		}
		client.Transport = &oauth2.Transport{Source: found.TokenSource, Base: client.Transport}
	}
	service, err := gcs.NewService(ctx, option.WithHTTPClient(client), option.WithEndpoint(endpoint+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	return blob.NewBucket(&googleBucket{objects: service.Objects, name: address.Host}), nil
}

func (google) credentialsHint() string {
	return "Give credentials with the role Storage Object Viewer (for fetch, Storage Object User), " +
		"as a file in GOOGLE_APPLICATION_CREDENTIALS or a service account's identity"
}

func (google) prepare(as func(any) bool, from string) {
	var call *gcs.ObjectsListCall
	if from != "" && as(&call) {
		call.StartOffset(from)
	}
}

func (google) version(as func(any) bool) (generation string) {
	as(&generation)
	return generation
}

func (google) answerIn(err error) answer {
	response, _ := errors.AsType[*googleapi.Error](err)
	login, _ := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case response != nil:
		return answer{status: response.Code}
	case login != nil && login.Response.StatusCode < http.StatusInternalServerError:
		return answer{http.StatusUnauthorized, login.ErrorCode}
	}
	return answer{}
}

// A googleBucket has the calls that a [Store] makes.
type googleBucket struct {
	driver.Bucket
	objects *gcs.ObjectsService
	name    string
}

// giving returns the As function of gocloud.dev for one value.
func giving[T any](value T) func(any) bool {
	return func(wanted any) bool {
		into, isOfType := wanted.(*T)
		if isOfType {
			*into = value
		}
		return isOfType
	}
}

func (*googleBucket) ErrorCode(error) gcerrors.ErrorCode { return gcerrors.Unknown }

func (b *googleBucket) ListPaged(ctx context.Context, o *driver.ListOptions) (*driver.ListPage, error) {
	call := b.objects.List(b.name).Context(ctx).Prefix(o.Prefix).MaxResults(int64(o.PageSize)).PageToken(string(o.PageToken))
	_ = o.BeforeList(giving(call)) // it doesn't fail
	found, err := call.Do()
	if err != nil {
		return nil, err
	}
	page := &driver.ListPage{NextPageToken: []byte(found.NextPageToken)}
	for _, item := range found.Items {
		modified, _ := time.Parse(time.RFC3339, item.Updated) // it is only a hint
		page.Objects = append(page.Objects, &driver.ListObject{
			Key: item.Name, ModTime: modified, Size: int64(item.Size), AsFunc: giving(strconv.FormatInt(item.Generation, 10)),
		})
	}
	return page, nil
}

// asStored asks for an object's bytes as they are, since the server ignores ranges where it inflates them.
type asStored struct{ http.RoundTripper }

func (t asStored) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.URL.Query().Get("alt") == "media" {
		r.Header.Set("Accept-Encoding", "gzip")
	}
	return t.RoundTripper.RoundTrip(r)
}

func (b *googleBucket) NewRangeReader(ctx context.Context, key string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	call := b.objects.Get(b.name, key).Context(ctx)
	if length > 0 {
		call.Header().Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	response, err := call.Download() //nolint:bodyclose // the reader does
	if err != nil {
		return nil, err
	}
	r := &googleReader{ReadCloser: response.Body, generation: response.Header.Get("X-Goog-Generation")}
	r.attributes.ModTime, _ = http.ParseTime(response.Header.Get("Last-Modified")) // it is only a hint
	_, size, isPart := strings.Cut(response.Header.Get("Content-Range"), "/")
	if r.attributes.Size = response.ContentLength; isPart {
		r.attributes.Size, _ = strconv.ParseInt(size, 10, 64) // any other size is taken for a change
	}
	return r, nil
}

type googleReader struct {
	io.ReadCloser
	attributes driver.ReaderAttributes
	generation string
}

func (r *googleReader) Attributes() *driver.ReaderAttributes { return &r.attributes }
func (r *googleReader) As(wanted any) bool                   { return giving(r.generation)(wanted) }

// NewTypedWriter stores nothing if its context ends before it is closed.
func (b *googleBucket) NewTypedWriter(ctx context.Context, key, contentType string, o *driver.WriterOptions) (driver.Writer, error) {
	content, in := io.Pipe()
	w := &googleWriter{PipeWriter: in, done: make(chan error, 1), cancelled: ctx.Err}
	go func() {
		_, err := b.objects.Insert(b.name, &gcs.Object{Name: key}).Context(ctx).
			Media(content, googleapi.ContentType(contentType), googleapi.ChunkSize(o.BufferSize), googleapi.EnableAutoChecksum()).Do()
		content.CloseWithError(err)
		w.done <- err
	}()
	return w, nil
}

type googleWriter struct {
	*io.PipeWriter
	done      chan error
	cancelled func() error
}

func (w *googleWriter) Close() error {
	w.CloseWithError(w.cancelled())
	return <-w.done
}

func (b *googleBucket) Delete(ctx context.Context, key string, _ *driver.DeleteOptions) error {
	return b.objects.Delete(b.name, key).Context(ctx).Do()
}
