package bucket

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

type azure struct{}

func (azure) open(ctx context.Context, address *url.URL) (*blob.Bucket, error) {
	opener := azureblob.URLOpener{MakeClient: newAzureClient, ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions()}
	// A connection string has its own address, and the library would refuse an unused one with its protocol.
	opener.ServiceURLOptions.Protocol = os.Getenv("AZURE_STORAGE_PROTOCOL")
	return opener.OpenBucketURL(ctx, address)
}

// newAzureClient finds credentials where the library's own client does, which takes no policy.
func newAzureClient(service azureblob.ServiceURL, name azureblob.ContainerName) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: policy.ClientOptions{PerCallPolicies: []policy.Policy{plainNames{}}}}
	address, err := url.JoinPath(string(service), string(name))
	account, key := os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_KEY")
	connection := cmp.Or(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGEBLOB_CONNECTIONSTRING"))
	switch {
	case err != nil:
		return nil, err
	case account != "" && key != "":
		shared, err := azblob.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, shared, options)
	case os.Getenv("AZURE_STORAGE_SAS_TOKEN") != "": // it is in the address
		return container.NewClientWithNoCredential(address, options)
	case connection != "":
		return container.NewClientFromConnectionString(connection, string(name), options)
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, identity, options)
}

// plainNames undoes what the library makes of three characters in a blob's name, which no other tool does.
type plainNames struct{}

var escapedInNames = strings.NewReplacer("__0x22__", "%22", "__0x23__", "%23", "__0x25__", "%25")

func (plainNames) Do(request *policy.Request) (_ *http.Response, err error) {
	raw := request.Raw()
	if raw.URL, err = url.Parse(escapedInNames.Replace(raw.URL.String())); err != nil {
		return nil, errors.New("a blob's name makes no URL") // the error would have the token
	}
	return request.Next()
}

func (azure) credentialsHint() string {
	return "Give AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, " +
		"or an identity with the role Storage Blob Data Reader (for fetch, Storage Blob Data Contributor)"
}

func (azure) prepare(as func(any) bool, from string) {
	var options *container.ListBlobsHierarchyOptions
	if from != "" && as(&options) {
		options.StartFrom = &from
	}
}

func (azure) version(as func(any) bool) string {
	var read azblob.DownloadStreamResponse
	listed := container.BlobItem{Properties: new(container.BlobProperties)}
	_ = as(&read) || as(&listed)
	return strings.Trim(string(*cmp.Or(read.ETag, listed.Properties.ETag, new(azcore.ETag))), `"`)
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
