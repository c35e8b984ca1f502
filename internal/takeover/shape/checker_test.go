package shape_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/binlogtest"
	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

const (
	first  = "mysql-bin.000001"
	second = "mysql-bin.000002"
	topic  = testrun.Topic
)

// stoppedConnector fills the topics as a recorded connector had when it stopped. It returns those records, and settings for its hole.
func stoppedConnector(c *testrun.Cluster, name string) (before []conformance.Record, with func(...string) config.Config) {
	path := func(file string) string { return binlogtest.Path("pipelines", name, file) }
	before = conformance.Records(c.T, binlogtest.Read(c.T, path("before.jsonl")))
	testserver.Produce(c.T, c.ListenAddrs(), before)
	return before, func(keysAndValues ...string) config.Config {
		return testrun.Settings(c.T, path("../binlogs"), append([]string{
			"output.format", "debezium", "kafka.topic", filepath.Base(name), "kafka.create.enabled", "true", "kafka.create.partitions", "6",
			"source.schema", path("history.json.gz"), "source.start.debezium_offset", path("offset.json"),
		}, keysAndValues...)...)
	}
}

func requireRefusal(c *testrun.Cluster, s config.Config, before []conformance.Record, mentions ...string) (message string) {
	c.T.Helper()
	_, err := c.TryWith(s)
	testrun.RequireKind(c.T, exporter.Settings, err, mentions...)
	require.Len(c.T, c.Under(s.Kafka.Topic), len(before), "nothing is written")
	return err.Error()
}

func TestForgottenColumnSettingsStopTheRunBeforeItsFirstWrite(t *testing.T) {
	c := testrun.NewCluster(t)
	before, with := stoppedConnector(c, "shop-3.7/columns")
	message := requireRefusal(c, with("filter.include", "shop.customer,shop.order_*"), before, `"columns.shop.customer"`,
		`no field "avatar"`, "filter.columns.drop", `"email" is masked`, `"tax_number" is masked`, `"bio" is cut short`)
	assert.NotContains(t, message+c.Log.String(), "example.com")

	hidden := []string{
		"filter.columns.drop", "shop.customer.avatar*,*.*.weight", "filter.columns.mask", "shop.customer.email,shop.customer.tax_number,shop.customer.bio",
		"filter.include", "shop.customer,shop.order_*",
	}
	requireRefusal(c, with(hidden...), before, `"columns.shop.order_0`, "column.propagate.source.type", "allow_other_shape")
	assert.Positive(t, c.RunWith(with(append(hidden, "output.debezium.allow_other_shape", "shop.order_*")...)).Records)
	assert.Contains(t, c.Log.String(), "source.query")
	assert.NotContains(t, fmt.Sprint(c.Under("columns.")[len(before):]), `"email":"zoe@`)
}

func TestOtherConvertersAndVersionsAreRefused(t *testing.T) {
	for name, given := range map[string]struct{ settings, mentions []string }{
		"shop-3.7/textkeys": {[]string{"output.debezium.schemas", "false"}, []string{"StringConverter", `"balance"`, "decimal_format"}},
		"shop-2.5/plain":    {nil, []string{`Debezium "2.5.4.Final"`, `"ts_ns" "ts_us"`}},
	} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			before, with := stoppedConnector(c, name)
			requireRefusal(c, with(given.settings...), before, given.mentions...)
		})
	}
}

func TestTheRightSettingsPassAndAnEmptyTopicIsSaidToBeUnchecked(t *testing.T) {
	c := testrun.NewCluster(t)
	_, with := stoppedConnector(c, "shop-3.7/plain")
	c.RunWith(with())
	assert.Equal(t, 1, strings.Count(c.Log.String(), "shape is unchecked"))
	assert.Regexp(t, "shape is unchecked.*table=shop.order_03", c.Log.String())
}

// splitAt returns the records that Debezium wrote for a case before one of its transactions, and settings that start there.
func splitAt(t *testing.T, name conformance.DebeziumCase, transaction conformance.Message) (sent []conformance.Record, start []string) {
	t.Helper()
	sent = testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool {
		return s.Table != "" && (s.File < transaction.File || s.File == transaction.File && s.Pos < transaction.Offset)
	})
	at := config.Position{File: transaction.File, Offset: transaction.Offset}
	return sent, []string{"source.start.position", at.String()}
}

