package takeover_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/registry"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
)

func settingsOf(o *testrun.Outage, keysAndValues ...string) config.Config {
	return testrun.PipelineSettings(o.Cluster.T, o.Pipeline, o.File, keysAndValues...)
}

// stoppedPipelines leaves out one that sent the frames of a transaction twice, and those that are about options of records.
func stoppedPipelines(t *testing.T) []string {
	return slices.DeleteFunc(testrun.Pipelines(t), func(name string) bool {
		return !strings.Contains(name, "-") || name == "shop-2.7/plain" || strings.HasPrefix(name, "options")
	})
}

// someStart returns the first few records of each partition, as a connector's producer may have got through with.
func someStart(records []conformance.Record, seed uint64) (sent []conformance.Record) {
	type partition struct {
		topic string
		index int32
	}
	random, isCut := rand.New(rand.NewPCG(seed, 1)), map[partition]bool{}
	for _, r := range records {
		p := partition{r.Topic, r.Partition}
		isCut[p] = isCut[p] || random.IntN(4) == 0 || r.Key == ""
		if !isCut[p] {
			sent = append(sent, r)
		}
	}
	return sent
}

func TestWhatAConnectorHasSentAfterItsOffsetIsFoundByContent(t *testing.T) {
	for i, name := range stoppedPipelines(t) {
		for how, choose := range map[string]func([]conformance.Record) []conformance.Record{
			"nothing": func([]conformance.Record) []conformance.Record { return nil },
			"some":    func(all []conformance.Record) []conformance.Record { return someStart(all, uint64(i)) },
			"all":     func(all []conformance.Record) []conformance.Record { return all },
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				o := testrun.NewOutage(t, name)
				sent := choose(o.Expected)
				o.Send(sent)
				result := o.Cluster.RunWith(settingsOf(o))
				assert.EqualValues(t, len(o.Expected)-len(sent), result.Records)
				o.Same(t, slices.Concat(o.Before, o.Expected), o.Written())
			})
		}
	}
}

func TestAConnectorThatWasRestartedPastTheHoleIsFoundOut(t *testing.T) {
	for _, name := range []string{"shop-3.7/plain", "shop-1.9/avro", "more-3.7/avro"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			var later []conformance.Record
			for i, r := range o.Expected[1:] {
				if r.Topic == o.Expected[i].Topic && r.Partition == o.Expected[i].Partition {
					later = append(later, r)
				}
			}
			o.Send(later)
			_, err := o.Cluster.TryWith(settingsOf(o))
			testrun.RequireKind(t, exporter.Settings, err, "restarted past the hole")
			assert.Len(t, o.Written(), len(o.Before)+len(later))
		})
	}
}

func TestSettingsThatAreNotTheTopicsAreRefusedForEveryConverter(t *testing.T) {
	const asJSON, text = "org.apache.kafka.connect.json.JsonConverter", "org.apache.kafka.connect.storage.StringConverter"
	for _, c := range []struct{ name, overrides, mention string }{
		{"shop-3.7/flat", "transforms=", "flattened"},
		{"shop-3.7/flat", "decimal.handling.mode=string", "decimal"},
		{"shop-3.7/flat", "column.exclude.list=shop.customer.email", "email"},
		{"shop-3.7/flat", "key.converter=" + text, "key"},
		{"shop-3.7/flat", "value.converter.schemas.enable=true", "schemas"},
		{"shop-3.7/textkeys", "key.converter=" + asJSON, "key"},
		{"shop-3.7/columns", "column.exclude.list=", "column.exclude.list"},
		{"more-3.7/avroflat", "value.converter=" + asJSON, "Avro"},
		{"more-3.7/avroflat", "decimal.handling.mode=double", "balance"},
		{"more-3.7/avro", "column.exclude.list=shop.customer.email", "email"},
	} {
		t.Run(c.name+"/"+c.overrides, func(t *testing.T) {
			o := testrun.NewOutage(t, c.name)
			schemas := len(o.Registry.Versions())
			_, err := o.Cluster.TryWith(settingsOf(o, "connector.overrides", c.overrides))
			testrun.RequireKind(t, exporter.Settings, err, c.mention)
			assert.Len(t, o.Written(), len(o.Before))
			require.Len(t, o.Registry.Versions(), schemas)
		})
	}
}

func TestOnlySchemasThatTheHoleMadeNewAreRegistered(t *testing.T) {
	for _, name := range []string{"more-3.7/avro", "more-3.7/avroflat", "shop-1.9/avro", "shop-2.7/avro"} {
		t.Run(name, func(t *testing.T) {
			o := testrun.NewOutage(t, name)
			o.File, o.Registry = o.Serve(t, o.Schemas[:o.SchemasKnown])
			_, err := o.Cluster.Verify(settingsOf(o))
			require.NoError(t, err)
			require.Len(t, o.Registry.Versions(), o.SchemasKnown)

			o.Cluster.RunWith(settingsOf(o))
			texts := func(all []registry.Stored) (texts []string) {
				for _, s := range all {
					var schema any
					require.NoError(t, json.Unmarshal([]byte(s.Schema), &schema))
					texts = append(texts, fmt.Sprint(s.Subject, schema))
				}
				return texts
			}
			assert.Greater(t, len(o.Registry.Versions()), o.SchemasKnown)
			assert.Subset(t, texts(o.Schemas), texts(o.Registry.Versions()), "the connector went on to register the same")
		})
	}
}

func TestAMissingSchemaIsRefusedWhereTheConverterMayNotRegister(t *testing.T) {
	o := testrun.NewOutage(t, "more-3.7/avroflat")
	o.File, o.Registry = o.Serve(t, o.Schemas[:o.SchemasKnown])
	_, err := o.Cluster.TryWith(settingsOf(o, "connector.overrides", "value.converter.auto.register.schemas=false"))
	testrun.RequireKind(t, exporter.Settings, err, "may not register")
	assert.Len(t, o.Registry.Versions(), o.SchemasKnown)
}
