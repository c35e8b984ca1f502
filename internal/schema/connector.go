package schema

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Reading says how a connector takes DDL otherwise than the newest does by default.
type Reading struct {
	// AddsColumnKeys is true if UNIQUE on a column makes a key in ALTER TABLE too.
	AddsColumnKeys bool
	// These are true if a column stays required after a CHANGE, or a MODIFY, that says nothing of NULL.
	ChangeKeepsRequired, ModifyKeepsRequired bool
	// TakesAnyUnique is true if a unique index makes a key though its columns can be NULL. They are then required.
	TakesAnyUnique bool
	KeepsComments  bool
	// ShowsDefaults says that defaults and unique keys shape records too.
	ShowsDefaults bool
	// Ignores, if set, reports whether the connector passes a statement over.
	Ignores func(sql string) bool
}

// ignores is false for a statement that moves a column, since values would then get one another's names.
func (r Reading) ignores(sql string, s statement) bool {
	alter, isAlter := s.(*alterTable)
	return r.Ignores != nil && r.Ignores(sql) && (!isAlter || !slices.ContainsFunc(alter.columns, func(c columnChange) bool {
		return c.first || c.after != ""
	}))
}

// A comment is one that DDL gives a column or a table, as SQL.
type comment struct {
	typed string
	kept  string // in one of our own
}

var keptComment = regexp.MustCompile(regexp.QuoteMeta(userComment) + `([^;]*)`)

func (r *reader) comment() (text string, c comment) {
	c.typed, text = r.Typed(), r.word()
	if match := keptComment.FindStringSubmatch(text); match != nil {
		c.kept, _ = url.QueryUnescape(match[1]) // one that is damaged is none
	}
	if strings.HasPrefix(text, ownComment) {
		c.typed = ""
	}
	return text, c
}

func (r Reading) commentOf(c comment) string {
	if r.KeepsComments && c.kept == "" {
		return strings.Clone(c.typed)
	}
	return c.kept
}

func (r Reading) keepsRequired(old *Column, c *columnChange) bool {
	wasRequired := old.WasRequired || !old.Nullable && !old.SeemsNullable
	return wasRequired && !c.saysNull && !c.saysNotNull && (r.ModifyKeepsRequired || c.isChange && r.ChangeKeepsRequired)
}

// takeAnyUnique returns the parts of a key that has no expression.
func (t *Table) takeAnyUnique(key Key) []KeyPart {
	if !key.Unique || slices.ContainsFunc(key.Parts, func(part KeyPart) bool { return t.column(part.Column) < 0 }) {
		return nil
	}
	for _, part := range key.Parts {
		c := &t.Columns[t.column(part.Column)]
		c.WasRequired = c.Nullable || c.SeemsNullable
	}
	return key.Parts
}
