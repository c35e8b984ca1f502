package transform

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// A rewrite returns what a text becomes, if it matches.
type rewrite func(text string) (_ string, matches bool)

func (s settings) rewrite(patternName, defaultPattern, replacementName, defaultReplacement string) rewrite {
	pattern, replacement := s.Pattern(patternName, defaultPattern), s.Text(replacementName, defaultReplacement)
	if defaultReplacement == "" {
		s.Required(replacementName)
	}
	if pattern != nil {
		s.Check(replacementName, pattern.CheckReplacement(replacement))
	}
	return func(text string) (string, bool) { return pattern.Rewrite(text, replacement) }
}

func regexRouter(s settings) connect.Transform {
	route := s.rewrite("regex", "", "replacement", "")
	return func(r *connect.Record) (bool, error) {
		r.Topic, _ = route(r.Topic)
		return true, nil
	}
}

func timestampRouter(s settings) connect.Transform {
	template, layout := s.Text("topic.format", "${topic}-${timestamp}"), s.dateFormat("timestamp.format", "yyyyMMdd")
	return func(r *connect.Record) (bool, error) {
		timestamp := r.Timestamp
		if timestamp == nil {
			return true, ErrRecord.With("it needs a timestamp, which only the outbox's router gives Debezium's records")
		}
		text, err := r.Ask(func(e *format.Encoder, dst []byte) []byte {
			millis, has := timestamp.Get(e)
			text, err := layout.Append(dst, millis.Int)
			if !has {
				e.Scratch.Check(ErrRecord.With("TimestampRouter needs a timestamp, and the record's is null"))
			} else if err != nil {
				e.Scratch.Check(ErrRecord.With("TimestampRouter: %v", err))
			}
			return text
		})
		r.Topic = strings.NewReplacer("${topic}", r.Topic, "${timestamp}", string(text)).Replace(template)
		return true, err
	}
}

type tableRouter struct {
	route, identify rewrite
	keyField        string // empty for none
	names           connect.Adjustment
	defaults        bool
}

func logicalRouter(s settings) connect.Transform {
	t := tableRouter{route: s.rewrite("topic.regex", "", "topic.replacement", ""), defaults: s.release < 306}
	t.keyField = s.Text("key.field.name", "__dbz__physicalTableIdentifier")
	if !s.Bool("key.enforce.uniqueness", true) {
		t.keyField = ""
	}
	if s.Text("key.field.regex", "") != "" {
		t.identify = s.rewrite("key.field.regex", "", "key.field.replacement", "")
	}
	usual := map[bool]string{true: "avro", false: "none"}[s.release < 200]
	t.names = connect.Adjustment(s.Choice("schema.name.adjustment.mode", append([]string{usual}, connect.Adjustments...)...))
	s.Ignore("it changes no record", "logical.table.cache.size", "key.field.replacement")
	return t.apply
}

func (t *tableRouter) apply(r *connect.Record) (_ bool, err error) {
	topic, matches := t.route(r.Topic)
	if !matches || topic == "" {
		return true, nil
	}
	r.Key, err = t.keyOf(r, topic)
	if err != nil {
		return true, err
	}
	r.Topic = topic
	if has, err := hasEnvelope(r); !has {
		return true, err
	}
	members, err := membersOf(r.Value, true)
	for i := 0; i < len(members) && err == nil; i++ {
		if name := members[i].Name; name == "before" || name == "after" {
			members[i].Value, err = t.renamed(members[i].Value, topic+".Value")
		}
	}
	schema := *r.Value.Schema
	schema.Name = t.names.Schema(topic + ".Envelope")
	r.Value = connect.NewStruct(schema, members...)
	return true, err
}

