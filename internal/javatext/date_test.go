package javatext_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// The expected values in this file are what Java 25 gives.

func TestDatesAreWrittenAndReadAsSimpleDateFormatDoes(t *testing.T) {
	for pattern, want := range map[string]string{
		"yyyyMMdd":                     "20240301",
		"yyyy-MM-dd'T'HH:mm:ss.SSS'Z'": "2024-03-01T00:05:07.008Z",
		"EEE, d MMM yy h:mm a z":       "Fri, 1 Mar 24 12:05 AM UTC",
		"EEEE MMMM D ''S Z XXX":        "Friday March 61 '8 +0000 Z",
	} {
		f, err := javatext.NewDateFormat(pattern)
		require.NoError(t, err)
		text, err := f.Append(nil, 1709251507008)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
	for given, want := range map[[2]string]int64{
		{"yyyyMMdd", "20240231x"}:                         1709337600000,
		{"yyyy-MM-dd HH:mmXXX", "2024-03-01 00:05-03:30"}: 1709264100000,
	} {
		f, err := javatext.NewDateFormat(given[0])
		require.NoError(t, err)
		millis, err := f.Parse(given[1])
		require.NoError(t, err)
		assert.Equal(t, want, millis)
	}
}

func TestTopicsAreRewrittenAsJavasMatcherDoes(t *testing.T) {
	for given, want := range map[[3]string]string{
		{`(.*)`, `x$1`, "ab"}:                             "xab",
		{`(?<db>\w+)\.(?!tmp)(.*)`, `${db}_$20\$`, "a.b"}: "a_b0$",
		{`(?<db>\w+)\.(?!tmp)(.*)`, `$1`, "a.tmp"}:        "a.tmp",
		{`a.*?`, `x`, "abc"}:                              "xbc",
		{`\Qa.b\E(c)?`, `$1-`, "a.b"}:                     "-",
	} {
		p, err := javatext.Compile(given[0], false)
		require.NoError(t, err)
		require.NoError(t, p.CheckReplacement(given[1]))
		got, _ := p.Rewrite(given[2], given[1])
		assert.Equal(t, want, got, given)
	}
}
