package snapshot

import (
	"regexp"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

// checkCounts finds a file that is missing, or that is cut between two rows.
func (d *Dump) checkCounts(noted map[schema.Name]int64, found []rowRun) error {
	rows := map[schema.Name]int64{}
	for _, run := range found {
		name := schema.Name{Database: run.section.Database, Table: run.section.Table}
		rows[name] += run.rows
		if alias := d.tableOf(run.File); alias != name && aliasName.MatchString(alias.Table) {
			rows[alias] += run.rows
		}
	}
	for name, count := range noted {
		if rows[name] < count && (d.Filter.Selects(name.Database, name.Table) || aliasName.MatchString(name.Table)) && !d.Settings.AllowPartialDump {
			return &parser.Error{File: d.path, Err: errCut.With("its files have %d rows of %q, and its tool wrote %d", rows[name], name, count)}
		}
	}
	return nil
}

// endings has the line that each form of dump ends with, by one that it begins with.
var endings = [][2]*regexp.Regexp{
	{regexp.MustCompile(`(?m)^-- (MySQL|MariaDB) dump `), regexp.MustCompile(`(?m)^-- Dump completed`)},
	{regexp.MustCompile(`(?i)SET @OLD_SQL_MODE *=`), regexp.MustCompile(`(?i)SET SQL_MODE *= *(IFNULL\()?@OLD_SQL_MODE`)},
	{regexp.MustCompile(`(?i)SET @OLD_CHARACTER_SET_CLIENT *=`), regexp.MustCompile(`(?i)SET CHARACTER_SET_CLIENT *= *@OLD_CHARACTER_SET_CLIENT`)},
}

// checkEnding takes a single file's text less its rows. Where dumps are joined in one file, each needs its ending.
func (d *Dump) checkEnding(text []byte) error {
	at := slices.IndexFunc(endings, func(pair [2]*regexp.Regexp) bool { return pair[0].Match(text) })
	if at < 0 {
		d.Logger.Warn("the dump has no closing line, as with --compact, so nothing shows whether it is whole", "snapshot", d.path)
	} else if len(endings[at][1].FindAllIndex(text, -1)) < len(endings[at][0].FindAllIndex(text, -1)) {
		return &parser.Error{File: d.files[0].name, Offset: d.size, Err: errCut.With("it lacks the lines that end a dump")}
	}
	return nil
}

var momentLines = []*regexp.Regexp{regexp.MustCompile(`_LOG_FILE='.*`), regexp.MustCompile(`GTID_PURGED=[^;]*`)}

// checkMoments finds dumps that were taken one after another, and joined.
func (d *Dump) checkMoments(text []byte) error {
	for _, line := range momentLines {
		if moments := slices.Compact(line.FindAllString(string(text), -1)); len(moments) > 1 {
			return &parser.Error{File: d.files[0].name, Err: errNoMoment.With("it records %d positions", len(moments))}
		}
	}
	return nil
}
