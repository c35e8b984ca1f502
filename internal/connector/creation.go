package connector

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
)

// A creationGroup is one of topic.creation.groups. It has the default group's partitions and replicas, unless it has its own.
type creationGroup struct {
	include, exclude        *javatext.Pattern
	partitions, replication int // zero if they are not its own
	configs                 map[string]string
}

// readCreation lets settings that are given win over every group.
func readCreation(c *Connector, all properties.Section, name string) {
	creation, create := all.Under("topic.creation."), &c.settings.Kafka.Create
	given := maps.Clone(create.Configs)
	for _, group := range creation.List("groups") {
		if group != "default" {
			c.groups = append(c.groups, c.readGroup(creation.Under(group+"."), given))
		}
	}
	usual := creation.Under("default.")
	usual.Ignore("the default group has all other topics", "include", "exclude")
	if c.CreatesTopics = len(usual.Names()) > 0; c.CreatesTopics {
		create.Configs = configsOf(usual, given)
	}
	if count := usual.Text("partitions", "-1"); count != "-1" {
		c.suggest(usual, "partitions", "kafka.create.partitions", count)
		c.suggest(usual, "partitions", "kafka.create.enabled", "true")
	}
	if count := usual.Text("replication.factor", "-1"); count != "-1" {
		c.suggest(usual, "replication.factor", "kafka.create.replication", count)
	}
	creation.Ignore(name+" doesn't list it", "*")
}

func (c *Connector) readGroup(s properties.Section, given map[string]string) creationGroup {
	pattern := func(name string) *javatext.Pattern {
		p, err := javatext.Compile(strings.Join(s.List(name), "|"), false)
		s.Check(name, err)
		return p
	}
	count := func(name, setting string) int {
		n, err := strconv.Atoi(s.Text(name, "0"))
		if err != nil {
			s.Refuse(name, "it is not a whole number")
		} else if c.settings.IsGiven(setting) {
			return 0
		}
		return n
	}
	return creationGroup{
		pattern("include"), pattern("exclude"),
		count("partitions", "kafka.create.partitions"), count("replication.factor", "kafka.create.replication"), configsOf(s, given),
	}
}

func configsOf(group properties.Section, given map[string]string) map[string]string {
	configs := map[string]string{}
	for _, name := range group.Names() {
		if !slices.Contains([]string{"include", "exclude", "partitions", "replication.factor"}, name) {
			configs[name] = group.Text(name, "")
		}
	}
	maps.Copy(configs, given)
	return configs
}

// HasCreationGroups is false for no connector.
func (c *Connector) HasCreationGroups() bool { return c != nil && len(c.groups) > 0 }

// CreateFor returns how a missing topic is created: as the first group says that has it, or else as usual.
func (c *Connector) CreateFor(topic string, usual config.Create) config.Create {
	if !c.HasCreationGroups() {
		return usual
	}
	for _, g := range c.groups {
		if !g.include.Matches(topic) || g.exclude.Matches(topic) {
			continue
		}
		own := config.Create{Enabled: usual.Enabled, Partitions: usual.Partitions, Replication: cmp.Or(g.replication, usual.Replication), Configs: g.configs}
		if g.partitions > 0 {
			own.Partitions, own.Enabled = g.partitions, cmp.Or(usual.Enabled, new(true))
		} else if g.partitions < 0 { // the broker's count, which the default group's may not be
			own.Enabled = new(false)
		}
		return own
	}
	return usual
}
