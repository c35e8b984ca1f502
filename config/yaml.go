package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readYAML works on nodes and not on decoded values, to name lines in errors,
// and so that a topic called 007 or 1e3 stays as it was typed.
func readYAML(path string, text []byte) (layer, error) {
	r := yamlReader{path: path, layer: layer{}, lines: map[string]int{}}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return r.layer, r.err
		} else if err != nil {
			cause := strings.TrimPrefix(err.Error(), "yaml: ")
			if strings.HasPrefix(cause, "unknown anchor") { // the parser quotes it, and it may be a password
				cause = "a value starts with *, and names no anchor. Put quotes around it"
			}
			return nil, fmt.Errorf("%s is not valid YAML: %s%s", path, cause, pasteHint(text))
		}
		for _, root := range document.Content {
			r.section("", root)
		}
	}
}

// pasteHint names what copying from a page leaves, which the parser's own message doesn't.
func pasteHint(text []byte) string {
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch {
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			return fmt.Sprintf(". Line %d is indented with a tab: use spaces", i+1)
		case bytes.ContainsRune(line, '\u00a0'):
			return fmt.Sprintf(". Line %d has a no-break space: use a plain one", i+1)
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Sprintf(". Line %d is a Markdown fence: remove it", i+1)
		}
	}
	return ""
}

type yamlReader struct {
	path  string
	layer layer
	lines map[string]int // where each key was set
	err   error
}

func (r *yamlReader) fail(at *yaml.Node, err error) {
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s line %d: %w", r.path, at.Line, err))
	}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func (r *yamlReader) section(prefix string, node *yaml.Node) {
	if isNull(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		example := Keys()[slices.IndexFunc(Keys(), func(k string) bool { return strings.HasPrefix(k, prefix) })]
		r.fail(node, fmt.Errorf("want keys with values here, such as \"%s: ...\"", strings.TrimPrefix(example, prefix)))
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := prefix+pair[0].Value, resolved(pair[1])
		if slices.ContainsFunc(Keys(), func(k string) bool { return strings.HasPrefix(k, name+".") }) {
			r.section(name+".", value)
			continue
		}
		k, err := lookUp(name)
		if line, twice := r.lines[name]; twice {
			err = fmt.Errorf("%s was set on line %d already", name, line)
		}
		if r.lines[name] = pair[0].Line; err == nil && !isNull(value) {
			err = r.setting(k, value)
		}
		r.fail(pair[0], err)
	}
}

func (r *yamlReader) setting(k key, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return r.layer.set(k, node.Value)
	}
	var items []string
	for _, item := range node.Content {
		if item = resolved(item); item.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s takes plain values: put quotes around one that has a colon and a space, or starts with a bracket", k.name)
		}
		items = append(items, strings.TrimSpace(item.Value))
	}
	switch {
	case node.Kind == yaml.SequenceNode && k.Type.Kind() == reflect.Slice:
		r.layer[k.name] = items
	case node.Kind == yaml.MappingNode && k.Type.Kind() == reflect.Map:
		pairs := map[string]string{}
		for pair := range slices.Chunk(items, 2) {
			if _, twice := pairs[pair[0]]; twice {
				return fmt.Errorf("%s has %s twice", k.name, pair[0])
			}
			pairs[pair[0]] = pair[1]
		}
		r.layer[k.name] = pairs
	case k.Type.Kind() == reflect.Slice:
		return fmt.Errorf("%s takes a list", k.name)
	case k.Type.Kind() == reflect.Map:
		return fmt.Errorf("%s takes keys with values", k.name)
	default:
		return fmt.Errorf("%s takes one value", k.name)
	}
	return nil
}

// WriteYAML writes the settings as a file that [Load] reads back.
func (c *Config) WriteYAML(w io.Writer) error {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, k := range keys() {
		node := root
		for name := range strings.SplitSeq(k.name, ".") {
			if n := len(node.Content); n == 0 || node.Content[n-2].Value != name {
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &yaml.Node{Kind: yaml.MappingNode})
			}
			node = node.Content[len(node.Content)-1]
		}
		value := k.in(c).Interface()
		if text, ok := value.(fmt.Stringer); ok {
			value = text.String()
		}
		if err := node.Encode(value); err != nil {
			return err
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(root), encoder.Close())
}
