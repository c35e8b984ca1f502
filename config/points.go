package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Position is an offset in a binlog.
type Position struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

func (p Position) String() string { return p.File + ":" + strconv.FormatInt(p.Offset, 10) }

// ParsePosition reads FILE:OFFSET, or FILE for its start.
func ParsePosition(text string) (Position, error) {
	const firstEvent = 4
	position, offset := Position{File: text}, strconv.Itoa(firstEvent)
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		position.File, offset = strings.TrimSpace(text[:colon]), strings.TrimSpace(text[colon+1:])
	}
	n, err := strconv.ParseUint(offset, 10, 63)
	if err != nil || strings.Trim(position.File, "0123456789") == "" {
		return Position{}, fmt.Errorf("%q is not a position such as mysql-bin.000042:1234", text)
	}
	position.Offset = max(int64(n), firstEvent)
	return position, nil
}

// ParseTime reads RFC 3339, or a time as people type it, such as 2026-01-31 12:00. With no zone it is UTC.
func ParseTime(text string) (time.Time, error) {
	plain := strings.TrimSuffix(strings.ToUpper(strings.Join(strings.Fields(text), " ")), " UTC")
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", ""} {
		for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, plain); err == nil && (clock != "" || zone == "") {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-01-31 12:00:00, which is UTC, or 2026-01-31T12:00:00+01:00", text)
}

// ParseZone reads a time zone as a server has it: an offset such as +01:00, or a name such as Europe/Berlin.
func ParseZone(name string) (*time.Location, error) {
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	return time.LoadLocation(name)
}
