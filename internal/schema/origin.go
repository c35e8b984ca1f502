package schema

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// An Origin says when a dump was taken. What it doesn't record is empty.
type Origin struct {
	File   string
	Offset int64
	GTIDs  string
}

const (
	ownHeader      = "-- Table definitions from binlog2kafka"
	takenAtComment = "-- Taken at "
)

var (
	// As mysqldump and mariadb-dump write them, mydumper in its three generations, and `binlog2kafka schema`.
	positionPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?:MASTER|SOURCE)_LOG_FILE *= *["']([^"']+)["'][,#\s]*(?:MASTER|SOURCE)_LOG_POS *= *(\d+)`),
		regexp.MustCompile(`(?:Log:|File =) *(\S+)\s+(?:Pos:|Position =) *(\d+)`),
		regexp.MustCompile(`^` + takenAtComment + `(.+):(\d+)`),
	}
	gtidPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:GTID_PURGED|gtid_slave_pos) *= *(?:/\*!\d+ '\+' *\*/ *)?'\+?([^']*)'`),
		regexp.MustCompile(`(?i)(?:GTID:|Executed_Gtid_Set *=) *"?((?:[\w:-]+,\s*)*[\w:-]*)`),
	}
)

// note takes what a text says, unless an earlier one has said it.
func (o *Origin) note(text []byte, gtids *regexp.Regexp) {
	for _, pattern := range positionPatterns {
		if match := pattern.FindSubmatch(text); match != nil && o.File == "" {
			o.File = string(match[1])
			o.Offset, _ = strconv.ParseInt(string(match[2]), 10, 64) // the pattern admits only digits
		}
	}
	if match := gtids.FindSubmatch(text); match != nil && o.GTIDs == "" {
		o.GTIDs = string(match[1])
	}
}

// folderOrigin reads what mydumper and MySQL Shell note beside their files, if the listing is of one such dump.
func folderOrigin(ctx context.Context, store storage.Opener, listed []storage.Object) (o Origin, _ error) {
	notes := slices.DeleteFunc(slices.Clone(listed), func(file storage.Object) bool {
		return path.Base(file.Path) != "metadata" && path.Base(file.Path) != "@.json"
	})
	depth := func(file storage.Object) int { return strings.Count(file.Path, "/") }
	slices.SortStableFunc(notes, func(x, y storage.Object) int { return depth(x) - depth(y) })
	if len(notes) == 0 || len(notes) > 1 && depth(notes[1]) == depth(notes[0]) && path.Dir(notes[1].Path) != path.Dir(notes[0].Path) {
		return o, nil
	}
	text, err := storage.ReadFile(ctx, store, notes[0].Path)
	var shell struct {
		File   string `json:"binlogFile"`
		Offset int64  `json:"binlogPosition"`
		GTIDs  string `json:"gtidExecuted"`
	}
	if json.Unmarshal(text, &shell) == nil {
		return Origin(shell), err
	}
	// What follows is about the server's own source, if it is a replica.
	own, _, _ := strings.Cut(string(text), "SHOW SLAVE STATUS")
	own, _, _ = strings.Cut(own, "[replication")
	o.note([]byte(own), gtidPatterns[1])
	return o, err
}
