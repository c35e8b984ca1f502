// Package transform has Kafka's and Debezium's single message transforms, and Kafka's predicates.
package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/properties"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const (
	kafka    = "org.apache.kafka.connect.transforms."
	debezium = "io.debezium.transforms."
)

// settings are those of one transform.
type settings struct {
	properties.Section
	release connect.Release
	kafka   connect.Release // of the worker; zero if that is unknown
}

// since returns a section that lacks a property before some release.
func (s settings) since(first connect.Release, name string) properties.Section {
	return s.Since(s.release >= first, name)
}

// A kind is a class that changes whole records.
type kind struct {
	since connect.Release
	build func(settings) connect.Transform
}

var kinds = map[string]kind{
	kafka + "RegexRouter":     {0, regexRouter},
	kafka + "TimestampRouter": {0, timestampRouter},
	kafka + "ValueToKey":      {0, valueToKey},
	kafka + "InsertHeader":    {0, insertHeader},
	kafka + "DropHeaders":     {0, dropHeaders},
	kafka + "Filter":          {0, dropAll},

	debezium + "ExtractNewRecordState":       {0, unwrap},
	debezium + "UnwrapFromEnvelope":          {0, unwrap},
	debezium + "ByLogicalTableRouter":        {0, logicalRouter},
	debezium + "outbox.EventRouter":          {0, outbox},
	debezium + "ExtractChangedRecordState":   {202, changedState},
	debezium + "HeaderToValue":               {203, headerToValue},
	debezium + "partitions.PartitionRouting": {203, partitionRouting},
	debezium + "TimezoneConverter":           {204, timezoneConverter},

	"io.debezium.connector.mysql.transforms.ReadToInsertEvent": {0, readToInsert},
}

// An edit returns what a record's key or value becomes.
type edit func(r *connect.Record, v *connect.Value) (*connect.Value, error)

// edits are Kafka's classes that have a $Key and a $Value.
var edits = map[string]func(settings) edit{
	"ExtractField": extractField, "ReplaceField": replaceField, "InsertField": insertField, "MaskField": maskField, "Cast": cast,
	"Flatten": flatten, "HoistField": hoistField, "TimestampConverter": timestampConverter, "SetSchemaMetadata": setSchemaMetadata,
	"HeaderFrom": headerFrom,
}

// ErrRecord says that a transform fails on a record.
var ErrRecord = &parser.Fault{
	Problem: "a transform of the connector can't take a record",
	Remedy:  "Check that these are the connector's settings; or leave the table out with --exclude, and take a snapshot of it",
}

// Read adds a connector's transforms to a chain. They may be used only if none of its properties is refused.
func Read(connector properties.Section, release, worker connect.Release, chain *connect.Chain) {
	predicates := map[string]predicate{}
	for _, name := range connector.List("predicates") {
		predicates[name] = readPredicate(connector.Under("predicates." + name + "."))
	}
	for _, name := range connector.List("transforms") {
		s := settings{connector.Under("transforms." + name + "."), release, worker}
		transform, holds, wanted := read(s), predicates[s.Text("predicate", "")], !s.Bool("negate", false)
		if holds == nil && s.Text("predicate", "") != "" {
			s.Refuse("predicate", "predicates doesn't list it")
		}
		chain.Transforms = append(chain.Transforms, guarded(name, transform, holds, wanted))
		chain.Routes = chain.Routes || strings.HasSuffix(s.Text("type", ""), "Router") || s.Has("route.by.field")
		chain.IsFreeForm = chain.IsFreeForm || strings.HasSuffix(s.Text("type", ""), "EventRouter") || s.Has("drop.fields.header.name")
	}
	ignoreUnlisted(connector, "transforms")
	ignoreUnlisted(connector, "predicates")
}

func ignoreUnlisted(connector properties.Section, list string) {
	listed, under := connector.List(list), connector.Under(list+".")
	for _, property := range under.Names() {
		if !slices.ContainsFunc(listed, func(name string) bool { return strings.HasPrefix(property, name+".") }) {
			under.Ignore(list+" doesn't list it", property)
		}
	}
}

func read(s settings) connect.Transform {
	class := s.Required("type")
	name, part, _ := strings.Cut(strings.TrimPrefix(class, kafka), "$")
	switch k, isKnown := kinds[class]; {
	case isKnown && s.release >= k.since:
		return k.build(s)
	case isKnown:
		s.Refuse("type", "binlog2kafka follows %s only from Debezium %s on", class, k.since)
	case edits[name] != nil && strings.HasPrefix(class, kafka) && (part == "Key" || part == "Value"):
		return onPart(edits[name](s), part == "Key")
	case class == debezium+"Filter" || class == debezium+"ContentBasedRouter":
		s.Refuse("type", "%s runs a script, which binlog2kafka can't", class)
	default:
		s.Refuse("type", "binlog2kafka doesn't know the transform %s", class)
	}
	s.Ignore("its transform is refused", "*")
	return nil
}

func dropAll(settings) connect.Transform {
	return func(*connect.Record) (bool, error) { return false, nil }
}

func onPart(change edit, isKey bool) connect.Transform {
	return func(r *connect.Record) (_ bool, err error) {
		if isKey {
			r.Key, err = change(r, r.Key)
		} else {
			r.Value, err = change(r, r.Value)
		}
		return true, err
	}
}

// guarded applies a transform where its predicate, if it has one, is as wanted, and names it in its errors.
func guarded(name string, transform connect.Transform, holds predicate, wanted bool) connect.Transform {
	return func(r *connect.Record) (_ bool, err error) {
		keep, found := true, wanted
		if holds != nil {
			found, err = holds(r)
		}
		if err == nil && found == wanted {
			keep, err = transform(r)
		}
		if err != nil && !errors.Is(err, connect.ErrPerRow) {
			err = fmt.Errorf("transform %q: %w", name, err)
		}
		return keep, err
	}
}

type predicate func(*connect.Record) (bool, error)

func readPredicate(s properties.Section) predicate {
	switch class := s.Required("type"); strings.TrimPrefix(class, kafka+"predicates.") {
	case "TopicNameMatches":
		pattern := s.Pattern("pattern", "")
		return func(r *connect.Record) (bool, error) { return pattern.Matches(r.Topic), nil }
	case "HasHeaderKey":
		name := s.Required("name")
		return func(r *connect.Record) (bool, error) { return r.Header(name) != nil, nil }
	case "RecordIsTombstone":
	default:
		s.Refuse("type", "binlog2kafka doesn't know the predicate %s", class)
		s.Ignore("its predicate is refused", "*")
	}
	return func(r *connect.Record) (bool, error) { return r.Value.IsNull() }
}