// The cases have every type, mode and kind of key, and DDL between a table's rows.
func TestNoRecordOfDebeziumsIsTakenForAnotherShape(t *testing.T) {
	for _, name := range conformance.DebeziumCases(t) {
		if name.Path("offset.json") != "" || name == "types-mariadb" { // that has one transaction for each table
			continue
		}
		t.Run(string(name), func(t *testing.T) {
			c, matched := testrun.NewCluster(t), 0
			var there []conformance.Record
			for _, transaction := range testrun.TransactionsOf(t, name) {
				sent, start := splitAt(t, name, transaction)
				more := slices.DeleteFunc(slices.Clone(sent), func(r conformance.Record) bool {
					at := slices.IndexFunc(there, func(old conformance.Record) bool { return old.Key == r.Key && old.Value == r.Value })
					if at >= 0 {
						there = slices.Delete(there, at, at+1)
					}
					return at >= 0
				})
				there = sent
				if len(more) == 0 {
					continue
				}
				testserver.Produce(t, c.ListenAddrs(), more)
				found, err := c.Verify(testrun.CaseSettings(t, name, start...))
				if strings.HasPrefix(string(name), "evolution") && err != nil && strings.Contains(err.Error(), `no field "code"`) {
					// app.item is dropped and made with other columns, which can't be told from columns that the connector hides.
					require.ErrorContains(t, err, "made anew")
					found, err = c.Verify(testrun.CaseSettings(t, name, append(start, "output.debezium.allow_other_shape", "app.item")...))
				}
				require.NoError(t, err, start)
				if slices.ContainsFunc(found.Topics, func(load exporter.TopicLoad) bool { return load.Check == exporter.TopicMatches }) {
					matched++
				}
			}
			assert.Positive(t, matched)
			assert.NotContains(t, c.Log.String(), "partitioner of its own")
		})
	}
}

func TestEachSettingThatShapesRecordsIsFoundOut(t *testing.T) {
	for name, wrong := range map[conformance.DebeziumCase][][3]string{
		"modes-text": { // with schemas
			{"decimal_handling_mode", "precise"}, {"bigint_unsigned_handling_mode", "long"}, {"binary_handling_mode", "base64"},
			{"time_precision_mode", "adaptive_time_microseconds"}, {"provide_transaction_metadata", "false"}, {"connector", "mariadb"},
			{"replace_null_with_default", "false"},
		},
		"modes-double": {
			{"decimal_handling_mode", "precise"}, {"decimal_handling_mode", "string"}, {"bigint_unsigned_handling_mode", "precise"},
			{"binary_handling_mode", "hex"}, {"time_precision_mode", "connect"}, {"message_key_columns", ""},
		},
		"keys":    {{"tombstones_on_delete", "false"}, {"decimal_format", "numeric"}, {"decimal_handling_mode", "string"}},
		"keys-36": {{"message_key_columns", "shop.item:v"}},
	} {
		for _, setting := range wrong {
			t.Run(string(name)+"/"+setting[0]+"="+setting[1], func(t *testing.T) {
				c, s := testrun.NewCluster(t), testrun.CaseSettings(t, name, "output.debezium."+setting[0], setting[1])
				// The connector's records are made to be older than the archive, so that none overlaps it.
				older := testrun.SentBy(t, name, func(_ *conformance.Record, s *format.Source) bool { return s.Table != "" && s.File == second })
				for i := range older {
					older[i].Value = gtidField.ReplaceAllString(strings.Replace(older[i].Value, second, first, 1), `"gtid":null`)
				}
				testserver.Produce(t, c.ListenAddrs(), older)
				requireRefusal(c, s, older, setting[0], "differ from those that this run would add")
			})
		}
	}
}

// A madeUpTopic has what a connector with no schemas wrote of d.t, in a file before the archive.
func madeUpTopic(c *testrun.Cluster, folder string, rows ...string) (before []conformance.Record, s config.Config) {
	s = c.Settings(folder, "output.format", "debezium", "output.debezium.schemas", "false", "kafka.create.enabled", "true")
	like := testrun.Records(c.T, s)
	template := like[slices.IndexFunc(like, func(r conformance.Record) bool { return r.Topic == topic+".d.t" })]
	for _, row := range rows {
		record := template
		_, rest, _ := strings.Cut(record.Value, `,"source":`)
		record.Value = `{"before":null,"after":` + row + `,"source":` + strings.Replace(rest, second, first, 1)
		before = append(before, record)
	}
	testserver.Produce(c.T, c.ListenAddrs(), before)
	return before, s
}

