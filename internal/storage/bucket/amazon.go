package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

type amazon struct {
	once       sync.Once
	httpClient s3.HTTPClient
}

func (a *amazon) open(ctx context.Context, address *url.URL) (*blob.Bucket, error) {
	opened, client, err := openS3(ctx, address)
	// The look-alikes need a region only to sign with, and Amazon's answer says if it is the wrong one.
	if err == nil && client.Region == "" {
		query := address.Query()
		query.Set("region", "us-east-1")
		address.RawQuery = query.Encode()
		opened, client, err = openS3(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	if client.Credentials != nil && !aws.IsCredentialsProvider(client.Credentials, aws.AnonymousCredentials{}) {
		if _, err := client.Credentials.Retrieve(ctx); err != nil {
			return nil, fmt.Errorf("%w: none are found (%v)", errRefused, err) //nolint:errorlint // it must not be taken for the bucket's answer
		}
	}
	a.once.Do(func() {
		a.httpClient = client.HTTPClient
		if own, ok := client.HTTPClient.(*awshttp.BuildableClient); ok {
			a.httpClient = own.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = maxRequests })
		}
	})
	return opened, nil
}

func openS3(ctx context.Context, address *url.URL) (*blob.Bucket, s3.Options, error) {
	opened, err := new(s3blob.URLOpener).OpenBucketURL(ctx, address)
	if err != nil {
		return nil, s3.Options{}, err
	}
	var client *s3.Client
	opened.As(&client)
	return opened, client.Options(), nil
}

func (*amazon) credentialsHint() string {
	return "Give credentials that allow s3:ListBucket and s3:GetObject (for fetch also s3:PutObject and s3:DeleteObject), " +
		"as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile or a service account's role"
}

// directorySuffix ends the name of a directory bucket, which lists in any order, from its start, and only whole folders.
const directorySuffix = "--x-s3"

// prepare leaves retries to [bucket.try], and keeps the library's own lines out of the log.
func (a *amazon) prepare(as func(any) bool, from string) {
	var changes *[]func(*s3.Options)
	if as(&changes) {
		*changes = append(*changes, func(o *s3.Options) { o.HTTPClient, o.Retryer, o.Logger = a.httpClient, aws.NopRetryer{}, logging.Nop{} })
	}
	var request *s3.ListObjectsV2Input
	switch {
	case !as(&request):
	case strings.HasSuffix(aws.ToString(request.Bucket), directorySuffix):
		request.Prefix = new(aws.ToString(request.Prefix)[:strings.LastIndexByte(aws.ToString(request.Prefix), '/')+1])
	case from != "":
		request.StartAfter = new(strings.ToValidUTF8(from[:len(from)-1], ""))
	}
}

func (*amazon) version(as func(any) bool) string {
	var read s3.GetObjectOutput
	var listed types.Object
	_ = as(&read) || as(&listed)
	return strings.Trim(aws.ToString(cmp.Or(read.ETag, listed.ETag)), `"`)
}

func (*amazon) answerIn(err error) (a answer) {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		a.status = response.HTTPStatusCode()
	}
	if named, ok := errors.AsType[smithy.APIError](err); ok {
		a.code = named.ErrorCode()
	}
	return a
}
