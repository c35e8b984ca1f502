//go:build e2e

package sqltext

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

var update = flag.Bool("update", false, "write general_ci.txt from the server's answers")

func weightsOn(t *testing.T, server *testserver.MySQL) map[rune]rune {
	t.Helper()
	weights := map[rune]rune{}
	for _, row := range server.Select(`WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 255)
		SELECT n, CONV(HEX(WEIGHT_STRING(CONVERT(CHAR(n USING utf32) USING utf8mb3) COLLATE utf8mb3_general_ci)), 16, 10)
		FROM (SELECT x.n * 256 + y.n AS n FROM s x, s y) numbers WHERE n NOT BETWEEN 55296 AND 57343`) {
		character, err := strconv.Atoi(row[0])
		require.NoError(t, err)
		weight, err := strconv.Atoi(row[1])
		require.NoError(t, err)
		weights[rune(character)] = rune(weight)
	}
	require.Len(t, weights, 1<<16-2048)
	return weights
}

func writeGroups(t *testing.T, weights map[rune]rune) {
	t.Helper()
	groups := map[rune]string{}
	for _, character := range slices.Sorted(maps.Keys(weights)) {
		if weight := weights[character]; weight != character {
			groups[weight] += string(character)
		}
	}
	var text strings.Builder
	for _, weight := range slices.Sorted(maps.Keys(groups)) {
		text.WriteString(string(weight) + groups[weight] + "\n")
	}
	require.NoError(t, os.WriteFile("general_ci.txt", []byte(text.String()), 0o644))
}

func TestFoldingIsTheServers(t *testing.T) {
	weights := weightsOn(t, testserver.StartMySQL(t, testserver.MariaDB))
	if *update {
		writeGroups(t, weights)
		return
	}
	for character, weight := range weights {
		require.Equal(t, string(weight), FoldGeneral(string(character)), "%U", character)
	}
}
