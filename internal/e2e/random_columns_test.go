//go:build e2e

package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A columnKind is a random type: how to write its values, and how to hold a published one against SELECT.
type columnKind struct {
	declared string
	literal  func(*rand.Rand) string
	selected string                        // an expression, with %s for the column
	asServer func(published string) string // the published JSON value as that expression gives it
	settle   func(selected string) string  // optional: takes out of both what is free to differ
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func unquote(published string) (text string) {
	if json.Unmarshal([]byte(published), &text) != nil {
		return "not a string: " + published
	}
	return text
}

func asIs(published string) string      { return published }
func textInHex(published string) string { return fmt.Sprintf("%X", unquote(published)) }

func bytesInHex(published string) string {
	var value struct {
		Base64, WKB []byte
		SRID        uint32
	}
	if json.Unmarshal([]byte(published), &value) != nil {
		return "not bytes: " + published
	}
	if value.WKB != nil {
		return fmt.Sprintf("%08X%X", bits.ReverseBytes32(value.SRID), value.WKB)
	}
	return fmt.Sprintf("%X", value.Base64)
}

func randomText(r *rand.Rand, most int) string {
	alphabet := []rune(pick(r, "abcdefghij  ", "a'\"\\\n\t\x00\x1b.%", "aéßж€", "a日本語😀\u2028"))
	text := make([]rune, r.IntN(1+r.IntN(most+1)))
	for i := range text {
		text[i] = pick(r, alphabet...)
	}
	return string(text)
}

func textLiteral(text string) string { return fmt.Sprintf("CONVERT(X'%X' USING utf8mb4)", text) }

func randomDigits(r *rand.Rand, n int) string {
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = pick(r, '0', '9', '0'+byte(r.IntN(10)))
	}
	return string(digits)
}

// randomKind's values are often out of range: with no strict mode, servers store the nearest that fits.
func randomKind(r *rand.Rand) columnKind {
	return pick(r, numberKind, numberKind, timeKind, textKind, bytesKind, labelKind, documentKind)(r)
}

func numberKind(r *rand.Rand) columnKind {
	whole := func(r *rand.Rand) string { return pick(r, "", "-") + strconv.FormatUint(r.Uint64()>>r.IntN(64), 10) }
	switch r.IntN(6) {
	case 0:
		precision := 1 + r.IntN(65)
		scale := r.IntN(min(precision, 30) + 1)
		return columnKind{fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), func(r *rand.Rand) string {
			return "'" + pick(r, "0", "-0") + randomDigits(r, r.IntN(precision-scale+1)) + "." + randomDigits(r, scale) + "'"
		}, "CAST(%s AS CHAR)", unquote, nil}
	case 1:
		width := pick(r, 32, 64)
		return columnKind{map[int]string{32: "FLOAT", 64: "DOUBLE"}[width], func(r *rand.Rand) string {
			return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(width*2)-width), 'e', -1, 64)
		}, "%s + 0e0", asIs, func(text string) string {
			f, err := strconv.ParseFloat(text, width)
			return fmt.Sprint(f+0, err)
		}}
	case 2:
		return columnKind{fmt.Sprintf("BIT(%d)", 1+r.IntN(64)), whole, "CAST(%s AS UNSIGNED)", asIs, nil}
	}
	return columnKind{pick(r, "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT") + pick(r, "", " UNSIGNED"), whole, "%s", asIs, nil}
}

func timeKind(r *rand.Rand) columnKind {
	digits := fmt.Sprintf("(%d)", r.IntN(7))
	clock := func(r *rand.Rand, hours int) string {
		return fmt.Sprintf("%02d:%02d:%02d.%s", r.IntN(hours), r.IntN(60), r.IntN(60), randomDigits(r, 6))
	}
	moment := func(r *rand.Rand) string {
		return fmt.Sprintf("'%04d-%02d-%02d %s'", pick(r, 1000+r.IntN(9000), 1970+r.IntN(68)), r.IntN(13), r.IntN(29), clock(r, 24))
	}
	kind := columnKind{pick(r, "DATE", "DATETIME"+digits), moment, "CAST(%s AS CHAR)", unquote, nil}
	switch r.IntN(5) {
	case 0:
		kind.declared, kind.literal = "TIME"+digits, func(r *rand.Rand) string { return "'" + pick(r, "", "-") + clock(r, pick(r, 1, 838)) + "'" }
	case 1:
		kind.declared = "TIMESTAMP" + digits
		kind.asServer = func(published string) string {
			return strings.NewReplacer("T", " ", "Z", "").Replace(unquote(published))
		}
	case 2:
		kind = columnKind{"YEAR", func(r *rand.Rand) string { return strconv.Itoa(1890 + r.IntN(280)) }, "%s + 0", asIs, nil}
	}
	return kind
}

