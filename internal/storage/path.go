package storage

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	urlStart   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]*://`)
	urlOptions = regexp.MustCompile(`\?\w+=`)
)

// IsURL reports whether a path is a bucket's, such as s3://bucket/key?region=eu-west-1. Its key stands as it is, with no escapes.
func IsURL(path string) bool { return urlStart.MatchString(path) }

// CutOptions takes a URL's query off. A store remembers it for the bucket, so the paths that it lists have none.
func CutOptions(given string) (name, options string) {
	scheme := urlStart.FindString(given)
	if scheme == "" {
		return given, ""
	}
	name = strings.ToLower(scheme) + given[len(scheme):]
	if at := urlOptions.FindStringIndex(name); at != nil {
		return name[:at[0]], name[at[0]+1:]
	}
	return name, ""
}

// Join returns the path of a name in a folder that has been listed.
func Join(folder, name string) string {
	folder, _ = CutOptions(folder)
	if scheme := urlStart.FindString(folder); scheme != "" {
		return scheme + path.Join(folder[len(scheme):], name)
	}
	return filepath.Join(folder, name)
}

// Dir returns the folder that a file is in.
func Dir(file string) string { return Join(file, "..") }
