package connector

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

func readSnapshotChoice(c *Connector, all properties.Section, name string) {
	if c.settings.Source.Snapshot != "" && all.Text(name, "") != "" {
		all.Refuse(name, "it chooses a snapshot's rows, and --snapshot publishes all of the dump's")
	}
}

func text(field func(*debezium.Shaping) *string) reader {
	return func(c *Connector, all properties.Section, name string) { *field(&c.Shaping) = all.Text(name, "") }
}

func flag(otherwise bool, field func(*debezium.Shaping) *bool) reader {
	return func(c *Connector, all properties.Section, name string) {
		*field(&c.Shaping) = all.Bool(name, otherwise)
	}
}

// suggest gives a property's value to one of our settings.
func (c *Connector) suggest(all properties.Section, name, key, value string) {
	if c.settings.Suggest(key, value) != nil {
		all.Refuse(name, "its value doesn't suit %s", key)
	}
}

func sameSetting(c *Connector, all properties.Section, name string) {
	key := "output.debezium." + strings.ReplaceAll(name, ".", "_")
	switch choices := config.Choices(key); {
	case !all.Has(name):
	case len(choices) > 0:
		c.suggest(all, name, key, all.Choice(name, choices...))
	default:
		c.suggest(all, name, key, all.Text(name, ""))
	}
}

func readClass(c *Connector, all properties.Section, name string) {
	server := strings.ToLower(classes.FindStringSubmatch(all.Text(name, ""))[1])
	if server == "mariadb" && c.release < 306 {
		all.Refuse(name, "binlog2kafka knows the records of the MariaDB connector only from Debezium 3.6 on")
	}
	c.suggest(all, name, "output.debezium.connector", server)
	c.suggest(all, name, "output.format", "debezium")
	c.suggest(all, name, "output.allow_shared_topics", "true")
	if c.settings.Output.Format != "debezium" {
		all.Refuse(name, "output.format is %s, and a connector's is debezium", c.settings.Output.Format)
	}
}

func readPrefix(c *Connector, all properties.Section, name string) {
	c.suggest(all, name, "kafka.topic", all.Required(name))
}

func readTransactionTopic(c *Connector, all properties.Section, name string) {
	c.Shaping.TransactionName = strings.ReplaceAll(all.Text(name, ""), "${database.server.name}", c.settings.Kafka.Topic)
}

func readList(c *Connector, all properties.Section, name string) {
	s, includes := &c.Shaping, strings.HasSuffix(name, "include.list") || strings.HasSuffix(name, "whitelist")
	what, _, _ := strings.Cut(name, ".")
	lists := map[string][2]*javatext.Patterns{
		"database": {&s.Captured.Databases, &s.Captured.OtherDatabases}, "table": {&s.Captured.Tables, &s.Captured.OtherTables},
		"column": {&s.Columns.Include, &s.Columns.Exclude},
	}[what]
	list := lists[map[bool]int{true: 0, false: 1}[includes]]
	if patterns := all.Patterns(name); *list == nil && (what == "column" || len(c.settings.Filter.Include) == 0) {
		*list = patterns
	}
}

func readSignalTables(c *Connector, all properties.Section, name string) {
	c.Shaping.Captured.Signals = all.List(name)
}

var (
	mapperNames = map[debezium.Action]*regexp.Regexp{
		debezium.Truncate:        regexp.MustCompile(`^column\.truncate\.to\.(\d{1,8})\.chars$`),
		debezium.Mask:            regexp.MustCompile(`^column\.mask\.with\.(\d{1,5})\.chars$`),
		debezium.PropagateByName: regexp.MustCompile(`^column\.propagate\.source\.type()$`),
		debezium.PropagateByType: regexp.MustCompile(`^datatype\.propagate\.source\.type()$`),
		debezium.HashSerialized:  regexp.MustCompile(`^column\.mask\.hash\.([^.]+)\.with\.salt\.(.+)$`),
		debezium.HashText:        regexp.MustCompile(`^column\.mask\.hash\.v2\.([^.]+)\.with\.salt\.(.+)$`),
	}
	hashes = map[string]func() hash.Hash{
		"MD5": md5.New, "SHA": sha1.New, "SHA1": sha1.New, "SHA224": sha256.New224, "SHA256": sha256.New, "SHA384": sha512.New384,
		"SHA512": sha512.New,
	}
)

