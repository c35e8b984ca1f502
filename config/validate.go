package config

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/filter"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// problems gathers everything that is wrong, so that one try shows it all.
type problems []error

func (p *problems) require(holds bool, format string, args ...any) {
	if !holds {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *problems) check(key string, err error) { p.require(err == nil, "%s: %v", key, err) }

func (p problems) err() error {
	if len(p) == 0 {
		return nil
	}
	return &Error{errors.Join(p...)}
}

// Validate checks the settings that are given. It returns an [*Error].
func (c *Config) Validate() error {
	var p problems
	for _, k := range keys() {
		choices := Choices(k.name)
		for _, value := range k.words(c) {
			p.require(len(choices) == 0 || slices.Contains(choices, value), "%s is %q: want one of %s%s", k.name, value,
				strings.Join(choices, ", "), avroHint(value))
		}
	}
	p.require(c.Memory.Budget >= 1<<20, "memory.budget is %s: want at least 1MiB", c.Memory.Budget)
	p.require(c.Metrics.Listen == "" || isAddress(c.Metrics.Listen), "metrics.listen is %q: want an address such as :9464, or nothing",
		c.Metrics.Listen)
	p.require(c.RateLimit.Records >= 0, "rate_limit.records is %d: want a number a second, or 0 for no limit", c.RateLimit.Records)
	c.Connector.validate(&p)
	c.Source.validate(&p)
	c.validateStorage(&p)
	c.Filter.validate(&p)
	c.Kafka.validate(&p)
	c.validateOutput(&p)
	p.require(c.Audit.Interval >= time.Millisecond, "audit.interval is %s: want at least 1ms", c.Audit.Interval)
	p.require(c.Audit.Delay >= 0, "audit.delay is negative")
	c.Fetch.validate(&p)
	c.Serve.validate(&p)
	return p.err()
}

// parses checks a setting that is given with its parser.
func parses[T any](p *problems, key, text string, parse func(string) (T, error)) {
	if text != "" {
		_, err := parse(text)
		p.check(key, err)
	}
}

func (s *Source) validate(p *problems) {
	parses(p, "source.start.position", s.Start.Position, ParsePosition)
	parses(p, "source.stop.position", s.Stop.Position, ParsePosition)
	parses(p, "source.start.time", s.Start.Time, ParseTime)
	parses(p, "source.stop.time", s.Stop.Time, ParseTime)
	parses(p, "source.start.after_gtids", s.Start.AfterGTIDs, parser.ParseGTIDSet)
	parses(p, "source.stop.gtids", s.Stop.GTIDs, parser.ParseGTIDSet)
	p.require(s.Start.DebeziumOffset == "" || s.Start == Start{DebeziumOffset: s.Start.DebeziumOffset},
		"source.start.debezium_offset is a start by itself: leave out the position, the time and the GTIDs")
	p.require(s.Snapshot == "" || s.Start.DebeziumOffset == "", "source.snapshot is for new topics, and source.start.debezium_offset for a hole: give one")
	p.require(s.Snapshot == "" || len(s.Paths) > 0 || !s.Follow && s.Start == Start{} && s.Stop == Stop{},
		"a start, a stop and source.follow are about the log, and no binlogs are given after the snapshot")
	p.require(s.Snapshot == "" || !slices.Contains(s.Paths, "-"), "the log after a snapshot is read twice, and standard input can't be: save it to a file")
	start, _ := ParseTime(s.Start.Time)
	stop, _ := ParseTime(s.Stop.Time)
	p.require(stop.IsZero() || start.Before(stop), "source.stop.time is not after source.start.time")
	if _, err := parser.ParseGTIDSet(s.SchemaAt); err != nil && s.SchemaAt != "start" && s.SchemaAt != "end" {
		position, err := ParsePosition(s.SchemaAt)
		p.require(err == nil && strings.Contains(position.File, "."),
			"source.schema_at is %q: want start, end, FILE:OFFSET or a GTID set", s.SchemaAt)
	}
	p.require(s.LowerCaseTableNames >= 0 && s.LowerCaseTableNames <= 2,
		"source.lower_case_table_names is %d: want the server's 0, 1 or 2", s.LowerCaseTableNames)
	p.require(s.PollInterval >= time.Millisecond, "source.poll_interval is %s: want at least 1ms", s.PollInterval)
	p.require(s.SettleTime >= 0, "source.settle_time is negative")
}

func (f *Filter) validate(p *problems) {
	p.check("filter.include", filter.CheckPatterns(f.Include, 2))
	p.check("filter.exclude", filter.CheckPatterns(f.Exclude, 2))
	p.check("filter.columns.drop", filter.CheckPatterns(f.Columns.Drop, 3))
	p.check("filter.columns.mask", filter.CheckPatterns(f.Columns.Mask, 3))
	p.check("filter.columns.hash", filter.CheckPatterns(f.Columns.Hash, 3))
	p.require(len(f.Columns.Hash) == 0 || f.Columns.HashKeyFile != "",
		"filter.columns.hash needs a secret in filter.columns.hash_key_file, or the values could be guessed")
	p.require(len(f.Columns.Drop)+len(f.Columns.Mask)+len(f.Columns.Hash) == 0 || f.Statements != "keep",
		"filter.statements is keep, but a statement's text can hold the values that filter.columns hides: use error or drop")
}

func (k *Kafka) validate(p *problems) {
	p.require((k.TLS.CertFile == "") == (k.TLS.KeyFile == ""), "kafka.tls.cert_file and kafka.tls.key_file go together")
	k.SASL.validate(p)
	for _, broker := range k.Brokers {
		p.require(isAddress(broker) && !strings.HasPrefix(broker, ":"), "kafka.brokers has %q: want HOST:PORT, such as kafka:9092",
			hideUser(broker))
	}
	const topicRule = "want up to 249 letters, digits, dots, dashes and underscores"
	p.require(k.Topic == "" || isTopic(k.Topic), "kafka.topic is %q: %s", k.Topic, topicRule)
	p.require(isTopic(k.CheckpointTopic), "kafka.checkpoint_topic is %q: %s", k.CheckpointTopic, topicRule)
	p.require(k.Topic == "" || k.Topic != k.CheckpointTopic,
		"kafka.topic and kafka.checkpoint_topic are both %q: checkpoints need a topic of their own", k.Topic)
	p.require(k.Create.Partitions >= 1 && k.Create.Partitions <= 1e6, "kafka.create.partitions is %d: want from 1 to 1000000",
		k.Create.Partitions)
	p.require(k.Create.Replication >= 0 && k.Create.Replication <= 1000,
		"kafka.create.replication is %d: want a number of brokers, or 0 for the cluster's default", k.Create.Replication)
	p.require(k.TransactionTimeout >= time.Second && k.TransactionTimeout <= 24*time.Hour,
		"kafka.transaction_timeout is %s: want from 1s to 24h", k.TransactionTimeout)
	p.require(k.CommitInterval >= 0 && k.CommitInterval <= k.TransactionTimeout/3,
		"kafka.commit_interval is %s: want at most a third of kafka.transaction_timeout", k.CommitInterval)
}

func isTopic(name string) bool { return topicName.MatchString(name) && name != "." && name != ".." }

func isAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil && !strings.ContainsAny(host, "/@, ")
}

