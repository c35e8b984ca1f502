package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"

	gcs "cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
)

type google struct{}

// open finds the credentials itself: without any, the library's default prints to standard output and goes on.
func (google) open(ctx context.Context, address *url.URL) (*blob.Bucket, error) {
	ctx = context.WithoutCancel(ctx) // tokens are renewed under it
	opener := &gcsblob.URLOpener{Client: gcp.NewAnonymousHTTPClient(gcp.DefaultTransport())}
	if isAnonymous, _ := strconv.ParseBool(address.Query().Get("anonymous")); !isAnonymous && os.Getenv("STORAGE_EMULATOR_HOST") == "" {
		found, err := gcp.DefaultCredentials(ctx)
		if err == nil {
			opener.TokenSource = gcp.CredentialsTokenSource(found)
			opener.Client, err = gcp.NewHTTPClient(gcp.DefaultTransport(), opener.TokenSource)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: none are found (%w)", errRefused, err)
		}
	}
	opened, err := opener.OpenBucketURL(ctx, address)
	var client *gcs.Client
	if err == nil && opened.As(&client) {
		client.SetRetry(gcs.WithPolicy(gcs.RetryNever))
	}
	return opened, err
}

func (google) credentialsHint() string {
	return "Give credentials with the role Storage Object Viewer (for fetch, Storage Object User), " +
		"as a file in GOOGLE_APPLICATION_CREDENTIALS or a service account's identity"
}

// beforeRead asks for the bytes as they are stored, since the server ignores ranges where it inflates them.
func (google) beforeRead(as func(any) bool) error {
	var handle **gcs.ObjectHandle
	if as(&handle) {
		*handle = (*handle).ReadCompressed(true)
	}
	return nil
}

func (google) beforeList(as func(any) bool, from string) {
	var query *gcs.Query
	if as(&query) {
		query.StartOffset = from
	}
}

func (google) versionRead(r *blob.Reader) string {
	var response *gcs.Reader
	r.As(&response)
	return strconv.FormatInt(response.Attrs.Generation, 10)
}

func (google) versionListed(o *blob.ListObject) string {
	var listed gcs.ObjectAttrs
	o.As(&listed)
	return strconv.FormatInt(listed.Generation, 10)
}

func (google) answerIn(err error) answer {
	response, _ := errors.AsType[*googleapi.Error](err)
	login, _ := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case errors.Is(err, gcs.ErrBucketNotExist):
		return answer{http.StatusNotFound, "NoSuchBucket"}
	case errors.Is(err, gcs.ErrObjectNotExist):
		return answer{status: http.StatusNotFound}
	case response != nil:
		return answer{status: response.Code}
	case login != nil && login.Response.StatusCode < http.StatusInternalServerError:
		return answer{http.StatusUnauthorized, login.ErrorCode}
	}
	return answer{}
}
