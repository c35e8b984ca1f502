package format

import (
	"errors"
	"regexp"
	"strings"
)

// Topics names a format's topics.
type Topics struct {
	Base string // kafka.topic
	// Template has {topic}, {database} and {table}. Without one, every record goes to the base.
	Template string
}

const longestTopic = 249

var (
	// Maxwell's users know it with % in front, and Kafka Connect's with $.
	placeholder = regexp.MustCompile(`[$%]?\{(topic|database|table)\}`)
	notInTopics = regexp.MustCompile(`[^A-Za-z0-9._-]`)
)

// CheckTemplate returns what is wrong with a template.
func CheckTemplate(template string) error {
	if notInTopics.MatchString(placeholder.ReplaceAllString(template, "")) {
		return errors.New("want letters, digits, dots, dashes and underscores around {topic}, {database} and {table}")
	}
	return nil
}

func fill(template, base, database, table string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		return map[string]string{"topic": base, "database": database, "table": table}[strings.Trim(found, "$%{}")]
	})
}

// For returns a table's topic, or the base for what belongs to no table.
func (t Topics) For(database, table string) string {
	if table == "" || t.Template == "" {
		return t.Base
	}
	name := notInTopics.ReplaceAllString(fill(t.Template, t.Base, database, table), "_")
	return name[:min(len(name), longestTopic)]
}

// Meant returns the same text for two tables only if the template means them to share a topic.
func (t Topics) Meant(database, table string) string {
	return fill(t.Template, t.Base, "\x00"+database+"\x00", "\x00"+table+"\x00")
}

// Pattern matches every topic that a table could have.
func (t Topics) Pattern() *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(fill(t.Template, t.Base, "\x00", "\x00")), "\x00", ".+") + "$")
}
