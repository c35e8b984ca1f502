package transform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// Kafka's transforms that move fields about.

func extractField(s settings) edit {
	name, defaults := s.Required("field"), s.usesDefaults()
	if s.Choice("field.syntax.version", "V1", "V2") == "V2" && strings.ContainsAny(name, ".`") {
		s.Refuse("field.syntax.version", "binlog2kafka follows no path to a nested field")
	}
	return func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		isNull, err := v.IsNull()
		if v == nil || err != nil {
			return nil, err
		}
		return fieldOf(v, name, defaults && !isNull)
	}
}

func valueToKey(s settings) connect.Transform {
	s.Required("fields")
	names, defaults := s.List("fields"), s.usesDefaults()
	return func(r *connect.Record) (_ bool, err error) {
		_, err = membersOf(r.Value, false)
		members := make([]connect.Member, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			members[i].Name = names[i]
			members[i].Value, err = fieldOf(r.Value, names[i], defaults)
		}
		if err == nil {
			r.Key, err = newStruct(connect.Schema{}, members)
		}
		return true, err
	}
}

// DependsOnKafka reports whether a property means something else from Kafka 4 on.
func DependsOnKafka(name string) bool {
	return strings.HasPrefix(name, "transforms.") && (strings.HasSuffix(name, ".blacklist") || strings.HasSuffix(name, ".whitelist"))
}

// listOrOlder takes a name that Kafka 4 has dropped. A Debezium from before Kafka 4 is taken to run on an earlier one.
func (s settings) listOrOlder(name, older string) []string {
	const kafka4, debeziumOfThen = 400, 301
	switch {
	case s.Has(name):
		s.Ignore(name+" takes its place", older)
	case s.kafka >= kafka4:
		s.Ignore("Kafka 4 doesn't read it", older)
	case s.kafka == 0 && s.release >= debeziumOfThen && s.Has(older):
		s.Refuse(older, "Kafka Connect 3 reads it, and 4 doesn't. Give the connector's URL; or for 3 give its value as %s in connector.overrides, "+
			"and for 4 list it in connector.ignore", name)
	default:
		return s.List(older)
	}
	return s.List(name)
}

func replaceField(s settings) edit {
	exclude, include := s.listOrOlder("exclude", "blacklist"), s.listOrOlder("include", "whitelist")
	renames, defaults := map[string]string{}, s.usesDefaults()
	for _, item := range s.List("renames") {
		from, to, isPair := strings.Cut(item, ":")
		if !isPair || strings.Contains(to, ":") {
			s.Refuse("renames", "it is not a list of pairs, such as a:b,c:d")
		}
		renames[from] = to
	}
	return unlessNull(func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		members, err := membersOf(v, defaults)
		if err != nil {
			return nil, err
		}
		var kept []connect.Member
		for _, m := range without(members, exclude) {
			if len(include) == 0 || slices.Contains(include, m.Name) {
				kept = append(kept, connect.Member{Name: cmp.Or(renames[m.Name], m.Name), Value: m.Value})
			}
		}
		return rebuild(v, kept)
	})
}

func withMembers(v *connect.Value, defaults bool, added ...connect.Member) (*connect.Value, error) {
	members, err := membersOf(v, defaults)
	if err != nil {
		return nil, err
	}
	return rebuild(v, append(members, added...))
}

func insertField(s settings) edit {
	names := []string{s.Text("topic.field", ""), s.Text("partition.field", ""), s.Text("timestamp.field", ""), s.Text("static.field", "")}
	static, defaults := s.Text("static.value", ""), s.usesDefaults()
	schemas := []*connect.Schema{
		connect.Required(connect.String), connect.Required(connect.Int32), connect.Logical(connect.Timestamp, false),
		connect.Required(connect.String),
	}
	for i, name := range names {
		schemas[i].Optional, names[i] = !strings.HasSuffix(name, "!"), strings.TrimSuffix(strings.TrimSuffix(name, "!"), "?")
	}
	return unlessNull(func(r *connect.Record, v *connect.Value) (*connect.Value, error) {
		var added []connect.Member
		for i, value := range []*connect.Value{connect.ConstantText(r.Topic, false), r.Partition, r.Timestamp, connect.ConstantText(static, false)} {
			switch {
			case names[i] == "":
			case value != nil:
				added = append(added, connect.Member{Name: names[i], Value: value.As(schemas[i])})
			case schemas[i].Optional:
				added = append(added, connect.Member{Name: names[i], Value: connect.Null(schemas[i])})
			default:
				return nil, ErrRecord.With("the field %q is required, and the record has nothing for it", names[i])
			}
		}
		return withMembers(v, defaults, added...)
	})
}

func hoistField(s settings) edit {
	name := s.Required("field")
	return func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		if v == nil { // Connect makes a map with no schema of it
			return connect.Schemaless(name), nil
		}
		return connect.NewStruct(connect.Schema{}, connect.Member{Name: name, Value: v}), nil
	}
}

func flatten(s settings) edit {
	delimiter := s.Text("delimiter", ".")
	return unlessNull(func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		if _, err := membersOf(v, false); err != nil {
			return nil, err
		}
		members, err := leavesOf(v, "", delimiter, v.Schema.Optional, true)
		if err != nil {
			return nil, err
		}
		return rebuild(v, members)
	})
}

func leavesOf(v *connect.Value, prefix, delimiter string, optional, isThere bool) (leaves []connect.Member, err error) {
	for _, m := range v.Members() {
		old := m.Value.Schema
		switch old.Type {
		case connect.Map:
			return nil, ErrRecord.With("it takes no map, such as the field %q", prefix+m.Name)
		case connect.Struct:
			isNull, err := m.Value.IsNull()
			if err != nil {
				return nil, err
			}
			inner, err := leavesOf(m.Value, prefix+m.Name+delimiter, delimiter, optional || old.Optional, !isNull)
			if err != nil {
				return nil, err
			}
			leaves = append(leaves, inner...)
			continue
		}
		if isThere {
			m.Value = m.Value.OrDefault()
		}
		schema := *old
		schema.Optional = optional || old.Optional
		leaves = append(leaves, connect.Member{Name: prefix + m.Name, Value: m.Value.As(&schema)})
	}
	return leaves, nil
}

func setSchemaMetadata(s settings) edit {
	name, version, defaults := s.Text("schema.name", ""), s.Number("schema.version"), s.usesDefaults()
	return func(_ *connect.Record, v *connect.Value) (*connect.Value, error) {
		isNull, err := v.IsNull()
		if v == nil || err != nil {
			return nil, err
		}
		schema := *v.Schema
		schema.Name, schema.Version = cmp.Or(name, schema.Name), cmp.Or(version, schema.Version)
		if isNull || schema.Type != connect.Struct {
			return v.As(&schema), nil
		}
		members, err := membersOf(v, defaults)
		return connect.NewStruct(schema, members...), err
	}
}
