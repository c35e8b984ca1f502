package binlog

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/source"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A binder is the catalogue behind the filter, so that a table that is left out never stops a run.
type binder struct{ reader *Reader }

func (b binder) Apply(group *txn.Header, ddl *txn.Statement) {
	r := b.reader
	r.tracker.Apply(group, ddl)
	r.mark.Definitions = nil
	if r.log.Filter.HidesColumns() {
		links := schema.LinksOf(ddl)
		r.tracker.Keep(links)
		r.log.Filter.Follow(links)
	}
	if len(r.mark.Unmatched) > 0 {
		r.mark.Unmatched = r.log.Filter.StillUnmatched(r.mark.Unmatched, definedTables(ddl)...)
	}
}

var errNotInDump = &parser.Fault{
	Problem: "the log changes a table whose rows the dump lacks, so its topic would pass for all of the table",
	Remedy:  "Leave the table out with --exclude, or start over with a dump that has it. To publish its changes alone, set source.allow_partial_dump",
}

func (b binder) Bind(table *parser.TableMap) (*parser.TableMap, error) {
	r, f, name := b.reader, b.reader.log.Filter, schema.Name{Database: table.Database, Table: table.Table}
	r.mark.Unmatched = f.StillUnmatched(r.mark.Unmatched, name)
	switch why := source.NoticeOf(f.Ignores(name.Database, name.Table)); {
	case why != nil && table.Readable() == nil: // it is dropped later, where it can be counted
		return table, nil
	case why != nil:
		r.warnOfTable(name, why.Message, "its rows can't be read, so they are not counted")
		return nil, nil
	case !f.Captures(name.Database, name.Table):
		return nil, nil
	case !f.KeepsTable(name.Database, name.Table):
		if !r.options.Quiet {
			r.mark.Add().Omitted.AddTable(name.String())
		}
		return nil, nil
	}
	// A table must not go out only because the pattern for it is mistyped.
	pattern, mistake := f.NearlyExcludes(name)
	if r.unread != nil && (mistake != "" || !saysAll(table)) {
		r.lacksDefinition = true
		return nil, nil
	} else if mistake != "" && len(f.StillUnmatched([]string{pattern}, r.tracker.Catalog().Tables()...)) > 0 {
		return nil, config.Errorf("filter.exclude has '%s', which matches no known table, and seems to be meant for %q. %s", pattern,
			name, mistake)
	}
	if r.mark.Snapshot != nil && !r.log.Settings.AllowPartialDump && r.tracker.LacksRows(name) {
		return nil, errNotInDump.With("%q", name)
	}
	bound, err := r.tracker.Bind(table)
	if err != nil {
		return nil, err
	}
	_, err = f.Columns(bound)
	return r.packer.Pack(bound), err
}
