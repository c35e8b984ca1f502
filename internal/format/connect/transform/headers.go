package transform

import (
	"cmp"
	"math/bits"
	"regexp"
	"slices"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// parsedLiteral matches what Connect would read as a value, and might print in another way.
var parsedLiteral = regexp.MustCompile(`(?i)^(?:[\[{"].*|[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|null|true|false|\d\d:\d\d:.*|\d{4}-\d\d-\d\d.*)$`)

func insertHeader(s settings) connect.Transform {
	name, text := s.Required("header"), s.Text("value.literal", "")
	literal := connect.ConstantText(text, false)
	switch n, _ := strconv.ParseInt(text, 10, 64); {
	case text == strconv.FormatInt(n, 10):
		smallest := connect.Int8 + connect.Type(bits.Len(uint(bits.Len64(uint64(n^n>>63))/8)))
		literal = connect.Constant(connect.Required(smallest), connect.Datum{Int: n})
	case text == "true" || text == "false":
		literal = connect.Constant(connect.Required(connect.Boolean), connect.Truth(text == "true"))
	case parsedLiteral.MatchString(text):
		s.Refuse("value.literal", "binlog2kafka follows only text, whole numbers, true and false")
	}
	return func(r *connect.Record) (bool, error) {
		r.AddHeader(name, literal)
		return true, nil
	}
}

func dropHeaders(s settings) connect.Transform {
	names := s.List("headers")
	return func(r *connect.Record) (bool, error) {
		r.Headers = without(r.Headers, names)
		return true, nil
	}
}

// pairedLists reads the settings that HeaderFrom and HeaderToValue share.
func (s settings) pairedLists() (fields, headers []string, moves bool) {
	s.Required("operation")
	fields, headers = s.List("fields"), s.List("headers")
	if len(fields) != len(headers) || len(fields) == 0 {
		s.Refuse("headers", "it must have one for each of the fields")
	}
	return fields, headers, s.Choice("operation", "copy", "move") == "move"
}

func headerFrom(s settings) edit {
	fields, headers, moves := s.pairedLists()
	defaults := s.usesDefaults()
	return func(r *connect.Record, v *connect.Value) (*connect.Value, error) {
		members, err := membersOf(v, defaults)
		for i := 0; i < len(fields) && err == nil; i++ {
			var field *connect.Value
			field, err = fieldOf(v, fields[i], defaults)
			r.AddHeader(headers[i], field)
		}
		if err != nil || !moves {
			return v, err
		}
		return rebuild(v, without(members, fields))
	}
}

func headerToValue(s settings) connect.Transform {
	fields, headers, moves := s.pairedLists()
	if slices.ContainsFunc(fields, func(name string) bool { return slices.Contains([]byte(name), '.') }) {
		s.Refuse("fields", "binlog2kafka follows no path to a nested field")
	}
	return onPart(unlessNull(func(r *connect.Record, v *connect.Value) (*connect.Value, error) {
		var added []connect.Member
		for _, header := range r.Headers {
			if at := slices.Index(headers, header.Name); at >= 0 {
				added = append(added, connect.Member{Name: fields[at], Value: header.Value})
			}
		}
		if added == nil {
			return v, nil
		}
		if s.release < 301 {
			slices.SortFunc(added, func(a, b connect.Member) int { return slices.Index(fields, a.Name) - slices.Index(fields, b.Name) })
		}
		if moves {
			r.Headers = without(r.Headers, headers)
		}
		return withMembers(v, true, added...)
	}), false)
}

func changedState(s settings) connect.Transform {
	names := [...]string{s.Text("header.changed.name", ""), s.Text("header.unchanged.name", "")}
	return onEnvelopes(func(r *connect.Record) error {
		before, beforeErr := imageOf(r.Value, "before", s.release < 300)
		after, afterErr := imageOf(r.Value, "after", s.release < 300)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return err
		}
		for i, name := range names {
			schema := &connect.Schema{Type: connect.Array, Optional: true, Name: name, Items: connect.Optional(connect.String)}
			switch {
			case name == "":
			case before != nil && after != nil:
				r.AddHeader(name, fieldsThatAre(i == 1, schema, before, after))
			case s.release >= 301:
				r.AddHeader(name, connect.Constant(schema, connect.Datum{}))
			}
		}
		r.InPlace = len(r.Headers)
		return nil
	})
}

// imageOf returns nil for one that is null.
func imageOf(envelope *connect.Value, name string, defaults bool) ([]connect.Member, error) {
	image := envelope.Field(name)
	if isNull, err := image.IsNull(); isNull || err != nil {
		return nil, err
	}
	return membersOf(image, defaults)
}

func fieldsThatAre(same bool, s *connect.Schema, before, after []connect.Member) *connect.Value {
	read := func(e *format.Encoder) (names connect.Datum, _ bool) {
		for i, m := range after {
			isSame := connect.Same(e, before[i].Value, m.Value)
			if m.Value.Schema.Name == "io.debezium.data.Bits" { // Java compares the arrays' addresses
				_, isThere := m.Value.Get(e)
				isSame = isSame && !isThere
			}
			if isSame == same {
				names = names.With(connect.Text(m.Name))
			}
		}
		return names, true
	}
	if !slices.ContainsFunc(slices.Concat(before, after), func(m connect.Member) bool { return !m.Value.IsConstant() }) {
		names, _ := read(new(format.Encoder))
		return connect.Constant(s, names)
	}
	return &connect.Value{Schema: s, Read: read}
}