// hideUser keeps a password in a mistaken URL out of the error.
func hideUser(address string) string {
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		return "..." + address[at:]
	}
	return address
}

// Need is something that a command can't do without.
type Need uint8

// The needs. They add up with |.
const (
	NeedPaths Need = 1 << iota
	NeedTopic
	NeedPipeline // brokers, and a name or a topic
	NeedServer   // to fetch from, and a folder
	NeedAccount  // to serve to, and nothing that changes what is served
)

// Require is [Config.Validate], and checks that what is needed is given.
func (c *Config) Require(needs Need) error {
	if err := c.Validate(); err != nil {
		return err
	}
	var p problems
	p.require(needs&NeedPaths == 0 || len(c.Source.Paths) > 0 || c.Source.Snapshot != "",
		"no binlogs are given: name a file or a folder, or set source.paths")
	p.require(needs&NeedPipeline == 0 || len(c.Kafka.Brokers) > 0, "no brokers are given: pass --brokers HOST:PORT, or set kafka.brokers")
	p.require(needs&NeedTopic == 0 || c.Kafka.Topic != "" || c.Connector.Config != "", "no topic is given: pass --topic, or set kafka.topic")
	p.require(needs&NeedPipeline == 0 || needs&NeedTopic != 0 || c.Pipeline() != "" || c.Connector.Config != "",
		"no pipeline is given: pass --name or --topic")
	p.require(needs&NeedServer == 0 || c.Fetch.Server != "", "no server is given: pass --server HOST:PORT, or set fetch.server")
	p.require(needs&NeedServer == 0 || c.Fetch.User != "", "no account is given: pass --user, or set fetch.user")
	p.require(needs&NeedServer == 0 || c.Fetch.Dir != "", "no folder is given: pass --dir, or set fetch.dir")
	if needs&NeedAccount != 0 {
		c.requireServable(&p)
	}
	return p.err()
}
