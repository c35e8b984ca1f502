package exporter_test

import (
	"context"
	"fmt"
	"io"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
)

func Example() {
	settings := config.Default()
	settings.Source.Paths = []string{"../testdata/cases/named-images-minimal-84/binlogs"}

	// Without Output, Run publishes to settings.Kafka.
	result, err := exporter.Run(context.Background(), exporter.Options{Config: settings, Output: io.Discard})
	fmt.Printf("%+v %v\n", result.Tables, err)
	// Output: map[thin.page:{Inserts:2 Updates:3 Deletes:1}] <nil>
}
