// Package connector reads a Debezium connector's own settings, from a file or from Kafka Connect, and says what they mean for a replay.
package connector

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect/transform"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

// A Connector has what its properties say besides the settings that they suggest.
type Connector struct {
	Name string
	// API is nil if it was read from a file.
	API *API
	// HistoryTopic is empty if the history is kept elsewhere.
	HistoryTopic string
	// OffsetsTopics has the connector's own, and then its worker's, as far as they are known.
	OffsetsTopics []string
	// CreatesTopics is false if it leaves that to the brokers.
	CreatesTopics bool
	// SkipsRows is true if its snapshot.mode reads none.
	SkipsRows bool

	Shaping    debezium.Shaping
	Chain      connect.Chain
	Registries map[string]*registry.Client

	Verdicts []properties.Verdict
	// Digest changes with any property that shapes records, and gives none away.
	Digest string

	settings  *config.Config
	release   connect.Release
	kafka     connect.Release // of its worker; zero if that is unknown, or doesn't matter
	groups    []creationGroup
	json      map[string]connect.JSON // the converters that are, by their part of a record
	environ   []string
	standIn   string // for every registry
	namesAvro bool   // its own properties have an Avro converter
}

// Options say where a connector's settings are.
type Options struct {
	// Settings gets all that the connector says, and that is not given.
	Settings *config.Config
	Environ  []string
	// Registry, if set, takes the place of the converters' own. It has the paths of a [registry.Memory].
	Registry string
	// VersionInTopics returns what the newest records under a prefix say, or "".
	VersionInTopics func(ctx context.Context, prefix string) (string, error)
}

// Load returns nil if the settings name no connector. If properties are refused, it returns the connector with the error.
func Load(ctx context.Context, o Options) (*Connector, error) {
	if o.Settings.Connector.Config == "" {
		return nil, nil
	}
	c := &Connector{settings: o.Settings, environ: o.Environ, standIn: o.Registry, Registries: map[string]*registry.Client{}, json: map[string]connect.JSON{}}
	values, worker, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, o.Settings.Connector.Overrides)
	c.Name = cmp.Or(c.Name, values["name"])
	if err := checkClass(values["connector.class"]); err != nil {
		return nil, err
	}
	if err := c.findRelease(ctx, &o, values); err != nil {
		return nil, err
	}
	if c.API != nil && slices.ContainsFunc(slices.Collect(maps.Keys(values)), transform.DependsOnKafka) {
		if c.kafka, err = c.API.kafka(ctx); err != nil {
			return nil, err
		}
	}
	c.read(values, worker)
	return c, cmp.Or(c.refusal(), o.Settings.Validate())
}

func (c *Connector) fetch(ctx context.Context) (values, worker map[string]string, err error) {
	where := &c.settings.Connector
	own, err := readOptional("connector.worker", where.Worker)
	if worker = own.worker; worker == nil {
		worker = own.values
	}
	switch {
	case err != nil:
		return nil, nil, err
	case where.Config.IsURL():
		if c.API, err = newAPI(where); err == nil {
			c.Name = c.API.name
			values, err = c.API.config(ctx)
		}
		return values, worker, err
	}
	own, err = readOptional("connector.config", string(where.Config))
	if worker == nil {
		worker = own.worker
	}
	return own.values, worker, err
}

var classes = regexp.MustCompile(`(?i)(?:^|\.)(mysql|mariadb)(?:Connector)?$`)

func checkClass(class string) error {
	switch {
	case class == "":
		return config.Errorf("connector.config has no connector.class, so it is not a connector's, " +
			"or it is JSON with a comment or other text before its first brace. Save what `curl CONNECT/connectors/NAME/config` prints")
	case !classes.MatchString(strings.TrimSpace(class)):
		return config.Errorf("the connector's class is %q, and binlog2kafka stands in only for Debezium's MySQL and MariaDB connectors. "+
			"Any other can read the archive itself: see docs/tasks/serve.md", class)
	}
	return nil
}

