package connect

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/twmb/avro"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// An avroReader turns the data of one schema into JSON. The library's way, through Go's values, takes twenty times as long.
type avroReader struct {
	schema string
	root   *avro.SchemaNode // nil if the schema can't be read
	read   avroStep
	skimming

	rest     []byte
	isFailed bool
}

// An avroStep appends the next value.
type avroStep func(dst []byte) []byte

func newAvroReader(schema string) *avroReader {
	r := &avroReader{schema: schema}
	r.read = r.fail
	if parsed, err := avro.Parse(schema, avro.WithLaxNames(nil)); err == nil {
		r.root = parsed.Root().ExpandReferences()
		r.read = r.stepFor(r.root)
	}
	return r
}

// appendJSON takes data with no framing, and reports whether that is of the schema.
func (r *avroReader) appendJSON(dst, data []byte) ([]byte, bool) {
	r.rest, r.isFailed = data, false
	dst = r.read(dst)
	return dst, !r.isFailed && len(r.rest) == 0
}

func (r *avroReader) fail(dst []byte) []byte {
	r.rest, r.isFailed = nil, true
	return dst
}

func (r *avroReader) long() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := int64(r.rest[0])
		r.rest = r.rest[1:]
		return n>>1 ^ -(n & 1)
	}
	n, width := binary.Varint(r.rest)
	if width <= 0 {
		r.fail(nil)
		return 0
	}
	r.rest = r.rest[width:]
	return n
}

func (r *avroReader) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(r.rest)) {
		return r.fail(make([]byte, 8)) // the longest of a fixed size
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

// stepFor knows the types that the converters write.
func (r *avroReader) stepFor(node *avro.SchemaNode) avroStep {
	switch node.Type {
	case "null":
		return func(dst []byte) []byte { return append(dst, jsonNull...) }
	case "boolean":
		return func(dst []byte) []byte { return strconv.AppendBool(dst, r.take(1)[0] != 0) }
	case "int", "long":
		return func(dst []byte) []byte { return jsontext.AppendInt(dst, r.long()) }
	case "float":
		return func(dst []byte) []byte {
			return appendReal(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))), 32)
		}
	case "double":
		return func(dst []byte) []byte {
			return appendReal(dst, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), 64)
		}
	case "string":
		return func(dst []byte) []byte { return jsontext.AppendString(dst, r.take(r.long())) }
	case "bytes":
		return func(dst []byte) []byte { return appendLatin1(dst, r.take(r.long())) }
	case "record":
		return r.recordStep(node.Fields)
	case "union":
		return r.unionStep(node.Branches)
	case "array":
		return r.blocksStep("[]", r.stepFor(node.Items))
	case "map":
		name, value := r.stepFor(&avro.SchemaNode{Type: "string"}), r.stepFor(node.Values)
		return r.blocksStep("{}", func(dst []byte) []byte { return value(append(name(dst), ':')) })
	}
	return r.fail
}

func (r *avroReader) recordStep(fields []avro.SchemaField) avroStep {
	names, steps := make([][]byte, len(fields)), make([]avroStep, len(fields))
	for i := range fields {
		names[i], steps[i] = append(jsontext.AppendName(nil, fields[i].Name), ':'), r.stepFor(&fields[i].Type)
	}
	return func(dst []byte) []byte {
		dst = append(dst, '{')
		for i, step := range steps {
			dst = append(step(append(dst, names[i]...)), ',')
		}
		return jsontext.Close(dst, '}')
	}
}

func (r *avroReader) unionStep(branches []avro.SchemaNode) avroStep {
	steps := make([]avroStep, len(branches))
	for i := range branches {
		steps[i] = r.stepFor(&branches[i])
	}
	return func(dst []byte) []byte {
		if branch := r.long(); branch >= 0 && branch < int64(len(steps)) {
			return steps[branch](dst)
		}
		return r.fail(dst)
	}
}

// blocksStep reads counts of items, up to a zero. A negative one is followed by a size.
func (r *avroReader) blocksStep(brackets string, item avroStep) avroStep {
	return func(dst []byte) []byte {
		dst = append(dst, brackets[0])
		for count := r.long(); count != 0; count = r.long() {
			if count < 0 {
				count, _ = -count, r.long()
			}
			if count > int64(len(r.rest)) {
				return r.fail(dst)
			}
			for range count {
				dst = append(item(dst), ',')
			}
		}
		return jsontext.Close(dst, brackets[1])
	}
}

func appendReal(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, bitSize))
	}
	return jsontext.AppendFloat(dst, f, bitSize)
}

// appendLatin1 writes bytes as Avro's JSON has them.
func appendLatin1(dst, data []byte) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, b := range data {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			dst = append(dst, '\\', 'u', '0', '0', digits[b>>4], digits[b&0xf])
		} else {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}