// readMapper leaves a name that it doesn't know unread, and so refused.
func readMapper(c *Connector, all properties.Section, name string) {
	for action, pattern := range mapperNames {
		parts := pattern.FindStringSubmatch(name)
		if parts == nil || !all.Has(name) {
			continue
		}
		m := debezium.Mapper{Action: action, Columns: all.Patterns(name)}
		if action < debezium.HashSerialized {
			m.Length, _ = strconv.Atoi(parts[1]) // some have none
		} else if m.Hash, m.Salt = hashes[strings.ToUpper(strings.ReplaceAll(parts[1], "-", ""))], parts[2]; m.Hash == nil {
			all.Refuse(name, "binlog2kafka has only MD5, SHA-1, SHA-224, SHA-256, SHA-384 and SHA-512")
		}
		mappers := &c.Shaping.Columns.Mappers
		*mappers = append(*mappers, m)
		slices.SortStableFunc(*mappers, func(a, b debezium.Mapper) int { return cmp.Compare(a.Action, b.Action) })
	}
}

func readSkipped(c *Connector, all properties.Section, name string) {
	const key = "output.debezium.skipped_operations"
	listed := strings.ToLower(strings.Join(all.List(name), ","))
	skipped := slices.DeleteFunc(strings.Split(listed, ","), func(op string) bool { return op == "r" || op == "none" || op == "" })
	if all.Has(name) {
		c.suggest(all, name, key, cmp.Or(strings.Join(skipped, ","), "none"))
	}
}

func readSchemaNames(c *Connector, all properties.Section, name string) {
	usual := map[bool]string{true: "avro", false: "none"}[c.release <= last1]
	c.Shaping.SchemaNames = connect.Adjustment(all.Choice(name, append([]string{usual}, connect.Adjustments...)...))
}

// readFieldNames does as the connector, which adjusts names anyway if it names an Avro converter itself.
func readFieldNames(c *Connector, all properties.Section, name string) {
	c.Shaping.FieldNames = connect.Adjustment(all.Choice(name, connect.Adjustments...))
	if c.Shaping.FieldNames == "none" && c.namesAvro {
		c.Shaping.FieldNames = "avro"
	}
}

func readSanitizing(c *Connector, all properties.Section, name string) {
	if all.Bool(name, false) || c.namesAvro {
		c.Shaping.FieldNames = "avro"
	}
}

func readContext(c *Connector, all properties.Section, name string) {
	c.Shaping.WithoutContext = !all.Bool(name, true)
}

func readOnlyCaptured(c *Connector, all properties.Section, name string) {
	c.Shaping.OnlyOfTables = all.Bool(name, false) || c.Shaping.OnlyOfTables
}

func readOnlyDatabases(c *Connector, all properties.Section, name string) {
	c.Shaping.OnlyOfDatabases = all.Bool(name, c.release < 300)
}

func readHistoryTopic(c *Connector, all properties.Section, name string) {
	c.HistoryTopic = all.Text(name, "")
}

func readGTIDFilter(_ *Connector, all properties.Section, name string) {
	if all.Text(name, "") != "" && all.Bool("gtid.source.filter.dml.events", true) {
		all.Refuse(name, "binlog2kafka doesn't choose rows by their server; to leave some out, use --after-gtids")
	}
}

func readDDLFilter(c *Connector, all properties.Section, name string) {
	if !all.Has(name) {
		return
	}
	var list javatext.Patterns
	for item := range strings.SplitSeq(strings.ReplaceAll(all.Text(name, ""), `\,`, `\x2c`), ",") {
		if item = strings.TrimSpace(item); c.release > last1 { // a dot then matches the end of a line too
			item = "(?s)" + item
		}
		pattern, err := javatext.Compile(item, true)
		if all.Check(name, err); err == nil {
			list = append(list, pattern)
		}
	}
	c.Shaping.IgnoresDDL = func(sql string) bool { return list.Matches(strings.TrimSpace(sql)) }
}

var booleanConverter = regexp.MustCompile(`^io\.debezium\.connector\.(mysql|binlog)\.converters\.TinyIntOneToBooleanConverter$`)

func readCustomConverters(c *Connector, all properties.Section, name string) {
	for _, listed := range all.List(name) {
		s := all.Under(listed + ".")
		if !booleanConverter.MatchString(s.Required("type")) {
			all.Refuse(name, "it names Java classes, which binlog2kafka can't run: it has only Debezium's TinyIntOneToBooleanConverter")
			s.Ignore("its converter is refused", "*")
			continue
		}
		rule := debezium.BooleanRule{Columns: s.Patterns("selector"), AnyLength: !s.Bool("length.checker", true)}
		c.Shaping.Columns.Booleans = append(c.Shaping.Columns.Booleans, rule)
	}
}

func readRealMode(c *Connector, all properties.Section, name string) {
	c.Shaping.RealIsFloat = all.Choice(name, "double", "float") == "float"
}
