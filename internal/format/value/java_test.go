package value_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func TestMaxwellsAndCanalsValues(t *testing.T) {
	for format, values := range map[string][]string{
		"maxwell": {
			`"a":4.50,`, `"f":-3.4E38,`, `"b1":1,"b9":256,"b64":18446744073709551615`, `"ts2":"2001-09-08 20:16:40.50"`, `"ts0":"0000-00-00 00:00:00"`,
			`"l1":"café €"`, `"e":"it's","s":["a","c","j"]`, `"bn":"wP/u"`, `"j":{"a":{"":[],"é":"😀"},"bb":[1,-2,3.5,true,false,null],"ccc":{}}`,
			`"p":"POINT (1.5 -2)"`, `"a":"POLYGON ((0 0, 1 0, 1 1, 0 0))","mp":"MULTIPOINT ((0 0), (1 1))","gc":"GEOMETRYCOLLECTION (POINT (1 1))"`,
		},
		"canal": {
			`"a":"4.50",`, `"f":"-3.4E38",`, `"b1":"1","b9":"256","b64":"18446744073709551615"`, `"ts2":"2001-09-09 01:46:40.50"`, `"y":"0000"`,
			`"l1":"café €"`, `"e":"2","s":"517"`, `"bn":"Àÿî"`, `\"bb\": [1, -2, 3.5, true, false, null], \"ccc\": {}}"`,
			`"sqlType":{"id":4,"t":-6,"ut":5,"s":5,"us":4,"m":4,"um":4,"i":4,"ui":-5,"b":-5,"ub":3,"z":4,"flag":-6,"y":12}`,
			`"mysqlType":{"id":"int","bn":"binary(6)","vb":"varbinary(300)","tb":"tinyblob","bl":"blob","mb":"mediumblob","lb":"longblob"}`,
		},
	} {
		for _, schema := range []string{conformance.DebeziumCase("types").Path("schema.sql"), ""} { // the log has names too
			var all strings.Builder
			for _, record := range testrun.InFormat(t, "types", format, "*.*", "output.canal.time_zone", "Asia/Kolkata", "source.schema", schema) {
				require.True(t, json.Valid([]byte(strings.ReplaceAll(record.Value, ":N", ":0"))), record.Value)
				all.WriteString(record.Value)
			}
			for _, value := range values {
				assert.True(t, strings.Contains(all.String(), value), "%s lacks %s", format, value) //nolint:testifylint // Contains would print it all
			}
		}
	}
}
