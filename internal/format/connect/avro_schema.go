package connect

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// An avroSchema writes a schema as Avro's own library prints the converter's. Some registries compare the text.
type avroSchema struct {
	Avro
	text    []byte
	records map[string]bool // that are written
	unnamed map[string]string
	err     error
}

// schemaOf also returns the full name of a record.
func (a Avro) schemaOf(s *Schema) (text, recordName string, err error) {
	w := avroSchema{Avro: a, text: make([]byte, 0, 128*(1+len(s.Fields))), records: map[string]bool{}, unnamed: map[string]string{}}
	if s.Type == Struct {
		namespace, name := w.nameOf(s)
		recordName = strings.TrimPrefix(namespace+"."+name, ".")
		if a.Apicurio {
			s = required(s)
		}
	}
	w.add(s, "")
	return string(w.text), recordName, w.err
}

func (w *avroSchema) put(text string) { w.text = append(w.text, text...) }

var (
	notInName    = regexp.MustCompile(`[^A-Za-z0-9_]`)
	avroTypes    = [...]string{Int8: "int", Int16: "int", Int32: "int", Int64: "long", Struct: "record"}
	logicalTypes = map[string]string{Decimal: "decimal", Date: "date", Time: "time-millis", Timestamp: "timestamp-millis"}
)

func (w *avroSchema) scrub(name string) string {
	if !w.ScrubsNames || name == "" {
		return name
	}
	name = notInName.ReplaceAllString(strings.ReplaceAll(url.QueryEscape(name), "~", "%7E"), "_")
	if name[0] >= '0' && name[0] <= '9' {
		return "x" + name
	}
	return name
}

func (w *avroSchema) checked(name string) string {
	isOdd := func(r rune) bool { return r != '_' && (r < '0' || r > '9') && !unicode.IsLetter(r) }
	if name == "" || name[0] >= '0' && name[0] <= '9' || strings.ContainsFunc(name, isOdd) {
		w.err = ErrConverter.With("Avro has no name such as %q, and the connector adjusts none", name)
	}
	return name
}

func (w *avroSchema) nameOf(s *Schema) (namespace, name string) {
	if s.Name == "" {
		same := string(JSON{}.AppendSchema(nil, required(s)))
		if w.unnamed[same] == "" {
			w.unnamed[same] = "ConnectDefault"
			if n := len(w.unnamed); n > 1 {
				w.unnamed[same] += strconv.Itoa(n)
			}
		}
		return "io.confluent.connect.avro", w.unnamed[same]
	}
	parts := strings.Split(s.Name, ".")
	for i := range parts {
		parts[i] = w.scrub(parts[i])
	}
	return strings.Join(parts[:len(parts)-1], "."), w.checked(parts[len(parts)-1])
}

// add takes the namespace of the record that the schema is in.
func (w *avroSchema) add(s *Schema, within string) {
	switch {
	case !s.Optional:
		w.addType(s, within)
	case s.Default != nil:
		w.put("[")
		w.addType(s, within)
		w.put(`,"null"]`)
	default:
		w.put(`["null",`)
		w.addType(s, within)
		w.put("]")
	}
}

func (w *avroSchema) addType(s *Schema, within string) {
	start := len(w.text)
	name := strconv.Quote(s.Type.String())
	if avroTypes[s.Type] != "" {
		name = strconv.Quote(avroTypes[s.Type])
	}
	w.put(`{"type":` + name)
	bare := len(w.text)
	switch {
	case s.Type == Struct && !w.addRecord(s, within, start):
		return
	case s.Type == Array:
		w.put(`,"items":`)
		w.add(s.Items, within)
	case s.Type == Map:
		w.put(`,"values":`)
		w.add(s.Items, within)
	case s.IsDecimal():
		w.put(`,"scale":` + s.Parameter("scale") + `,"precision":` + cmp.Or(s.Parameter(precisionParameter), "64"))
	}
	if !w.WithoutMetadata {
		w.addMetadata(s)
	}
	w.text = appendText(w.text, "logicalType", logicalTypes[s.Name])
	if len(w.text) == bare {
		w.text = append(w.text[:start], name...)
	} else {
		w.put("}")
	}
}

// addRecord returns false if it has put the name of one that is written in place of the text from start on.
func (w *avroSchema) addRecord(s *Schema, within string, start int) bool {
	namespace, name := w.nameOf(s)
	full := namespace + "." + name
	if w.records[full] {
		if namespace != within && namespace != "" {
			name = full
		}
		w.text = append(w.text[:start], javatext.Quote(name)...)
		return false
	}
	w.records[full], w.text = true, appendText(w.text, "name", name)
	if namespace != within {
		w.put(`,"namespace":` + javatext.Quote(namespace))
	}
	w.put(`,"fields":[`)
	for _, f := range s.Fields {
		w.put(`{"name":` + javatext.Quote(w.checked(w.scrub(f.Name))) + `,"type":`)
		w.add(f.Schema, namespace)
		if f.Schema.Default != nil {
			w.addDefault("default", f.Schema)
		} else if f.Schema.Optional {
			w.put(`,"default":null`)
		}
		w.put("},")
	}
	w.text = jsontext.Close(w.text, ']')
	return true
}

func (w *avroSchema) addMetadata(s *Schema) {
	w.text = appendNumber(appendText(w.text, "connect.doc", s.Doc), "connect.version", s.Version)
	w.text = appendParameters(w.text, "connect.parameters", s.Parameters)
	if s.Default != nil {
		w.addDefault("connect.default", s)
	}
	w.text = appendText(w.text, "connect.name", s.Name)
	if s.Type == Int8 || s.Type == Int16 {
		w.text = appendText(w.text, "connect.type", s.Type.String())
	}
}

func (w *avroSchema) addDefault(name string, s *Schema) {
	w.text = appendName(w.text, name)
	switch s.Type {
	case Bytes:
		var latin1 []rune
		for _, b := range avroBytes(new([40]byte), s, *s.Default) {
			latin1 = append(latin1, rune(b))
		}
		w.text = javatext.AppendWideString(w.text, []byte(string(latin1)))
	case String:
		w.text = javatext.AppendWideString(w.text, s.Default.Bytes)
	default:
		w.text = JSON{}.Append(w.text, s, *s.Default)
	}
}
