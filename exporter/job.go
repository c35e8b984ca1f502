package exporter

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
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A job is the settings that decide which records a pipeline publishes, by key.
// Those at their default are left out, so that a later version can add to them.
type job map[string]string

func jobOf(c *config.Config, hashKey []byte, from *offset) job {
	list := func(patterns []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), ",")
	}
	start, columns := &c.Source.Start, &c.Filter.Columns
	after, _ := parser.ParseGTIDSet(start.AfterGTIDs) // the settings are valid
	j := job{
		"kafka.topic": c.Kafka.Topic, "output.format": c.Output.Format, "output.part_size": c.Output.PartSize.String(),
		"filter.include": list(c.Filter.Include), "filter.exclude": list(c.Filter.Exclude),
		"filter.columns.drop": list(columns.Drop), "filter.columns.mask": list(columns.Mask), "filter.columns.hash": list(columns.Hash),
		"source.start.after_gtids": after.String(),
	}
	if position, err := config.ParsePosition(start.Position); err == nil {
		j["source.start.position"] = path.Base(position.String())
	}
	if moment, err := config.ParseTime(start.Time); err == nil {
		j["source.start.time"] = moment.Format(time.RFC3339Nano)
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
	if from != nil {
		j["source.start.debezium_offset"] = from.String()
	}
	j["output.topic_template"] = c.Output.TopicTemplate
	maps.Copy(j, c.Changed("output."+c.Output.Format))
	delete(j, "output.debezium.topic_check")
	delete(j, "output.debezium.allow_other_shape")
	maps.DeleteFunc(j, func(_, value string) bool { return value == "" })
	return j
}

func (j job) isDebezium() bool { return j["output.format"] == "debezium" }

// differences describes how a run's job differs from the stored one.
func (j job) differences(stored job) string {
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

// describe lists those of some settings that are given.
func (j job) describe(keys ...string) string {
	var given []string
	for _, key := range keys {
		if j[key] != "" {
			given = append(given, key+": "+j[key])
		}
	}
	return strings.Join(given, "; ")
}

// with returns the job with another's settings of some prefix in place of its own.
func (j job) with(prefix string, other job) job {
	changed := maps.Clone(j)
	maps.DeleteFunc(changed, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	for key, value := range other {
		if strings.HasPrefix(key, prefix) {
			changed[key] = value
		}
	}
	return changed
}

func (j job) patterns(key string) []string {
	return strings.FieldsFunc(j[key], func(r rune) bool { return r == ',' })
}

// excludesAllOf reports whether the job has every exclude pattern of another.
func (j job) excludesAllOf(other job) bool {
	own := j.patterns("filter.exclude")
	return !slices.ContainsFunc(other.patterns("filter.exclude"), func(pattern string) bool { return !slices.Contains(own, pattern) })
}

// keepsCounts reports whether this run's filter leaves right what a state knows of records by their count in a transaction.
func (r *replay) keepsCounts(s *state) bool {
	switch {
	case s.Partial == nil && s.Overlap == nil:
		return true
	case r.job["filter.include"] != s.Job["filter.include"] || !r.job.excludesAllOf(s.Job):
		return false
	case s.Job["output.format"] == "canal" && !maps.Equal(s.Job, s.Job.with("filter.columns", r.job)): // its records are cut by size
		return false
	}
	return r.job["filter.exclude"] == s.Job["filter.exclude"] || s.Overlap == nil && s.Partial.hasOnly(r.selects)
}

func filterIsFixed(s *state) error {
	if s.Partial == nil {
		return config.Errorf("the filter can't change while the checkpoint is among records that Debezium had sent. " +
			"Choose another --name: the check of the topics finds what is there")
	}
	return config.Errorf("the filter can't change so while a transaction is published in part. Finish that with the old filter and --stop-position %s, "+
		"or skip its rest with `binlog2kafka reset --to %[1]s`", positionAfter(&s.Partial.End))
}

func quoteSetting(value string) string {
	if value == "" {
		return "the default"
	}
	return strconv.Quote(value)
}

// checkBelongs keeps a second job from publishing nothing and reporting success.
func (r *replay) checkBelongs(s *state) error {
	const remedy = "For a new job choose another --name; to start this one over, run `binlog2kafka reset`"
	if !s.hasBegun() {
		return nil
	}
	const otherJob = "the checkpoint of pipeline %q belongs to another job: %s. %s"
	// More can be excluded, as several errors advise: all that such a job wants has been published.
	excludesMore := maps.Equal(r.job, s.Job.with("filter.exclude", r.job)) && r.job.excludesAllOf(s.Job)
	switch differences := r.job.differences(s.Job); {
	case excludesMore && !r.keepsCounts(s):
		return filterIsFixed(s)
	case excludesMore:
	case maps.Equal(r.job, s.Job.with("filter.", r.job)):
		return config.Errorf(otherJob, r.Config.Pipeline(), differences,
			"To go on from the checkpoint with this filter, first run `binlog2kafka reset --filter` with these settings. "+remedy)
	default:
		return config.Errorf(otherJob, r.Config.Pipeline(), differences, remedy)
	}
	// With a start of its own, a job doesn't want what is earlier.
	if r.archive.Index(s.FirstFile) > 0 && r.Config.Source.Start == (config.Start{}) {
		return config.Errorf("pipeline %q began at %s, so %s, which comes before it, would never be published. Leave the earlier files out. %s",
			r.Config.Pipeline(), s.FirstFile, r.archive.Files[0].Name, remedy)
	}
	return nil
}
