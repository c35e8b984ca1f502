package connector

import (
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

const (
	confluentAvro = "io.confluent.connect.avro.AvroConverter"
	apicurioAvro  = "io.apicurio.registry.utils.converter.AvroConverter"
)

func (c *Connector) readConverters(all properties.Section) {
	c.Chain.Key, c.Chain.Value = c.converter(all, "key"), c.converter(all, "value")
	c.Chain.Headers = connect.SimpleHeader{}
	if all.Text("header.converter", "") != "" {
		c.Chain.Headers = c.converter(all, "header")
	}
	all.Ignore("the connector names no such converter", "header.converter.*")
	c.suggestJSON(all)
}

func (c *Connector) converter(all properties.Section, part string) (converter connect.Converter) {
	name := part + ".converter"
	class, s := all.Text(name, ""), all.Under(name+".")
	switch simple := strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "Converter"); {
	case class == "":
		all.Refuse(name, "the connector leaves it to its worker: pass that one's properties as --worker")
	case class == confluentAvro && part != "header":
		converter = c.confluent(s, part)
	case class == apicurioAvro && part != "header":
		converter = c.apicurio(s, part)
	case strings.Contains(class, ".") && !strings.HasPrefix(class, "org.apache.kafka.connect."):
	case simple == "Json":
		c.json[part] = connect.JSON{
			Schemas: s.Bool("schemas.enable", true), NumericDecimals: s.Choice("decimal.format", "base64", "numeric") == "numeric",
			KeepsNull: !s.Bool("replace.null.with.default", true),
		}
		converter = c.json[part]
	case simple == "String":
		s.Choice("converter.encoding", "UTF-8", "UTF8")
		converter = connect.StringConverter{}
	case simple == "ByteArray":
		converter = connect.ByteArray{}
	case simple == "SimpleHeader" && part == "header":
		converter = connect.SimpleHeader{}
	}
	if converter == nil {
		all.Refuse(name, "binlog2kafka can't write as %s does: it has JSON, String, ByteArray, and Confluent's and Apicurio's Avro", class)
		s.Ignore("its converter is refused", "*")
	} else if c.Registries[part] == nil {
		s.Ignore("this converter doesn't read it", "schema.registry.*", "apicurio.*", "basic.auth.*", "schemas.cache.size")
	}
	s.Ignore("this converter doesn't read it", "schemas.enable", "decimal.format", "replace.null.with.default")
	return converter
}

// suggestJSON shows the converters' settings in our own.
func (c *Connector) suggestJSON(all properties.Section) {
	suggest := func(name, text string) { c.suggest(all, "value.converter", "output.debezium."+name, text) }
	if key, isJSON := c.json["key"]; isJSON && !c.settings.IsGiven("output.debezium.schemas") {
		suggest("key_schemas", strconv.FormatBool(key.Schemas))
	}
	if value, isJSON := c.json["value"]; isJSON {
		suggest("schemas", strconv.FormatBool(value.Schemas))
		suggest("replace_null_with_default", strconv.FormatBool(!value.KeepsNull))
		suggest("decimal_format", map[bool]string{true: "numeric", false: "base64"}[value.NumericDecimals])
	}
}

// avroData reads what both Avro converters have of turning Connect's schemas into Avro's.
func avroData(s properties.Section, part string) connect.Avro {
	s.Choice("discard.type.doc.default", "false")
	s.Ignore("no record of Debezium's has what it is about", "enhanced.avro.schema.support", "generalized.sum.type.support",
		"allow.optional.map.keys", "flatten.singleton.unions", "schemas.cache.config")
	return connect.Avro{
		Registry: part, IDBytes: 4, WithoutMetadata: !s.Bool("connect.meta.data", true), ScrubsNames: s.Bool("scrub.invalid.names", false),
	}
}

func (c *Connector) confluent(s properties.Section, part string) connect.Avro {
	const strategies = "io.confluent.kafka.serializers.subject."
	avro := avroData(s, part)
	avro.KeepsNull = s.Bool("ignore.default.for.nullables", false)
	avro.Subjects = map[string]connect.Strategy{strategies + "RecordNameStrategy": connect.ByRecord,
		strategies + "TopicRecordNameStrategy": connect.ByTopicAndRecord}[s.Choice(part+".subject.name.strategy",
		strategies+"TopicNameStrategy", strategies+"RecordNameStrategy", strategies+"TopicRecordNameStrategy")]
	s.Ignore("it is for the other part of a record", "key.subject.name.strategy", "value.subject.name.strategy")

	o := registry.Options{MayRegister: s.Bool("auto.register.schemas", true), Normalizes: s.Bool("normalize.schemas", false)}
	if s.Bool("use.latest.version", false) && !o.MayRegister {
		s.Refuse("use.latest.version", "binlog2kafka writes a record only with its own schema")
	}
	s.Required("schema.registry.url")
	o.URLs = s.List("schema.registry.url")
	c.confluentLogin(s, &o)
	o.TLS = c.registryTLS(s.Under("schema.registry.ssl."))
	s.Ignore("it is about the converter's own workings", "max.*", "http.*", "retries.*", "latest.*", "id.compatibility.strict",
		"schema.registry.url.randomize")
	c.addRegistry(s, "schema.registry.url", part, o)
	return avro
}

func (c *Connector) apicurio(s properties.Section, part string) connect.Avro {
	avro, r := avroData(s, part), s.Under("apicurio.registry.")
	avro.Apicurio = true
	id := r.Choice("use-id", "globalId", "contentId")
	const handlers = "io.apicurio.registry.serde."
	handler := r.Choice("id-handler", handlers+"DefaultIdHandler", handlers+"Legacy4ByteIdHandler")
	if !r.Bool("as-confluent", false) && handler == handlers+"DefaultIdHandler" {
		avro.IDBytes = 8
	}
	if r.Bool("headers.enabled", true) {
		avro.IDHeader = id
	}
	r.Choice("artifact-resolver-strategy", handlers+"strategy.TopicIdStrategy")
	o := registry.Options{
		Apicurio: true, URLs: []string{r.Required("url")}, Group: r.Text("artifact.group-id", "default"), UsesContentID: id == "contentId",
		MayRegister: r.Bool("auto-register", false),
	}
	if r.Bool("find-latest", false) && !o.MayRegister {
		r.Refuse("find-latest", "binlog2kafka writes a record only with its own schema")
	}
	if !strings.HasSuffix(strings.TrimSuffix(o.URLs[0], "/"), "/apis/registry/v2") {
		r.Refuse("url", "binlog2kafka knows Apicurio's converter 2.x, whose URL ends in /apis/registry/v2")
	}
	r.Choice("auto-register.if-exists", "RETURN_OR_UPDATE")
	r.Ignore("it is about the converter's own workings", "check-period-ms", "retry-*", "cache-latest", "fault-tolerant-refresh")
	s.Ignore("the converter reads it only under apicurio.registry", "apicurio.use-id")
	c.apicurioLogin(s.Under("apicurio.auth."), &o)
	o.TLS = c.registryTLS(r.Under("request.ssl."))
	c.addRegistry(r, "url", part, o)
	return avro
}

func (c *Connector) addRegistry(s properties.Section, name, part string, o registry.Options) {
	if c.standIn != "" {
		path := map[bool]string{false: registry.ConfluentPath, true: registry.ApicurioPath}[o.Apicurio]
		o.URLs, o.Header, o.Tokens, o.MayRegister = []string{c.standIn + path}, nil, nil, true
	}
	client, err := registry.New(o)
	s.Check(name, err)
	c.Registries[part] = client
}
