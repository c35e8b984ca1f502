package bucket

import (
	"context"
	"net/url"

	"gocloud.dev/blob"
)

// A cloud has what gocloud.dev leaves to each one's own library. Its as functions give the types of that library.
type cloud interface {
	// open returns errRefused if there are no credentials.
	open(context.Context, *url.URL) (*blob.Bucket, error)
	credentialsHint() string
	// prepare changes a read or a listing before it is sent. A listing then begins no later than a key, if that is given.
	prepare(as func(any) bool, from string)
	// version returns the same text for the same content, whether it was read or listed.
	version(as func(any) bool) string
	answerIn(error) answer
}

var clouds = map[string]func() cloud{
	"s3":     func() cloud { return new(amazon) },
	"gs":     func() cloud { return google{} },
	"azblob": func() cloud { return azure{} },
}
