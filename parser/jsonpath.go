package parser

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
)

// A jsonLeg is one step of a path: .key, ."quoted key", [3] or [last-3].
type jsonLeg struct {
	isKey   bool
	key     []byte
	index   int
	fromEnd bool
}

var jsonLegPattern = regexp.MustCompile(`^(?:\.("(?:[^"\\]|\\.)*")|\.([^.["]+)|\[(last-?)?(\d{0,10})\])`)

// parseJSONPath reads a path as the server prints it, which is without spaces or wildcards.
func parseJSONPath(path []byte) (legs []jsonLeg, ok bool) {
	path, ok = bytes.CutPrefix(path, []byte("$"))
	for ok && len(path) > 0 {
		match := jsonLegPattern.FindSubmatch(path)
		if match == nil || len(legs) == MaxJSONDepth {
			return nil, false
		}
		quoted, bare, last, digits := match[1], match[2], match[3], match[4]
		leg := jsonLeg{isKey: quoted != nil || bare != nil, key: bare, fromEnd: last != nil}
		switch {
		case quoted != nil:
			var key string
			ok = json.Unmarshal(quoted, &key) == nil
			leg.key = []byte(key)
		case len(digits) > 0:
			var err error
			leg.index, err = strconv.Atoi(string(digits))
			ok = err == nil
		default:
			ok = leg.isKey || string(last) == "last"
		}
		legs, path = append(legs, leg), path[len(match[0]):]
	}
	return legs, ok
}
