package connector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	javaproperties "github.com/magiconair/properties"
	"go.yaml.in/yaml/v3"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// largestFile is what a record of Connect's own topic of settings can hold.
const largestFile = 1 << 20

// A file has properties. One of Strimzi's has those of the worker too.
type file struct{ values, worker map[string]string }

// readOptional returns an empty one for no path. Its errors quote nothing of the file.
func readOptional(setting, path string) (f file, err error) {
	if path != "" {
		f, err = readFile(path)
	}
	if err != nil {
		err = config.Errorf("%s: %w", setting, err)
	}
	return f, err
}

var isResource = regexp.MustCompile(`(?m)^(apiVersion|kind):`)

func readFile(path string) (f file, err error) {
	text, err := readText(path)
	switch {
	case err != nil:
		return f, err
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		f.values, err = fromJSON(text)
	case isResource.Match(text):
		f, err = fromResource(text)
	default:
		f.values, err = fromProperties(text)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return f, err
}

func readText(path string) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	text, err := io.ReadAll(storage.AsText(io.LimitReader(opened, largestFile+1)))
	if len(text) > largestFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB, so it is not a connector's settings", path)
	}
	return text, err
}

// fromJSON takes the properties, or an object with "name" and "config".
func fromJSON(text []byte) (map[string]string, error) {
	var outer jsontext.Object
	if err := json.Unmarshal(text, &outer); err != nil {
		line := 1
		if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(text[:broken.Offset], []byte("\n"))
		}
		return nil, fmt.Errorf("line %d is not valid JSON", line)
	}
	members, values := outer, map[string]string{}
	if inner := jsontext.Read[jsontext.Object](outer.Get("config")); inner != nil {
		members = append(inner, jsontext.Member{Name: "name", Value: outer.Get("name")})
	}
	for _, m := range members {
		switch {
		case len(m.Value) == 0 || m.Value[0] == 'n':
		case strings.HasPrefix(m.Name, "_"): // a comment, which may be a list of lines
			values[m.Name] = ""
		case m.Value[0] == '"':
			values[m.Name] = jsontext.Read[string](m.Value)
		case m.Value[0] == '{' || m.Value[0] == '[':
			return nil, fmt.Errorf("%q has a list or an object, where a connector's properties have text", m.Name)
		default:
			values[m.Name] = string(m.Value)
		}
	}
	return values, nil
}

// fromResource takes Strimzi's KafkaConnector, its KafkaConnect, or both. The worker has JSON unless it says otherwise.
func fromResource(text []byte) (f file, _ error) {
	found := map[string][]map[string]string{}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var resource struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     struct {
				Class  string
				Config map[string]string
			}
		}
		err := documents.Decode(&resource)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return f, fmt.Errorf("it is not valid YAML of a KafkaConnector%s", regexp.MustCompile(` line \d+`).FindString(err.Error()))
		}
		if resource.Spec.Class != "" && resource.Spec.Config != nil {
			resource.Spec.Config["connector.class"], resource.Spec.Config["name"] = resource.Spec.Class, resource.Metadata.Name
		}
		found[resource.Kind] = append(found[resource.Kind], resource.Spec.Config)
	}
	connectors, workers := found["KafkaConnector"], found["KafkaConnect"]
	if max(len(connectors), len(workers)) != 1 {
		return f, fmt.Errorf("it has %d resources of the kind KafkaConnector, and %d of KafkaConnect: want one of either, or one of each",
			len(connectors), len(workers))
	}
	const usual = "org.apache.kafka.connect.json.JsonConverter"
	f = file{values: map[string]string{}, worker: map[string]string{"key.converter": usual, "value.converter": usual}}
	for _, values := range connectors {
		maps.Copy(f.values, values)
	}
	for _, values := range workers {
		maps.Copy(f.worker, values)
	}
	return f, nil
}

func fromProperties(text []byte) (map[string]string, error) {
	loader := javaproperties.Loader{Encoding: javaproperties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, errors.New("it is neither JSON, Java's properties nor a KafkaConnector")
	}
	return loaded.Map(), nil
}

// placeholder is that of Kafka's config providers: ${provider:path:key}, with or without the path.
var placeholder = regexp.MustCompile(`\$\{([^}:]*):(?:([^}]*?):)?([^}]*?)\}`)

// expand looks placeholders up on this machine, as the worker does on its own.
func (c *Connector) expand(text string) (_ string, err error) {
	expanded := placeholder.ReplaceAllStringFunc(text, func(found string) string {
		parts := placeholder.FindStringSubmatch(found)
		value, isFound := c.lookUp(parts[1], parts[2], parts[3])
		if !isFound {
			err = fmt.Errorf("it has the placeholder %s, which has no value here", found)
		}
		return value
	})
	return expanded, err
}

func (c *Connector) lookUp(provider, path, key string) (value string, isFound bool) {
	switch provider {
	case "env", "strimzienv":
		for _, entry := range c.environ {
			if value, ok := strings.CutPrefix(entry, key+"="); ok {
				return value, true
			}
		}
	case "file", "strimzifile":
		f, _ := readFile(path) // it is reported as having no value
		value, isFound = f.values[key]
	case "directory", "dir", "strimzidir":
		text, err := readText(filepath.Join(path, key))
		value, isFound = string(text), err == nil
	}
	return value, isFound
}
