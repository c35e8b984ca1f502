package exporter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/connector"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
)

// resolve adds the connector's own settings to ours, once for all the replays that share their options.
func (r *replay) resolve(ctx context.Context) (err error) {
	o := &r.options
	if err := o.Config.Validate(); err != nil || o.connector != nil {
		return err
	}
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	o.connector, err = connector.Load(ctx, connector.Options{
		Settings: &o.Config, Environ: o.Environ, Registry: o.Registry,
		VersionInTopics: func(ctx context.Context, prefix string) (string, error) {
			client := r.readOnlyClient()
			defer client.Close()
			version, err := takeover.VersionInTopics(ctx, client, prefix)
			return version, unreachable(client, err)
		},
	})
	if o.connector != nil {
		o.schemas = &registry.IDs{Registries: o.connector.Registries}
	}
	return err
}

// WriteSettings writes the settings in force as YAML, and then as comments what is made of each property of a connector.
func WriteSettings(ctx context.Context, options Options, w io.Writer) error {
	r := newReplay(options)
	refusal := r.resolve(ctx)
	if r.options.connector == nil && refusal != nil {
		return refusal
	}
	err := r.config.WriteYAML(w)
	if r.options.connector != nil && err == nil {
		_, err = fmt.Fprintln(w, "\n# The connector's properties:")
		for _, v := range r.options.connector.Verdicts {
			fmt.Fprintf(w, "# %-9s  %s\n", v.Kind, strings.Trim(strconv.Quote(strings.TrimSuffix(v.Name+": "+v.Why, ": ")), `"`))
		}
	}
	return cmp.Or(err, refusal)
}

// A purpose is what records are made for. Only publishing registers schemas.
type purpose uint8

const (
	toShow purpose = iota
	toCompare
	toPublish
)

func (r *replay) newDebezium(ctx context.Context, why purpose) (*debezium.Format, error) {
	d := &r.config.Output.Debezium
	o := debezium.Options{
		Topics: r.topics(), Connector: d.Connector, Release: connect.ParseRelease(d.Version),
		Decimals: d.DecimalHandlingMode, UnsignedBigints: d.BigintUnsignedHandlingMode, Binary: d.BinaryHandlingMode,
		TimePrecision: d.TimePrecisionMode, AdjustsYears: d.EnableTimeAdjuster, KeyColumns: d.MessageKeyColumns, Skipped: d.SkippedOperations,
		Tombstones: d.TombstonesOnDelete, TransactionMetadata: d.ProvideTransactionMetadata,
	}
	own := r.options.connector
	if own == nil {
		key, value := connector.JSONOf(d)
		o.Chain = connect.Chain{Key: key, Value: value, Headers: connect.SimpleHeader{}}
		if o.Release < 200 {
			o.SchemaNames = "avro"
		}
		return debezium.New(o)
	}
	o.Shaping, o.Chain = own.Shaping, own.Chain
	if why == toCompare {
		o.Frozen = time.Now()
	}
	ddl := takeover.NewDDL(r.config, r.log)
	o.SchemaID = func(s *connect.Subject, record *format.Record) (int64, error) {
		id, err := r.options.schemas.Of(ctx, registry.Wanted{Registry: s.Registry, Subject: s.Name, Schema: s.Schema}, why == toPublish,
			func() (bool, error) { return ddl.MayBeNew(ctx, s, record) })
		if err != nil {
			err = fmt.Errorf("the transaction at %s: %w", config.Position(record.Transaction.Position), err)
		}
		return id, err
	}
	return debezium.New(o)
}
