package schema

import (
	"encoding/json"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// LinksOf returns those that DDL makes, whether or not its tables' definitions are known.
func LinksOf(ddl *txn.Statement) (links []sqltext.Link) {
	both := func(a, b sqltext.ColumnName) {
		links = append(links, sqltext.Link{From: a, To: b}, sqltext.Link{From: b, To: a})
	}
	whole := func(table Name) sqltext.ColumnName { return sqltext.ColumnName{TableName: table} }
	switch s := readLogged(ddl).(type) {
	case *createTable:
		if s.like.Table != "" {
			links = append(links, sqltext.Link{From: whole(s.like), To: whole(s.name)})
		}
	case *renameTables:
		for _, pair := range s.pairs {
			both(whole(pair[0]), whole(pair[1]))
		}
	case *alterTable:
		column := func(name string) sqltext.ColumnName { return sqltext.ColumnName{TableName: s.name, Column: name} }
		for _, other := range s.tables()[1:] {
			both(whole(s.name), whole(other))
		}
		for _, r := range s.renames {
			both(column(r.name), column(r.to))
		}
		for _, c := range s.columns {
			if c.replaces != "" && !sameName(c.replaces, c.Name) {
				both(column(c.replaces), column(c.Name))
			}
			for _, source := range c.Uses {
				links = append(links, sqltext.Link{From: column(source), To: column(c.Name)})
			}
		}
	}
	return links
}

// Keep stores links with the definitions, so that they outlast the files that had their DDL.
func (t *Tracker) Keep(links []sqltext.Link) {
	for _, link := range links {
		text, _ := json.Marshal(link) // it has only strings
		t.editor.put(t.editor.fold(key{linkEntry, link.To.TableName, string(text)}), "linked")
	}
}

// Links returns those that are stored.
func (c *Catalog) Links() (links []sqltext.Link, err error) {
	for _, k := range c.keys(linkEntry) {
		var link sqltext.Link
		if err := json.Unmarshal([]byte(k.qualifier), &link); err != nil {
			return nil, fmt.Errorf("a stored link between columns: %w", err)
		}
		links = append(links, link)
	}
	return links, nil
}
