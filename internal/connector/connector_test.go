package connector_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

const (
	converters = "key.converter=org.apache.kafka.connect.storage.StringConverter\nvalue.converter=org.apache.kafka.connect.json.JsonConverter\n"
	head       = "name=shop\nconnector.class=io.debezium.connector.mysql.MySqlConnector\ntopic.prefix=shop\n"
	plain      = head + converters
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, text string, keysAndValues ...string) (*connector.Connector, *config.Config, error) {
	t.Helper()
	flags := []config.Flag{{Key: "connector.config", Value: save(t, text)}, {Key: "output.debezium.version", Value: "3.7"}}
	for i := 0; i < len(keysAndValues); i += 2 {
		flags = append(flags, config.Flag{Key: keysAndValues[i], Value: keysAndValues[i+1]})
	}
	settings, _, err := config.Load(config.Sources{Flags: flags})
	require.NoError(t, err)
	c, err := connector.Load(t.Context(), connector.Options{Settings: &settings, Environ: []string{"MODE=string"}})
	return c, &settings, err
}

func TestEveryFormOfFileSaysTheSame(t *testing.T) {
	const members = `"topic.prefix":"shop","tombstones.on.delete":false,"decimal.handling.mode":"STRING",` +
		`"key.converter":"org.apache.kafka.connect.storage.StringConverter","value.converter":"org.apache.kafka.connect.json.JsonConverter"`
	const class = `"connector.class":"io.debezium.connector.mysql.MySqlConnector",`
	asProperties := plain + "# a comment\n\ntombstones.on.delete : false\ndecimal.handling.mode=STR\\\n   ING\n"
	want, _, err := load(t, asProperties)
	require.NoError(t, err)
	for form, text := range map[string]string{
		"flat JSON":    `{"name":"shop",` + class + members + "}",
		"with config":  "\ufeff\n" + `{"name":"shop","config":{` + class + members + `},"tasks":[]}`,
		"from Windows": "\ufeff" + strings.ReplaceAll(asProperties, "\n", "\r\n"),
		"Strimzi's": "kind: KafkaTopic\n---\napiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaConnector\nmetadata: {name: shop}\n" +
			"spec:\n  class: io.debezium.connector.mysql.MySqlConnector\n  config: {" + strings.ReplaceAll(members, `":`, `": `) + "}\n",
	} {
		c, settings, err := load(t, text)
		require.NoError(t, err, form)
		assert.Equal(t, want.Digest, c.Digest, form)
		assert.Equal(t, "shop", c.Name, form)
		assert.Equal(t, "shop", settings.Kafka.Topic, form)
		assert.Equal(t, "string", settings.Output.Debezium.DecimalHandlingMode, form)
		assert.False(t, settings.Output.Debezium.TombstonesOnDelete, form)
	}
}

func TestWhatCannotBeFollowedIsRefusedByName(t *testing.T) {
	for lines, mention := range map[string]string{
		"colunm.exclude.list=a.b.c":                                       "colunm.exclude.list: binlog2kafka doesn't know it",
		"converters=flags\nflags.type=com.example.Flags":                  "converters: it names Java classes",
		"transforms=f\ntransforms.f.type=io.debezium.transforms.Filter":   "transforms.f.type",
		"transforms=f\ntransforms.f.type=com.example.Own":                 "transforms.f.type",
		"value.converter=io.confluent.connect.protobuf.ProtobufConverter": "ProtobufConverter",
		"value.converter=io.confluent.connect.avro.AvroConverter":         "value.converter.schema.registry.url: it must be given",
		"key.converter=":                                                     "pass that one's properties as --worker",
		"decimal.handling.mode=exact":                                        "decimal.handling.mode",
		"table.include.list=shop.(":                                          "table.include.list",
		"decimal.handling.mode=${secrets:ns/name:mode}":                      "the placeholder ${secrets:ns/name:mode}",
		"producer.override.partitioner.class=com.example.Own":                "partitioner.class",
		"connector.class=io.debezium.connector.postgresql.PostgresConnector": "only for Debezium's MySQL and MariaDB",
	} {
		_, _, err := load(t, plain+lines)
		require.ErrorContains(t, err, mention, lines)
		require.ErrorAs(t, err, new(*config.Error), lines)
	}
	_, _, err := load(t, plain+"colunm.exclude.list=a.b.c", "connector.ignore", "colunm.exclude.list")
	require.NoError(t, err)
}

