package bucket

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

type azure struct{}

func (azure) open(ctx context.Context, address *url.URL) (*blob.Bucket, error) {
	opener := azureblob.URLOpener{MakeClient: azureblob.NewDefaultClient, ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions()}
	// A connection string has its own address, and the library would refuse an unused one with its protocol.
	opener.ServiceURLOptions.Protocol = os.Getenv("AZURE_STORAGE_PROTOCOL")
	return opener.OpenBucketURL(ctx, address)
}

func (azure) credentialsHint() string {
	return "Give AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, " +
		"or an identity with the role Storage Blob Data Reader (for fetch, Storage Blob Data Contributor)"
}

func (azure) beforeRead(func(any) bool) error { return nil }

func (azure) beforeList(as func(any) bool, from string) {
	var options *container.ListBlobsHierarchyOptions
	if from != "" && as(&options) {
		options.StartFrom = &from
	}
}

func (azure) versionRead(r *blob.Reader) string {
	var response azblob.DownloadStreamResponse
	r.As(&response)
	return tagText(response.ETag)
}

func (azure) versionListed(o *blob.ListObject) string {
	var listed container.BlobItem
	o.As(&listed)
	return tagText(listed.Properties.ETag)
}

func tagText(tag *azcore.ETag) string {
	if tag == nil {
		return ""
	}
	return strings.Trim(string(*tag), `"`)
}

// A loginError is how the library marks a failure to get a token.
type loginError interface {
	error
	NonRetriable()
}

func (azure) answerIn(err error) answer {
	response, _ := errors.AsType[*azcore.ResponseError](err)
	_, isOfLogin := errors.AsType[loginError](err)
	switch {
	case response != nil:
		return answer{response.StatusCode, response.ErrorCode}
	case isOfLogin && !errors.Is(err, context.DeadlineExceeded):
		return answer{http.StatusUnauthorized, "no identity gives a token"}
	}
	return answer{}
}