func (c *Connector) findRelease(ctx context.Context, o *Options, values map[string]string) (err error) {
	const key = "output.debezium.version"
	version := ""
	switch {
	case c.settings.IsGiven(key):
		version = c.settings.Output.Debezium.Version
	case connect.ParseRelease(values["connector.plugin.version"]) > 0:
		version = values["connector.plugin.version"]
	case c.API != nil:
		version, err = c.API.version(ctx, strings.TrimSpace(values["connector.class"]))
	}
	if version == "" && err == nil && len(c.settings.Kafka.Brokers) > 0 {
		version, err = o.VersionInTopics(ctx, cmp.Or(values["topic.prefix"], values["database.server.name"]))
	}
	c.release = connect.ParseRelease(version)
	switch {
	case err != nil:
		return err
	case c.release == 0:
		return config.Errorf("the connector's version of Debezium is unknown, and its records depend on it. " +
			"Pass --debezium-version, such as 2.7: `curl CONNECT/connector-plugins` shows it")
	case c.release < last1:
		return config.Errorf("the connector is of Debezium %s, and binlog2kafka knows the records of 1.9 and later. "+
			"To try the nearest, pass --debezium-version: a run compares its records with the topics' first", c.release)
	}
	return c.settings.Suggest(key, c.release.String())
}

func (c *Connector) read(values, worker map[string]string) {
	c.namesAvro = slices.ContainsFunc([]string{values["key.converter"], values["value.converter"]}, func(class string) bool {
		return class == confluentAvro || class == apicurioAvro
	})
	c.SkipsRows = modesWithoutRows.MatchString(values["snapshot.mode"])
	own := inherit(values, worker)
	all := properties.New(own, c.expand)
	for _, name := range c.settings.Connector.Ignore {
		delete(own, name)
	}
	for name := range own {
		if strings.HasSuffix(name, ".plugin.version") {
			all.Ignore("it chooses among a worker's plug-ins", name)
		}
	}
	for _, p := range table {
		p.apply(c, all)
	}
	transform.Read(all, c.release, c.kafka, &c.Chain)
	c.readConverters(all)
	if shared := cmp.Or(c.settings.Connector.OffsetsTopic, worker["offset.storage.topic"]); shared != "" {
		c.OffsetsTopics = append(c.OffsetsTopics, shared)
	}

	digest := sha256.New()
	for _, v := range all.Verdicts() {
		if v.Kind == properties.Honoured && !notOfRecords.MatchString(v.Name) {
			fmt.Fprintf(digest, "%q=%q\n", v.Name, own[v.Name])
		}
		c.Verdicts = append(c.Verdicts, properties.Verdict{Name: salt.ReplaceAllString(v.Name, "$1<hidden>"), Kind: v.Kind, Why: v.Why})
	}
	for _, name := range c.settings.Connector.Ignore {
		c.Verdicts = append(c.Verdicts, properties.Verdict{Name: name, Kind: properties.NoEffect, Why: "connector.ignore says so"})
	}
	c.Digest = fmt.Sprintf("the settings with the check value %x", digest.Sum(nil)[:4])
}

var (
	notOfRecords     = regexp.MustCompile(`registry\.(url|ssl)|auth\.|^topic\.creation\.|history.*(topic|ddl\.filter)$|^offsets\.`)
	modesWithoutRows = regexp.MustCompile(`(?i)^\s*(no_data|never|schema_only|(schema_only_)?recovery)\s*$`)
	salt             = regexp.MustCompile(`(\.with\.salt\.).*`)
)

// inherit adds what a worker gives its connectors. One that names a converter takes none of the worker's settings for it.
func inherit(values, worker map[string]string) map[string]string {
	all := maps.Clone(values)
	for _, converter := range []string{"key.converter", "value.converter", "header.converter"} {
		if values[converter] != "" || worker[converter] == "" {
			continue
		}
		maps.DeleteFunc(all, func(name, _ string) bool { return strings.HasPrefix(name, converter) })
		for name, value := range worker {
			if strings.HasPrefix(name, converter) {
				all[name] = value
			}
		}
	}
	for name, value := range worker {
		if setting, ok := strings.CutPrefix(name, "producer."); ok && placesRecords.MatchString(setting) {
			all["producer.override."+setting] = cmp.Or(all["producer.override."+setting], value)
		}
	}
	return all
}

var placesRecords = regexp.MustCompile(`^(partitioner\.(class|ignore\.keys)|interceptor\.classes)$`)

func (c *Connector) refusal() error {
	var lines []string
	for _, v := range c.Verdicts {
		if v.Kind == properties.Refused {
			lines = append(lines, fmt.Sprintf("- %s: %s", v.Name, v.Why))
		}
	}
	if lines == nil {
		return nil
	}
	return config.Errorf("binlog2kafka can't be sure of writing this connector's records:\n%s\n"+
		"If a property changes no record, list it in connector.ignore. To give one another value, use connector.overrides. "+
		"Otherwise let the connector read the archive itself, with `binlog2kafka serve`: see docs/tasks/serve.md", strings.Join(lines, "\n"))
}
