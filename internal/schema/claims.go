package schema

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// claims are what DDL has declared of one table, by subject. Each holds of the table's dump, if that was taken then.
type claims map[string]func(*Table) bool

func isGone() claims { return claims{"": func(*Table) bool { return false }} }

// claimsAfter changes the claims from before an alteration. In doubt it claims less, which only leaves more moments possible.
func (a *alteration) claimsAfter(c claims) claims {
	if c == nil {
		c = claims{}
	}
	has := func(name string, isThere bool) {
		c["column "+strings.ToLower(name)] = func(t *Table) bool { return t.column(name) >= 0 == isThere }
	}
	change := a.changeOf(Name{})
	delete(c, "")
	delete(c, "place")
	for _, name := range change.Removed {
		has(name, false)
	}
	for _, r := range a.renames {
		if has(r.to, true); r.optional {
			delete(c, "column "+strings.ToLower(r.to))
		}
	}
	for i := range a.columns {
		declared := &a.columns[i]
		if c["column "+strings.ToLower(declared.Name)] = declared.isIn; declared.optional {
			delete(c, "column "+strings.ToLower(declared.Name))
		} else if len(a.columns) == 1 && (declared.first || declared.after != "") {
			c["place"] = declared.isPlacedIn
		}
	}
	for _, name := range slices.Concat(change.Removed, change.Redefined) {
		delete(c, "default "+strings.ToLower(name))
	}
	for _, set := range a.defaults {
		c["default "+strings.ToLower(set.name)] = set.isDefaultIn
	}
	a.claimKeys(c, len(change.Removed) > 0)
	return c
}

func (a *alteration) claimKeys(c claims, removesColumns bool) {
	if removesColumns || len(a.renameKeys)+len(a.dropKeys)+len(a.addKeys) > 0 { // any may have come or gone with it
		maps.DeleteFunc(c, func(subject string, _ func(*Table) bool) bool { return strings.HasPrefix(subject, "key ") })
	}
	if len(a.addKeys)+len(a.renameKeys) == 0 {
		for _, name := range a.dropKeys {
			c["key "+name] = func(t *Table) bool { return t.key(name) < 0 || !t.Keys[t.key(name)].Unique }
		}
	}
	for i, added := range a.addKeys {
		if added.Unique && !added.optional && !added.withoutOverlaps {
			c["key "+strconv.Itoa(i)] = func(t *Table) bool {
				return slices.ContainsFunc(t.Keys, func(k Key) bool { return k.Unique && sameColumns(k.Parts, added.Parts) })
			}
		}
	}
}

var simpleDefault = regexp.MustCompile(`^'?(0|[1-9]\d*|[A-Za-z]+)'?$`)

// isDefaultIn compares only the defaults that a server prints as they were declared.
func (d target) isDefaultIn(t *Table) bool {
	at, declared := t.column(d.name), simpleDefault.FindStringSubmatch(d.to)
	if at < 0 || declared == nil || !strings.HasSuffix(t.Columns[at].Kind, "int") && t.Columns[at].Kind != "varchar" && t.Columns[at].Kind != "enum" {
		return true
	}
	isWord := !strings.HasPrefix(d.to, "'") && d.to[0] > '9' // such as TRUE
	return isWord || t.Columns[at].Kind == "enum" && d.to[0] != '\'' || strings.EqualFold(declared[1], strings.Trim(t.Columns[at].Default, "'"))
}

// isIn reports whether a table has the column as it is declared.
func (c *columnChange) isIn(t *Table) bool {
	at := t.column(c.Name)
	if at < 0 {
		return false
	}
	dumped := t.Columns[at].Type
	declared := c.typeIn(dumped.Charset)
	if declared.isString() && dumped.Kind == "text" { // its size depends on the character set of the day
		return true
	}
	declared.Alias, dumped.Alias = "", ""
	return declared.String() == dumped.String() || dumped.hasLabels() && !sqltext.IsASCII(declared.String())
}

func (c *columnChange) isPlacedIn(t *Table) bool {
	at := t.column(c.Name)
	return at == t.column(c.after)+1 || c.first && at == 1 && t.hasGeneratedKey()
}
