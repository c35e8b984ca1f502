package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/manual"
)

// fieldComments returns those of the package config, by names such as Kafka.Topic.
func fieldComments(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../config/*.go")
	require.NoError(t, err)
	comments := map[string]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		require.NoError(t, err)
		section := ""
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				section = spec.Name.Name
			} else if field, ok := node.(*ast.Field); ok && field.Doc != nil {
				comments[section+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
			}
		}
	}
	return comments
}

func flagsByKey() map[string]string {
	flags := map[string]string{}
	for _, command := range new(app).rootCommand().Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if bound, ok := flag.Value.(*boundFlag); ok {
				flags[bound.key] = manual.Code("--" + flag.Name)
			}
		})
	}
	return flags
}

func defaultOf(value reflect.Value) string {
	switch list, isList := reflect.TypeAssert[[]string](value); {
	case isList:
		return manual.Code(list...)
	case value.IsZero() && value.Kind() != reflect.Bool && !value.CanInt():
		return ""
	}
	return manual.Code(fmt.Sprint(value))
}

// headingOf returns the section of the page that a key is in.
func headingOf(key string) string {
	parts := strings.Split(key, ".")
	if len(parts) > 2 && (parts[0] == "output" || parts[0] == "kafka") {
		return parts[0] + "." + parts[1]
	}
	return parts[0]
}

func TestTheManualHasEverySettingAsTheCodeDescribesIt(t *testing.T) {
	comments, flags := fieldComments(t), flagsByKey()
	var headings []string
	rows := map[string]string{}
	var walk func(prefix string, section reflect.Value)
	walk = func(prefix string, section reflect.Value) {
		for field, value := range section.Fields() {
			key := prefix + field.Tag.Get("koanf")
			if !field.IsExported() {
				continue
			} else if value.Kind() == reflect.Struct {
				walk(key+".", value)
				continue
			}
			meaning, isDescribed := strings.CutPrefix(comments[section.Type().Name()+"."+field.Name], field.Name+" ")
			require.True(t, isDescribed, "the field of %s needs a comment that begins with its name", key)
			if choices := config.Choices(key); len(choices) > 0 && value.Kind() == reflect.Slice {
				meaning += " Any of " + manual.Code(choices...) + "."
			} else if len(choices) > 0 {
				meaning += " One of " + manual.Code(choices...) + "."
			}
			heading := headingOf(key)
			if rows[heading] == "" {
				headings = append(headings, heading)
			}
			rows[heading] += manual.Row(manual.Code(key), flags[key], defaultOf(value), manual.Cell(meaning))
		}
	}
	walk("", reflect.ValueOf(config.Default()))

	var tables []string
	for _, heading := range headings {
		tables = append(tables, "## "+manual.Code(heading)+"\n\n"+manual.Header("Key", "Flag", "Default", "Meaning")+rows[heading])
	}
	manual.RequireGenerated(t, "docs/settings.md", "settings", strings.Join(tables, "\n"))
}
