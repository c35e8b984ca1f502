package checkpoint

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/compression"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Job is the settings that decide which records a pipeline publishes, by key.
// Those at their default are left out, so that a later version can add to them.
type Job map[string]string

// JobOf takes the key that columns are hashed with, and the connector's offset that the job starts at, if any.
func JobOf(c *config.Config, hashKey []byte, offset string) Job {
	list := func(patterns []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), ",")
	}
	start, columns := &c.Source.Start, &c.Filter.Columns
	after, _ := parser.ParseGTIDSet(start.AfterGTIDs) // the settings are valid
	j := Job{
		"kafka.topic": c.Kafka.Topic, "output.format": c.Output.Format, "output.part_size": c.Output.PartSize.String(),
		"filter.include": list(c.Filter.Include), "filter.exclude": list(c.Filter.Exclude),
		"filter.columns.drop": list(columns.Drop), "filter.columns.mask": list(columns.Mask), "filter.columns.hash": list(columns.Hash),
		"source.start.after_gtids": after.String(), "source.start.debezium_offset": offset, "output.topic_template": c.Output.TopicTemplate,
	}
	if position, err := config.ParsePosition(start.Position); err == nil {
		j["source.start.position"] = path.Base(position.String())
	}
	if moment, err := config.ParseTime(start.Time); err == nil {
		j["source.start.time"] = moment.Format(time.RFC3339Nano)
	}
	if dump, _ := storage.CutOptions(c.Source.Snapshot); dump != "" {
		j["source.snapshot"] = compression.TrimSuffix(path.Base(dump))
		j["source.snapshot_time_zone"], j["source.snapshot_charset"] = c.Source.SnapshotTimeZone, c.Source.SnapshotCharset
	}
	if len(columns.Hash) > 0 {
		j["filter.columns.hash_key_file"] = "the key with the check value " + hex.EncodeToString(hmac.New(sha256.New, hashKey).Sum(nil)[:4])
	}
	if c.Output.Int64AsStrings {
		j["output.int64_as_strings"] = "true"
	}
	if c.Kafka.Partitioner != "single" {
		j["kafka.partitioner"] = c.Kafka.Partitioner
	}
	maps.Copy(j, c.Changed("output."+c.Output.Format))
	delete(j, "output.debezium.topic_check")
	delete(j, "output.debezium.ambiguous")
	delete(j, "output.debezium.allow_other_shape")
	maps.DeleteFunc(j, func(_, value string) bool { return value == "" })
	return j
}

// Differences describes how a run's job differs from the stored one.
func (j Job) Differences(stored Job) string {
	both := maps.Clone(j)
	maps.Copy(both, stored)
	var found []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if j[key] != stored[key] {
			found = append(found, fmt.Sprintf("%s was %s, and is now %s", key, quoteSetting(stored[key]), quoteSetting(j[key])))
		}
	}
	return strings.Join(found, "; ")
}

// Describe lists those of some settings that are given.
func (j Job) Describe(keys ...string) string {
	var given []string
	for _, key := range keys {
		if j[key] != "" {
			given = append(given, key+": "+j[key])
		}
	}
	return strings.Join(given, "; ")
}

// with returns the job with another's settings of some prefix in place of its own.
func (j Job) with(prefix string, other Job) Job {
	changed := maps.Clone(j)
	maps.DeleteFunc(changed, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	for key, value := range other {
		if strings.HasPrefix(key, prefix) {
			changed[key] = value
		}
	}
	return changed
}

func (j Job) patterns(key string) []string {
	return strings.FieldsFunc(j[key], func(r rune) bool { return r == ',' })
}

// excludesAllOf reports whether the job has every exclude pattern of another.
func (j Job) excludesAllOf(other Job) bool {
	own := j.patterns("filter.exclude")
	return !slices.ContainsFunc(other.patterns("filter.exclude"), func(pattern string) bool { return !slices.Contains(own, pattern) })
}

func quoteSetting(value string) string {
	if value == "" {
		return "the default"
	}
	return strconv.Quote(value)
}

const newJob = "For a new job choose another --name; to start this one over, run `binlog2kafka reset`"

// CheckJob keeps a second job from publishing nothing and reporting success. selects says which tables that job's filter keeps.
func (s *State) CheckJob(pipeline string, job Job, selects func(database, table string) bool) error {
	remedy := newJob
	switch {
	case !s.HasBegun():
		return nil
	// More can be excluded, as several errors advise: all that such a job wants has been published.
	case maps.Equal(job, s.Job.with("filter.exclude", job)) && job.excludesAllOf(s.Job):
		return s.checkCounts(job, selects)
	case maps.Equal(job, s.Job.with("filter.", job)):
		remedy = "To go on from the checkpoint with this filter, first run `binlog2kafka reset --filter` with these settings. " + newJob
	}
	return config.Errorf("the checkpoint of pipeline %q belongs to another job: %s. %s", pipeline, job.Differences(s.Job), remedy)
}

// CheckFiles refuses an archive that has gained earlier files. With a start of its own, a job doesn't want those.
func (s *State) CheckFiles(settings *config.Config, files *archive.Archive) error {
	if !s.HasBegun() || !files.BeginsBefore(s.FirstFile, s.Before) || settings.Source.Start != (config.Start{}) || s.Snapshot != nil ||
		s.Job["source.start.debezium_offset"] != "" {
		return nil
	}
	return config.Errorf("pipeline %q began at %s, so %s, which comes before it, would never be published. Leave the earlier files out. %s",
		settings.Pipeline(), s.FirstFile, files.Files[0].Name, newJob)
}

// checkCounts refuses a filter that would falsify what the state knows of records by their count in a transaction.
func (s *State) checkCounts(job Job, selects func(database, table string) bool) error {
	isCutBySize := s.Job["output.format"] == "canal"
	switch {
	case s.Partial == nil && s.Overlap == nil:
		return nil
	case job["filter.include"] != s.Job["filter.include"] || !job.excludesAllOf(s.Job):
	case isCutBySize && !maps.Equal(s.Job, s.Job.with("filter.columns", job)):
	case job["filter.exclude"] == s.Job["filter.exclude"] || s.Overlap == nil && s.Partial.hasOnly(selects):
		return nil
	}
	if s.Partial == nil {
		return config.Errorf("the filter can't change while the checkpoint is among records that the connector had sent. " +
			"Choose another --name: the check of the topics finds what is there")
	}
	return config.Errorf("the filter can't change so while a transaction is published in part. Finish that with the old filter "+
		"and --stop-position %s, or skip its rest with `binlog2kafka reset --to %[1]s`", PositionAfter(&s.Partial.End))
}
