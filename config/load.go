package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
)

// An Error says that a setting is wrong.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an [*Error].
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }

// Sources are the layers above the defaults.
type Sources struct {
	File    string   // YAML; if empty, the one that BINLOG2KAFKA_CONFIG names, if any
	Environ []string // as from [os.Environ]
	Flags   []Flag
	Paths   []string // if there are any, they replace source.paths
}

// A Flag sets one key from the command line.
type Flag struct {
	Name  string // for errors: "--topic"
	Key   string
	Value string
}

// A layer has a value of its key's type for each key that it sets.
type layer map[string]any

// Load merges the layers and validates the result. It warns of variables with our prefix that mean nothing.
func Load(sources Sources) (c Config, warnings []string, err error) {
	var p problems
	environment, file, warnings := readEnvironment(sources.Environ, &p)
	fromFile, fileErr := readFile(cmp.Or(sources.File, file))
	flags := readFlags(sources, &p)
	if err := errors.Join(fileErr, errors.Join(p...)); err != nil {
		return c, warnings, &Error{err}
	}
	merged := koanf.New(".")
	for _, l := range []layer{fromFile, environment, flags} {
		if err := merged.Load(confmap.Provider(l, "."), nil); err != nil {
			return c, warnings, &Error{err}
		}
	}
	c = Default()
	onto := &mapstructure.DecoderConfig{Result: &c, ZeroFields: true} // so that a list replaces its default
	if err := merged.UnmarshalWithConf("", &c, koanf.UnmarshalConf{DecoderConfig: onto}); err != nil {
		return c, warnings, &Error{err}
	}
	if c.Connector.Config != "" {
		c.given = map[string]bool{}
		for _, name := range merged.Keys() {
			c.given[name] = true
		}
	}
	return c, warnings, c.Validate()
}

func (l layer) set(k key, text string) error {
	value, err := k.parse(text)
	l[k.name] = value.Interface()
	return err
}

func readFile(path string) (layer, error) {
	if path == "" {
		return layer{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	return readYAML(path, text)
}

func readEnvironment(environ []string, p *problems) (l layer, file string, warnings []string) {
	l, byVariable := layer{}, map[string]key{}
	for _, k := range keys() {
		byVariable[EnvPrefix+strings.ToUpper(strings.ReplaceAll(k.name, ".", "_"))] = k
	}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, EnvPrefix) {
			continue
		}
		switch k, known := byVariable[name]; {
		case name == EnvPrefix+"CONFIG":
			file = text
		case !known:
			warnings = append(warnings, fmt.Sprintf("%s is not a setting, and is ignored; the nearest is %s", name, nearest(name,
				slices.Sorted(maps.Keys(byVariable)))))
		case text == "" && k.Type.Kind() != reflect.String && k.Type.Kind() != reflect.Slice: // a template left it blank
		default:
			p.check(name, l.set(k, text))
		}
	}
	return l, file, warnings
}

func readFlags(sources Sources, p *problems) layer {
	l := layer{}
	for _, flag := range sources.Flags {
		k, err := lookUp(flag.Key)
		if err == nil {
			err = l.set(k, flag.Value)
		}
		p.check(flag.Name, err)
	}
	if len(sources.Paths) > 0 {
		l["source.paths"] = sources.Paths
	}
	return l
}

func lookUp(name string) (key, error) {
	k, known := findKey(name)
	if end := strings.IndexAny(name, ":= "); end >= 0 { // what follows is a value, and may be a password
		return k, fmt.Errorf("after %q, want KEY: VALUE in YAML, or KEY=VALUE on the command line", name[:end])
	}
	if !known {
		return k, fmt.Errorf("%q is not a setting; the nearest is %s", name, nearest(name, Keys()))
	}
	return k, nil
}
