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
	beforeRead(as func(any) bool) error
	// beforeList has a listing begin no later than a key, if that is given.
	beforeList(as func(any) bool, from string)
	// versionRead and versionListed return the same text for the same content.
	versionRead(*blob.Reader) string
	versionListed(*blob.ListObject) string
	answerIn(error) answer
}

var clouds = map[string]func() cloud{
	"s3":     func() cloud { return new(amazon) },
	"gs":     func() cloud { return google{} },
	"azblob": func() cloud { return azure{} },
}