func textKind(r *rand.Rand) columnKind {
	length := pick(r, 1, 10, 63, 64, 100)
	declared := pick(r, fmt.Sprintf("CHAR(%d)", length), fmt.Sprintf("VARCHAR(%d)", 3*length), "TINYTEXT", "TEXT", "LONGTEXT")
	return columnKind{
		declared + " CHARACTER SET " + pick(r, "utf8mb4", "utf8mb4", "utf8", "latin1", "cp1251", "utf16", "utf32", "gbk", "sjis"),
		func(r *rand.Rand) string { return textLiteral(randomText(r, min(length, 60))) }, "HEX(CONVERT(%s USING utf8mb4))", textInHex, nil,
	}
}

func bytesKind(r *rand.Rand) columnKind {
	if r.IntN(4) == 0 {
		return columnKind{"GEOMETRY", func(r *rand.Rand) string {
			return fmt.Sprintf("ST_GeomFromText('LINESTRING(%f %f, 1 2)', %d)", r.Float64(), r.Float64(), pick(r, 0, 3857))
		}, "HEX(%s)", bytesInHex, nil}
	}
	return columnKind{pick(r, "BINARY(9)", "VARBINARY(20)", "VARBINARY(300)", "TINYBLOB", "BLOB", "MEDIUMBLOB"), func(r *rand.Rand) string {
		data := make([]byte, r.IntN(1+r.IntN(280)))
		for i := range data {
			data[i] = pick(r, 0, ' ', byte(r.Uint32()))
		}
		return "FROM_BASE64('" + base64.StdEncoding.EncodeToString(data) + "')"
	}, "HEX(%s)", bytesInHex, nil}
}

func labelKind(r *rand.Rand) columnKind {
	isSet, count := r.IntN(2) == 0, pick(r, 2, 9, 33, 64)
	if !isSet {
		count = pick(r, 2, 255, 256)
	}
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprintf("'%s%d'", pick(r, "a", "é", `"`, "it''s "), i)
	}
	kind := columnKind{"(" + strings.Join(labels, ",") + ") CHARACTER SET " + pick(r, "utf8mb4", "latin1"), nil, "HEX(CONVERT(%s USING utf8mb4))", textInHex, nil}
	if !isSet {
		kind.declared, kind.literal = "ENUM"+kind.declared, func(r *rand.Rand) string { return strconv.Itoa(r.IntN(count + 1)) }
		return kind
	}
	kind.declared, kind.literal = "SET"+kind.declared, func(r *rand.Rand) string { return strconv.FormatUint(r.Uint64()>>(64-count), 10) }
	kind.asServer = func(published string) string {
		var members []string
		if json.Unmarshal([]byte(published), &members) != nil {
			return "not a list: " + published
		}
		return fmt.Sprintf("%X", strings.Join(members, ","))
	}
	return kind
}

func randomDocument(r *rand.Rand, depth int) string {
	quoted, _ := json.Marshal(strings.ReplaceAll(randomText(r, 12), "\x00", ""))
	if depth == 0 || r.IntN(3) == 0 {
		return pick(r, string(quoted), "null", "true", strconv.Itoa(int(r.Int64()>>r.IntN(64))*pick(r, 1, -1)), fmt.Sprint(r.NormFloat64()))
	}
	items, isObject := make([]string, r.IntN(4)), r.IntN(2) == 0
	for i := range items {
		if items[i] = randomDocument(r, depth-1); isObject {
			items[i] = fmt.Sprintf(`"%c":%s`, 'a'+i, items[i])
		}
	}
	if isObject {
		return "{" + strings.Join(items, ",") + "}"
	}
	return "[" + strings.Join(items, ",") + "]"
}

const documentType = "JSON"

func documentKind(*rand.Rand) columnKind {
	return columnKind{documentType, func(r *rand.Rand) string { return textLiteral(randomDocument(r, 3)) }, "CONVERT(%s USING utf8mb4)", unquote, func(text string) string {
		var compact bytes.Buffer
		err := json.Compact(&compact, []byte(text))
		return fmt.Sprint(compact.String(), err)
	}}
}