func TestBrokenFilesAreRefusedWithoutBeingQuoted(t *testing.T) {
	for text, mention := range map[string]string{
		"{\n\"database.password\": \"secret\",\n}":       "line 3 is not valid JSON",
		`{"transforms":["secret"]}`:                      "has a list or an object",
		"kind: KafkaConnector\nspec: {config: [secret]}": "not valid YAML",
		"database.password=secret":                       "no connector.class",
		strings.Repeat("secret\n", 200_000):              "larger than 1 MiB",
	} {
		_, _, err := load(t, text)
		require.ErrorContains(t, err, mention)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestPlaceholdersMatterOnlyWhereAPropertyIsUsed(t *testing.T) {
	_, settings, err := load(t, plain+"database.password=${vault:db:password}\ndecimal.handling.mode=${env:MODE}\n"+
		"binary.handling.mode=${file:"+save(t, "bytes=hex")+":bytes}")
	require.NoError(t, err)
	assert.Equal(t, "string", settings.Output.Debezium.DecimalHandlingMode)
	assert.Equal(t, "hex", settings.Output.Debezium.BinaryHandlingMode)
}

func TestOurOwnSettingsWinAndAWorkerFillsIn(t *testing.T) {
	worker := save(t, converters+"value.converter.schemas.enable=false\noffset.storage.topic=offsets\nsasl.jaas.config=secret")
	c, settings, err := load(t, head+"decimal.handling.mode=string", "connector.worker", worker, "output.debezium.decimal_handling_mode", "precise")
	require.NoError(t, err)
	assert.Equal(t, "precise", settings.Output.Debezium.DecimalHandlingMode)
	assert.Equal(t, connect.JSON{}, c.Chain.Value)
	assert.Equal(t, []string{"offsets"}, c.OffsetsTopics)

	c, _, err = load(t, plain, "connector.worker", worker)
	require.NoError(t, err)
	assert.Equal(t, connect.JSON{Schemas: true}, c.Chain.Value, "one that names its converter takes none of the worker's settings for it")
}

func TestVerdictsAndTheDigestGiveNoSecretAway(t *testing.T) {
	const secrets = "database.password=secret\ncolumn.mask.hash.SHA-256.with.salt.secret=shop.customer.email\n" +
		"value.converter=io.confluent.connect.avro.AvroConverter\nvalue.converter.schema.registry.url=http://me:secret@127.0.0.1:1\n" +
		"value.converter.basic.auth.user.info=me:"
	c, _, err := load(t, plain+secrets+"secret")
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(c.Verdicts, c.Digest, c.Registries["value"].Name()), "secret")
	kinds := map[string]properties.Kind{}
	for _, v := range c.Verdicts {
		kinds[v.Name] = v.Kind
	}
	assert.Equal(t, properties.NoEffect, kinds["database.password"])
	assert.Equal(t, properties.Honoured, kinds["column.mask.hash.SHA-256.with.salt.<hidden>"])

	rotated, _, err := load(t, plain+secrets+"another")
	require.NoError(t, err)
	reshaped, _, otherErr := load(t, plain+secrets+"secret\ninclude.query=true")
	require.NoError(t, cmp.Or(err, otherErr))
	assert.Equal(t, c.Digest, rotated.Digest)
	assert.NotEqual(t, c.Digest, reshaped.Digest)
}

func TestWhatPublicSettingsHaveIsAccepted(t *testing.T) {
	const apicurio = "value.converter=io.apicurio.registry.utils.converter.AvroConverter\n" +
		"value.converter.apicurio.registry.url=http://127.0.0.1:1/apis/registry/v2\n"
	for _, lines := range []string{
		"_comment=why\n_comment2=why not", "include.schema.comments=true", "schema.history.internal.ddl.filter=.*",
		"connector.plugin.version=3.7.1.Final\nvalue.converter.plugin.version=4.1.0",
		"transforms=u\ntransforms.u.type=io.debezium.transforms.UnwrapFromEnvelope\ntransforms.u.plugin.version=3.7.1.Final",
		apicurio + "value.converter.apicurio.use-id=contentId",
		"converters=b\nb.type=io.debezium.connector.mysql.converters.TinyIntOneToBooleanConverter\nb.selector=a.b.c",
	} {
		_, _, err := load(t, plain+lines)
		require.NoError(t, err, lines)
	}
}

func TestStrimzisWorkerHasJSONUnlessItSaysOtherwise(t *testing.T) {
	const own = "kind: KafkaConnector\nspec: {class: MySqlConnector, config: {topic.prefix: shop}}\n"
	const bare = "kind: KafkaConnect\nspec: {config: {value.converter.schemas.enable: false}}\n"
	for _, c := range []struct {
		text, worker string
		hasSchemas   bool
	}{{own, "", true}, {own, "kind: KafkaConnect\nspec: {replicas: 1}", true}, {own, bare, false}, {bare + "---\n" + own, "", false}} {
		var worker []string
		if c.worker != "" {
			worker = []string{"connector.worker", save(t, c.worker)}
		}
		loaded, _, err := load(t, c.text, worker...)
		require.NoError(t, err)
		assert.Equal(t, connect.JSON{Schemas: true}, loaded.Chain.Key)
		assert.Equal(t, connect.JSON{Schemas: c.hasSchemas}, loaded.Chain.Value)
	}
}

func TestATopicIsOfTheFirstGroupThatHasIt(t *testing.T) {
	text := plain + strings.ReplaceAll("*default.partitions=3\n*default.replication.factor=2\n*default.retention.ms=5\n*groups=a,b\n"+
		"*a.include=x.*,y\n*a.exclude=xb\n*a.cleanup.policy=compact\n*b.include=x.*\n*b.partitions=9\n*c.partitions=1", "\n*", "\ntopic.creation.")
	text = strings.Replace(text, "*default", "topic.creation.default", 1)
	c, settings, err := load(t, text)
	require.NoError(t, err)
	create := func(partitions int, configs map[string]string) config.Create {
		return config.Create{Enabled: new(true), Partitions: partitions, Replication: 2, Configs: configs}
	}
	for topic, want := range map[string]config.Create{
		"xa": create(3, map[string]string{"cleanup.policy": "compact"}), "xb": create(9, map[string]string{}),
		"yy": create(3, map[string]string{"retention.ms": "5"}), "XA": create(3, map[string]string{"retention.ms": "5"}),
	} {
		assert.Equal(t, want, c.CreateFor(topic, settings.Kafka.Create), topic)
	}
	c, settings, err = load(t, text, "kafka.create.partitions", "4")
	require.NoError(t, err)
	assert.Equal(t, 4, c.CreateFor("xb", settings.Kafka.Create).Partitions, "a setting that is given wins")
}
