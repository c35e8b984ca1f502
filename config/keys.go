package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"
)

// EnvPrefix starts the name of every environment variable.
const EnvPrefix = "BINLOG2KAFKA_"

// A key is one setting: a field of [Config] that is no section.
type key struct {
	name string
	reflect.StructField
}

// keys lists the settings in the order of the structs, which are their only definition.
var keys = sync.OnceValue(func() []key { return keysOf(reflect.TypeFor[Config](), "", nil) })

func keysOf(section reflect.Type, prefix string, index []int) (found []key) {
	for field := range section.Fields() {
		field.Index = slices.Concat(index, field.Index)
		name := prefix + field.Tag.Get("koanf")
		if !field.IsExported() {
			continue
		}
		if field.Type.Kind() == reflect.Struct {
			found = append(found, keysOf(field.Type, name+".", field.Index)...)
		} else {
			found = append(found, key{name, field})
		}
	}
	return found
}

// Keys returns the name of every setting, such as "kafka.topic".
func Keys() (names []string) {
	for _, k := range keys() {
		names = append(names, k.name)
	}
	return names
}

// Choices returns the values that a setting can have, if they are few.
func Choices(name string) []string {
	k, _ := findKey(name)
	return strings.Fields(k.Tag.Get("oneof"))
}

func findKey(name string) (key, bool) {
	if at := slices.IndexFunc(keys(), func(k key) bool { return k.name == name }); at >= 0 {
		return keys()[at], true
	}
	return key{}, false
}

func (k key) in(c *Config) reflect.Value { return reflect.ValueOf(c).Elem().FieldByIndex(k.Index) }

// words returns the value of a key that is text, or a list of it.
func (k key) words(c *Config) []string {
	switch value := k.in(c).Interface().(type) {
	case string:
		return []string{value}
	case []string:
		return value
	}
	return nil
}

// Changed returns, as text, the settings of a section that are not at their default.
func (c *Config) Changed(section string) map[string]string {
	changed, defaults := map[string]string{}, Default()
	for _, k := range keys() {
		if value := k.in(c); strings.HasPrefix(k.name, section+".") && k.text(value) != k.text(k.in(&defaults)) {
			changed[k.name] = cmp.Or(k.text(value), "none")
		}
	}
	return changed
}

func (key) text(value reflect.Value) string {
	if list, ok := reflect.TypeAssert[[]string](value); ok {
		return strings.Join(list, ",")
	}
	if value = reflect.Indirect(value); !value.IsValid() {
		return ""
	}
	return fmt.Sprint(value)
}

// nearest finds a key that is in the wrong section, or else one that is misspelt.
func nearest(wrong string, known []string) string {
	leaf := wrong[strings.LastIndexByte(wrong, '.')+1:]
	distance := func(name string) int {
		d := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name))
		if strings.HasSuffix(name, "."+leaf) {
			d = min(d, 3)
		}
		return d
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}

// parse reads a value of the key's type from text, as every layer gives it.
func (k key) parse(text string) (reflect.Value, error) {
	if k.Type == reflect.TypeFor[Secret]() { // spaces may be part of it
		return reflect.ValueOf(Secret(strings.TrimRight(text, "\r\n"))), nil
	}
	value := reflect.New(k.Type)
	text = strings.TrimSpace(text)
	var err error
	switch target := value.Interface().(type) {
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(text))
	case *string:
		if *target = text; k.Tag.Get("oneof") != "" {
			*target = strings.ToLower(text)
		}
	case *bool:
		*target, err = parseBool(text)
	case **bool:
		*target = new(bool)
		**target, err = parseBool(text)
	case *int:
		if *target, err = strconv.Atoi(text); err != nil {
			err = errors.New("want a whole number")
		}
	case *time.Duration:
		if *target, err = time.ParseDuration(strings.ReplaceAll(text, " ", "")); err != nil {
			err = errors.New("want a duration with its unit, such as 250ms or 60s")
		}
	case *[]string:
		*target = splitList(text)
	case *map[string]string:
		*target, err = parsePairs(text)
	case *Overrides:
		*target, err = parsePairs(text)
		text = hidden
	}
	if err != nil {
		err = fmt.Errorf("%s is %q: %w", k.name, text, err)
	}
	return value.Elem(), err
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// parsePairs reads a=1,b=2. An item with no = belongs to the value before it, as in cleanup.policy=compact,delete.
func parsePairs(text string) (map[string]string, error) {
	pairs, last := map[string]string{}, ""
	for _, item := range splitList(text) {
		switch name, value, isPair := strings.Cut(item, "="); {
		case isPair:
			last = strings.TrimSpace(name)
			pairs[last] = strings.TrimSpace(value)
		case last == "":
			return nil, errors.New("want pairs such as retention.ms=-1,max.message.bytes=8388608")
		default:
			pairs[last] += "," + item
		}
	}
	return pairs, nil
}
