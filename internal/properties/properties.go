// Package properties reads a connector's properties, and keeps account of what is made of each.
package properties

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// A Kind is what is made of a property.
type Kind string

// The kinds.
const (
	Honoured Kind = "honoured"
	NoEffect Kind = "no effect"
	Refused  Kind = "refused"
)

// A Verdict is about one property. Its reason never quotes a value, which could be a secret.
type Verdict struct {
	Name string
	Kind Kind
	Why  string
}

// A Section has the properties under one prefix. All sections of a set share their verdicts.
type Section struct {
	prefix string
	*set
}

type set struct {
	values   map[string]string
	expand   func(string) (string, error)
	verdicts map[string]Verdict
}

// New takes what replaces the placeholders in a value that is read.
func New(values map[string]string, expand func(string) (string, error)) Section {
	return Section{set: &set{values, expand, map[string]Verdict{}}}
}

// Under returns the section of a longer prefix.
func (s Section) Under(prefix string) Section { return Section{s.prefix + prefix, s.set} }

// Names returns those of the section, without its prefix, in order.
func (s Section) Names() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if rest, isUnder := strings.CutPrefix(name, s.prefix); isUnder {
			names = append(names, rest)
		}
	}
	return names
}

// Has reports whether a property is given.
func (s Section) Has(name string) bool {
	_, isGiven := s.values[s.prefix+name]
	return isGiven
}

// Verdicts returns one for each property, in order. One that nothing has asked for is refused.
func (s Section) Verdicts() []Verdict {
	all := maps.Clone(s.verdicts)
	for name := range s.values {
		if _, isJudged := all[name]; !isJudged {
			all[name] = Verdict{name, Refused, "binlog2kafka doesn't know it"}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Verdict) int { return strings.Compare(a.Name, b.Name) })
}

// Refuse says why a property can't be followed, or must be given. The first reason stands.
func (s Section) Refuse(name, why string, args ...any) {
	if s.verdicts[s.prefix+name].Kind != Refused {
		s.verdicts[s.prefix+name] = Verdict{s.prefix + name, Refused, fmt.Sprintf(why, args...)}
	}
}

// Check refuses a property for an error.
func (s Section) Check(name string, err error) {
	if err != nil {
		s.Refuse(name, "%v", err)
	}
}

// Ignore says that some properties change no record. A name that ends in * stands for all that begin so.
func (s Section) Ignore(why string, names ...string) {
	for _, given := range s.Names() {
		matches := func(name string) bool {
			start, isOpen := strings.CutSuffix(name, "*")
			return name == given || isOpen && strings.HasPrefix(given, start)
		}
		if _, isJudged := s.verdicts[s.prefix+given]; !isJudged && slices.ContainsFunc(names, matches) {
			s.verdicts[s.prefix+given] = Verdict{s.prefix + given, NoEffect, why}
		}
	}
}

// Since returns a section that lacks a property, unless the connector's version knows that.
func (s Section) Since(isKnown bool, name string) Section {
	if isKnown {
		return s
	}
	s.Ignore("this version of Debezium doesn't read it", name)
	return New(nil, nil)
}

// Text returns a value without the spaces around it, or a default.
func (s Section) Text(name, otherwise string) string {
	if !s.Has(name) {
		return otherwise
	}
	text, err := s.expand(s.values[s.prefix+name])
	s.Check(name, err)
	if s.verdicts[s.prefix+name].Kind != Refused {
		s.verdicts[s.prefix+name] = Verdict{Name: s.prefix + name, Kind: Honoured}
	}
	return strings.TrimSpace(text)
}

// Required returns a value that must be given.
func (s Section) Required(name string) string {
	text := s.Text(name, "")
	if text == "" {
		s.Refuse(name, "it must be given")
	}
	return text
}

// Choice returns one of some words, in their own case. The first is the default.
func (s Section) Choice(name string, choices ...string) string {
	text := s.Text(name, choices[0])
	at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if at < 0 {
		s.Refuse(name, "binlog2kafka can follow only %s", strings.Join(slices.Compact(slices.Sorted(slices.Values(choices))), ", "))
	}
	return choices[max(at, 0)]
}

// Bool returns true or false.
func (s Section) Bool(name string, otherwise bool) bool {
	return s.Choice(name, strconv.FormatBool(otherwise), strconv.FormatBool(!otherwise)) == "true"
}

// Number returns one that is not negative, or zero.
func (s Section) Number(name string) int {
	n, err := strconv.ParseUint(s.Text(name, "0"), 10, 31)
	if err != nil {
		s.Refuse(name, "it is not a whole number")
	}
	return int(n)
}

// List returns the items between commas.
func (s Section) List(name string) (items []string) {
	for item := range strings.SplitSeq(s.Text(name, ""), ",") {
		if strings.TrimSpace(item) != "" {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// Pattern returns a regular expression. It is nil if the property is refused.
func (s Section) Pattern(name, otherwise string) *javatext.Pattern {
	if otherwise == "" {
		s.Required(name)
	}
	p, err := javatext.Compile(s.Text(name, otherwise), false)
	s.Check(name, err)
	return p
}

// Patterns returns a list of Debezium's.
func (s Section) Patterns(name string) javatext.Patterns {
	list, err := javatext.CompileList(s.Text(name, ""))
	s.Check(name, err)
	return list
}
