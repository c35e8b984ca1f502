package sink

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// An objectWriter writes records as JSON objects. It keeps the text of what a topic's records repeat.
type objectWriter struct {
	topics cache.Map[string, *topicText]
	last   *topicText
}

type topicText struct {
	name       string
	lead       []byte
	key, value schemaText
	constant   []format.Header
	headers    []byte
}

// A schemaText is the beginning of a key or a value that has its schema, as it is and escaped.
type schemaText struct{ plain, escaped []byte }

// longestSchema is the most that is kept, and mostTopics for how many.
const longestSchema, mostTopics = 16 << 10, 256

func (w *objectWriter) textOf(topic string) *topicText {
	if w.last != nil && w.last.name == topic {
		return w.last
	}
	if w.last, _ = w.topics.Get(topic); w.last == nil {
		w.last, w.topics.Limit = &topicText{name: topic, lead: append(jsontext.AppendName([]byte(`"topic":`), topic), `,"partition":`...)}, mostTopics
		w.topics.Put(topic, w.last, 1)
	}
	return w.last
}

func (w *objectWriter) appendRecord(dst []byte, class string, r *format.Record) []byte {
	dst = w.appendLead(dst, class, r)
	return append(w.last.value.appendMember(dst, `"value`, r.Value), '}')
}

// appendLead appends a record as far as its value.
func (w *objectWriter) appendLead(dst []byte, class string, r *format.Record) []byte {
	topic := w.textOf(r.Topic)
	if dst = append(dst, '{'); class != "" {
		dst = append(jsontext.AppendName(append(dst, `"class":`...), class), ',')
	}
	dst = append(jsontext.AppendInt(append(dst, topic.lead...), int64(r.Partition)), ',')
	dst = appendHeaders(append(topic.key.appendMember(dst, `"key`, r.Key), `,"headers":{`...), r.Headers)
	if len(r.Constant) != len(topic.constant) || len(r.Constant) > 0 && &r.Constant[0] != &topic.constant[0] {
		topic.constant, topic.headers = r.Constant, appendHeaders(topic.headers[:0], r.Constant)
	}
	return append(jsontext.Close(append(dst, topic.headers...), '}'), ',')
}

func appendHeaders(dst []byte, headers []format.Header) []byte {
	for _, h := range headers {
		dst = jsontext.AppendName(dst, h.Name)
		dst = append(new(schemaText).appendMember(dst[:len(dst)-1], "", h.Value), ',')
	}
	return dst
}

func isText(data []byte) bool { return bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) }

// appendMember takes the rest of a name, less its closing quote. It writes what is not text in base64, and says so in the name.
func (s *schemaText) appendMember(dst []byte, name string, data []byte) []byte {
	if dst = append(dst, name...); data == nil {
		return append(dst, `":null`...)
	}
	if known, escaped := s.of(data); bytes.IndexByte(data[known:], 0) < 0 {
		text, isASCII := jsontext.AppendEscaped(append(append(dst, `":"`...), escaped...), data[known:])
		if isASCII || utf8.Valid(data[known:]) {
			return append(text, '"')
		}
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `_base64":"`...), data), '"')
}

// of returns how much of some data is a schema that is valid text, and that with its escapes.
func (s *schemaText) of(data []byte) (int, []byte) {
	if !bytes.HasPrefix(data, []byte(`{"schema":`)) {
		return 0, nil
	}
	if s.plain == nil || !bytes.HasPrefix(data, s.plain) {
		schema, _, isFound := bytes.Cut(data[:min(len(data), longestSchema)], []byte(`,"payload":`))
		if !isFound || !isText(schema) {
			return 0, nil
		}
		s.plain = append(s.plain[:0], data[:len(schema)+1]...) // the comma ends any character
		s.escaped, _ = jsontext.AppendEscaped(s.escaped[:0], s.plain)
	}
	return len(s.plain), s.escaped
}
