package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
)

// A fault is an input that is easily misread, with the right result.
type fault struct {
	About     string
	Arguments []string
	Statuses  []int    // that are right
	Shows     []string // in the output, with status 0
	Never     []string
}

func TestUnderDefaultSettingsTheResultIsRightOrTheRunStops(t *testing.T) {
	cases, err := filepath.Glob(binlogtest.Path("faults", "*", "case.json"))
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var f fault
			require.NoError(t, json.Unmarshal(binlogtest.Read(t, path), &f))
			t.Chdir(filepath.Dir(path))
			r := runWith(t.Context(), "", f.Arguments...)
			require.Contains(t, f.Statuses, r.status, "%s\n%s", f.About, r.stderr)
			for _, text := range f.Never {
				assert.NotContains(t, r.stdout, text, f.About)
			}
			for i := 0; i < len(f.Shows) && r.status == 0; i++ {
				assert.Contains(t, r.stdout, f.Shows[i], f.About)
			}
		})
	}
}