func (t *tableRouter) keyOf(r *connect.Record, topic string) (*connect.Value, error) {
	if isNull, err := r.Key.IsNull(); isNull || err != nil {
		return nil, err
	}
	if t.keyField == "" {
		return t.renamed(r.Key, topic+".Key")
	}
	table := r.Topic
	if t.identify != nil {
		table, _ = t.identify(table)
	}
	return t.renamed(r.Key, topic+".Key", connect.Member{Name: t.keyField, Value: connect.ConstantText(table, false)})
}

func (t *tableRouter) renamed(v *connect.Value, name string, added ...connect.Member) (*connect.Value, error) {
	schema := *v.Schema
	schema.Name = t.names.Schema(name)
	if isNull, err := v.IsNull(); isNull || err != nil {
		return connect.Null(&schema), err
	}
	members, err := membersOf(v, t.defaults)
	if err != nil {
		return v, err
	}
	return newStruct(schema, append(members, added...))
}

func partitionRouting(s settings) connect.Transform {
	s.Required("partition.payload.fields")
	paths, count := s.List("partition.payload.fields"), int32(s.Number("partition.topic.num"))
	if count == 0 {
		s.Refuse("partition.topic.num", "it must be above zero")
	}
	s.Choice("partition.hash.function", "java")
	return onEnvelopes(func(r *connect.Record) error {
		op, err := textOf(r.Value, "op")
		if err != nil || op == "t" {
			return err
		}
		fields, err := fieldsAt(r.Value, paths, map[bool]string{true: "before", false: "after"}[op == "d"])
		earlier := r.Partition
		r.Partition = &connect.Value{Schema: connect.Optional(connect.Int32), Read: func(e *format.Encoder) (connect.Datum, bool) {
			sum, isHashed := int32(0), false
			for _, field := range fields {
				if d, ok := field.Get(e); ok {
					sum, isHashed = sum+hashCode(field.Schema, d), true
				}
			}
			if !isHashed {
				return earlier.Get(e)
			}
			return connect.Datum{Int: int64(sum & math.MaxInt32 % math.MaxInt32 % count)}, true
		}}
		if r.Value.IsConstant() {
			r.Partition = r.Partition.For(nil)
		}
		return err
	})
}

// fieldsAt leaves out those that the envelope lacks. change is the image that a path means by that word.
func fieldsAt(envelope *connect.Value, paths []string, change string) (fields []*connect.Value, err error) {
	for _, path := range paths {
		field, names := envelope, strings.Split(path, ".")
		for i := 0; i < len(names) && field != nil; i++ {
			if _, err := membersOf(field, false); err != nil {
				return nil, err
			}
			name := strings.TrimSpace(names[i])
			if name == "change" && i+1 < len(names) {
				name = change
			}
			field = field.Field(name).OrDefault()
		}
		switch {
		case field == nil:
		case field.Schema.Type > connect.String && !field.Schema.IsDecimal():
			return nil, ErrRecord.With("binlog2kafka can't hash %q, which is of the type %s, as Java does", path, field.Schema.Type)
		default:
			fields = append(fields, field)
		}
	}
	return fields, nil
}

func hashCode(s *connect.Schema, d connect.Datum) int32 {
	switch {
	case s.IsDecimal():
		return hashOfDecimal(string(d.Bytes))
	case s.Type == connect.String:
		return javatext.HashCode(d.Bytes)
	case s.Type == connect.Boolean:
		return [...]int32{1237, 1231}[d.Int]
	case s.Type == connect.Float32:
		return int32(math.Float32bits(float32(d.Float())))
	case s.Type < connect.Int64 && !s.IsMoment():
		return int32(d.Int)
	}
	n := s.Millis(d)
	return int32(n ^ n>>32)
}

func hashOfDecimal(digits string) (hash int32) {
	whole, fraction, _ := strings.Cut(digits, ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	for words := n.FillBytes(make([]byte, (n.BitLen()+31)/32*4)); len(words) > 0; words = words[4:] {
		hash = 31*hash + int32(binary.BigEndian.Uint32(words))
	}
	return 31*hash*int32(n.Sign()) + int32(len(fraction))
}