func TestAMaskShowsWithoutSchemasToo(t *testing.T) {
	const hash = "9f86d081884c7d659a2feaa0c55ad015"
	for name, given := range map[string]struct {
		theirs, ours string
		isRefused    bool
	}{
		"asterisks": {"********", "ana@example.com", true}, "a hash": {hash, "ana@example.com", true},
		"a column of hashes": {hash, hash[2:] + "00", false}, "clear": {"bo@example.com", "ana@example.com", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := testrun.NewCluster(t)
			log := testrun.NewLog().Begin().TableMap("d", "other").Rows(1, 1, "").Commit().Transaction(1, 1, "").Transaction(2, 1, given.ours)
			before, s := madeUpTopic(c, binlogtest.Files{second: log.Bytes}.Write(t), fmt.Sprintf(`{"id":0,"text":%q}`, given.theirs))
			if given.isRefused {
				requireRefusal(c, s, before, `"text" is masked`, "filter.columns.mask")
				s.Filter.Columns.Mask, s.Filter.Columns.AssumeNoneGenerated = []string{"d.t.text"}, true
			}
			assert.Equal(t, int64(3), c.RunWith(s).Records)
		})
	}
}

func TestOnlyDDLInBetweenExplainsANewColumn(t *testing.T) {
	const add = " ADD text LONGTEXT CHARACTER SET utf8mb4"
	for name, given := range map[string]struct {
		ddl       []string
		isRefused bool
	}{
		"none":                    {nil, true},
		"an ALTER":                {[]string{"ALTER TABLE t" + add}, false},
		"another table's":         {[]string{"ALTER TABLE u" + add}, true},
		"another column's":        {[]string{"ALTER TABLE t MODIFY id INT"}, true},
		"an online schema change": {[]string{"CREATE TABLE _t_gho LIKE t", "ALTER TABLE _t_gho" + add, "RENAME TABLE t TO _t_del, _t_gho TO t"}, false},
		"a bare swap":             {[]string{"CREATE TABLE _t_gho LIKE t", "RENAME TABLE t TO _t_del, _t_gho TO t"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			c, log := testrun.NewCluster(t), testrun.NewLog()
			for _, sql := range given.ddl {
				log.Query(sql)
			}
			log.Transaction(1, 1, "new").Query("ALTER TABLE t DROP text").Query("ALTER TABLE t" + add)
			before, s := madeUpTopic(c, binlogtest.Files{second: log.Bytes}.Write(t), `{"id":0}`)
			if given.isRefused {
				requireRefusal(c, s, before, `no field "text"`)
			} else {
				assert.Equal(t, int64(1), c.RunWith(s).Records)
			}
		})
	}
}

func TestATableThatArrivesLaterIsCheckedThen(t *testing.T) {
	c, log := testrun.NewCluster(t), testrun.NewLog().Begin().TableMap("d", "other").Rows(1, 1, "").Commit()
	early := binlogtest.Files{second: log.Bytes}.Write(t)
	_, s := madeUpTopic(c, binlogtest.Files{second: log.Transaction(1, 1, "secret").Bytes}.Write(t), `{"id":0}`)
	first := s
	first.Source.Paths = []string{early}
	c.RunWith(first)
	requireRefusal(c, s, c.Under(topic), `no field "text"`)
}

func TestAChangeThatATopicHasMustBeEqual(t *testing.T) {
	const name conformance.DebeziumCase = "resume-after"
	for mention, spoil := range map[string]func(*conformance.Record){
		`"state" has another value`: func(r *conformance.Record) { r.Value = stateField.ReplaceAllString(r.Value, `"state":"secret"`) },
		`"state" is masked`:         func(r *conformance.Record) { r.Value = stateField.ReplaceAllString(r.Value, `"state":"****"`) },
		"another partition":         func(r *conformance.Record) { r.Partition = (r.Partition + 1) % 6 },
	} {
		t.Run(mention, func(t *testing.T) {
			c := testrun.NewCluster(t)
			sent := testrun.SentBy(t, name, func(r *conformance.Record, _ *format.Source) bool { return r.Key == `{"id":5}` })[:1]
			spoil(&sent[0])
			testserver.Produce(t, c.ListenAddrs(), sent)
			assert.NotContains(t, requireRefusal(c, testrun.CaseSettings(t, name), sent, mention, "resume-after.depot.parcel"), "secret")
		})
	}
}

var gtidField, stateField = regexp.MustCompile(`"gtid":"[^"]*"`), regexp.MustCompile(`"state":"[^"]*"`)
