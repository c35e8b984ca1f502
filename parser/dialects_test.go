package parser_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

func lastEvent(t *testing.T, version string, kind parser.EventType, body string) *parser.Event {
	t.Helper()
	events := eventsOf(t, binlogtest.New(binlogtest.Format{Version: version}).Event(byte(kind), 0, []byte(body)).Bytes)
	return &events[len(events)-1]
}

func TestAStatusVariableThatIsUnknownSaysWhatItHides(t *testing.T) {
	const (
		sqlMode  = "\x01\x04\x00\x00\x00\x00\x00\x00\x00"
		charsets = "\x04\x08\x00\x08\x00\x2d\x00"
		defaults = "\x83\x02\x21\x00\x00\x08\x2d\x00\x00\x09"
		unknown  = "\x7e\x04"
		mariaDB  = "11.8.3-MariaDB"
	)
	whole := parser.Session{SQLMode: 4, ClientCollation: 8, ConnectionCollation: 8, ServerCollation: 45}
	for _, c := range []struct {
		version, status string
		want            parser.Session
	}{
		{mariaDB, sqlMode + defaults + charsets, whole},
		{mariaDB, sqlMode + charsets + unknown, whole},
		{mariaDB, sqlMode + unknown + charsets, parser.Session{SQLMode: 4, CollationsHidden: true}},
		{mariaDB, unknown + sqlMode + charsets, parser.Session{SQLModeHidden: true, CollationsHidden: true}},
		{"8.4.2", sqlMode + defaults + charsets, parser.Session{SQLMode: 4, CollationsHidden: true}},
	} {
		head := binary.LittleEndian.AppendUint16(make([]byte, 11), uint16(len(c.status)))
		query, err := lastEvent(t, c.version, parser.EventQuery, string(head)+c.status+"\x00DO 1").Query()
		require.NoError(t, err)
		assert.Equal(t, c.want, query.Session(), "%x", c.status)
	}
}

// mapOf returns the map of a table of columns that have no metadata of their own.
func mapOf(t *testing.T, version, types, optional string) *parser.TableMap {
	t.Helper()
	body := "\x01\x00\x00\x00\x00\x00\x00\x00\x01d\x00\x01t\x00" + string(rune(len(types))) + types + "\x00\x00" + optional
	m, err := lastEvent(t, version, parser.EventTableMap, body).TableMap()
	require.NoError(t, err)
	return m
}

// Servers' own bytes for (YEAR, TINYINT UNSIGNED, INT) are in the quirks cases: 0x80 from 8.0.21, and 0xc0 from later ones.
func TestWhetherYearHasASignFollowsTheReleaseUnlessTheBitsRuleThatOut(t *testing.T) {
	for _, c := range []struct {
		version, signs string
		want           [2]bool
	}{
		{"8.0.21-12", "\x80", [2]bool{true, false}},
		{"8.0.21", "\xc0", [2]bool{true, true}},
		{"8.0.22", "\xc0", [2]bool{true, false}},
		{"10.5.0-MariaDB", "\xc0", [2]bool{true, false}},
		{"8.0.21", "\xa0", [2]bool{false, true}},
	} {
		m := mapOf(t, c.version, "\x0d\x01\x03", "\x01\x01"+c.signs)
		assert.Equal(t, c.want, [2]bool{m.Columns[1].Unsigned, m.Columns[2].Unsigned}, "%s %x", c.version, c.signs)
	}
}

func TestTheServersOwnColumnsAreKnownByName(t *testing.T) {
	const behindAnIndex = "a9e26254e651465c89ff715d5733e97c" // as SHOW EXTENDED COLUMNS has it on 8.0.19
	for _, c := range []struct {
		version, name string
		want          bool
	}{
		{"8.0.17", behindAnIndex, true},
		{"8.0.18", behindAnIndex, false},
		{"8.0.18", parser.AlibabaRowID, true},
	} {
		names := "\x01a" + string(rune(len(c.name))) + c.name + "\x01b"
		columns := mapOf(t, c.version, "\x03\x08\x03", "\x04"+string(rune(len(names)))+names).Columns
		assert.Equal(t, []bool{false, c.want, false}, []bool{columns[0].Internal, columns[1].Internal, columns[2].Internal}, c)
	}
}
