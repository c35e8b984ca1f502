package config

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Storage says how to use buckets, and tar and zip files.
type Storage struct {
	// RetryFor is how long a bucket's outage may last.
	RetryFor time.Duration `koanf:"retry_for"`
	// ListInterval is how often a run that follows a bucket lists it.
	ListInterval time.Duration `koanf:"list_interval"`
	// MaxInflation is how many times its own size a tar or zip file may inflate to.
	MaxInflation int `koanf:"max_inflation"`
}

// HasBuckets reports whether any rows come from a bucket.
func (s *Source) HasBuckets() bool {
	return slices.ContainsFunc(append([]string{s.Snapshot}, s.Paths...), func(path string) bool { return strings.Contains(path, "://") })
}

var credentialInURL = regexp.MustCompile(`(?i)://[^/?]*@|://[^/?]*:[^?]*@|://.*[?&](sig|signature|x-\w+-signature|\w*secret\w*|\w*access_?key\w*)=`)

func (c *Config) validateStorage(p *problems) {
	p.require(c.Storage.RetryFor >= 0, "storage.retry_for is negative")
	p.require(c.Storage.ListInterval >= 0, "storage.list_interval is negative")
	p.require(c.Storage.MaxInflation >= 0 && c.Storage.MaxInflation <= 1e6,
		"storage.max_inflation is %d: want up to 1000000", c.Storage.MaxInflation)
	paths := slices.Concat(c.Source.Paths, c.Source.Schema, []string{c.Source.Snapshot, c.Source.Start.DebeziumOffset, c.Fetch.Dir})
	p.require(!slices.ContainsFunc(paths, credentialInURL.MatchString), "a bucket's URL has a credential in it. "+
		"Give that as its cloud's own tools take it, such as in AWS_SECRET_ACCESS_KEY or AZURE_STORAGE_SAS_TOKEN")
}
