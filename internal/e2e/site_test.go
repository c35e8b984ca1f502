//go:build e2e

package e2e

import (
	"cmp"
	"database/sql"
	bin "encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/conformance"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// The forms of a site's connectors.
const (
	envelopes     = "envelopes"
	flattenedJSON = "flattened"
	flattenedAvro = "avro"
	outbox        = "outbox"
	twin          = "twin" // has envelopes, and is never stopped
)

// A site is a server with a random workload, and one worker with a connector of each form.
//
// Each change gives a row of item or outbox a version that no other has had. A row of flag is only ever 0 or 1.
type site struct {
	*testserver.MySQL
	t                 *testing.T
	address, registry string
	worker            *connector
	connectors        map[string]*connector
	archive           string // which lacks the file that created the tables
	schemas           map[uint32]string

	pool             *sql.DB
	random           *rand.Rand // of the workload
	version, created int
}

const siteTables = `CREATE DATABASE shop; USE shop;
	CREATE TABLE item (id INT PRIMARY KEY, version INT NOT NULL, note VARCHAR(20));
	CREATE TABLE flag (id INT PRIMARY KEY, version INT NOT NULL);
	CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype VARCHAR(20), aggregateid VARCHAR(20), payload VARCHAR(40));
	CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32) NOT NULL, data VARCHAR(2048));
	CREATE TABLE unwatched (id INT);
	INSERT INTO item WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 2 FROM n WHERE id < 79) SELECT id, 0, 'first' FROM n;
	FLUSH BINARY LOGS; PURGE BINARY LOGS TO 'mysql-bin.000002'`

func startSite(t *testing.T, debezium, gtids string, seed uint64, forms ...string) *site {
	t.Helper()
	s := &site{
		t: t, address: freeAddress(t), worker: newConnector(t, newTopic()), connectors: map[string]*connector{}, archive: t.TempDir(),
		schemas: map[uint32]string{}, random: rand.New(rand.NewPCG(seed, 26)),
	}
	s.MySQL = testserver.StartMySQL(t, "8.0", append(testserver.OnLoopback(s.address),
		"--default-time-zone=+00:00", "--gtid-mode="+gtids, "--enforce-gtid-consistency=ON")...)
	s.pool, s.worker.version = s.Pool(), debezium
	s.Run(siteTables)
	if slices.Contains(forms, flattenedAvro) {
		s.registry = startRegistry(t)
	}
	s.worker.startWorker("1000")
	for _, form := range forms {
		s.add(form)
	}
	s.awaitAll()
	return s
}

// add takes the place of the form's earlier connector.
func (s *site) add(form string) {
	s.created++
	name := fmt.Sprint("-", form, s.created)
	c := &connector{t: s.t, name: s.worker.name + name, url: s.worker.url + name, version: s.worker.version}
	s.connectors[form] = c
	s.connect(c, func() { c.create(s.address, s.properties(form, c.name)) })
}

func (s *site) properties(form, name string) map[string]string {
	properties := map[string]string{
		"snapshot.mode": "initial", "database.server.id": fmt.Sprint(100 + s.created), "database.include.list": "shop",
		"table.include.list": "shop.item,shop.flag,shop.signals", "signal.data.collection": "shop.signals", "incremental.snapshot.chunk.size": "7",
		"topic.creation.default.partitions": "3", "include.schema.changes": "false", "errors.max.retries": "0", "poll.interval.ms": "50",
		"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.delete.tombstone.handling.mode": "tombstone",
	}
	maps.Copy(properties, asJSON)
	if form == envelopes || form == outbox || form == twin {
		maps.DeleteFunc(properties, func(name, _ string) bool { return strings.HasPrefix(name, "transforms") })
	}
	switch form {
	case envelopes:
		properties["include.schema.changes"], properties["provide.transaction.metadata"] = "true", "true"
	case flattenedJSON:
		properties["key.converter.schemas.enable"], properties["value.converter.schemas.enable"] = "false", "false"
	case flattenedAvro:
		maps.Copy(properties, asAvro(s.registry))
	case outbox:
		maps.Copy(properties, map[string]string{
			"table.include.list": "shop.outbox", "signal.data.collection": "", "transforms": "outbox",
			"transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter", "transforms.outbox.route.topic.replacement": name + ".shop.${routedByValue}",
		})
	}
	return properties
}

// restartWorker kills it first, so its connectors send again what they had after their stored offsets.
func (s *site) restartWorker() {
	s.worker.killWorker()
	s.worker.startWorker("1000")
	for _, c := range s.connectors {
		c.url = s.worker.url + strings.TrimPrefix(c.name, s.worker.name)
	}
}

func (s *site) statement() string {
	id, flag := 1+s.random.IntN(80), 1+s.random.IntN(4)
	s.version++
	switch s.random.IntN(12) {
	case 0, 1:
		return fmt.Sprintf("DELETE FROM item WHERE id = %d", id)
	case 2:
		return fmt.Sprintf("UPDATE IGNORE item SET id = %d, version = %d WHERE id = %d", 1+s.random.IntN(80), s.version, id)
	case 3:
		return fmt.Sprintf("UPDATE item SET version = %d WHERE id BETWEEN %d AND %[2]d + 3", s.version, id)
	case 4, 5:
		return fmt.Sprintf("INSERT INTO flag VALUES (%d, 1) ON DUPLICATE KEY UPDATE version = 1 - version", flag)
	case 6:
		return s.event(flag)
	}
	return fmt.Sprintf("INSERT INTO item (id, version) VALUES (%d, %d) ON DUPLICATE KEY UPDATE version = %[2]d", id, s.version)
}

func (s *site) event(aggregate int) string {
	return fmt.Sprintf(`INSERT INTO outbox VALUES (%d, 'outbox', '%d', '{"id":%[1]d,"version":%[1]d}')`, s.version, aggregate)
}

func (s *site) transaction() error {
	statements := []string{"USE shop", "BEGIN"}
	for range 1 + s.random.IntN(4) {
		statements = append(statements, s.statement())
	}
	_, err := s.pool.ExecContext(s.t.Context(), strings.Join(append(statements, "COMMIT"), "; "))
	return err
}

func (s *site) write(transactions int) {
	for range transactions {
		require.NoError(s.t, s.transaction())
	}
}

// while keeps writing for as long as something takes.
func (s *site) while(do func()) {
	var isDone atomic.Bool
	failed := make(chan error)
	go func() {
		var err error
		for ; err == nil && !isDone.Load(); time.Sleep(100 * time.Millisecond) {
			err = s.transaction()
		}
		failed <- err
	}()
	defer func() {
		isDone.Store(true)
		require.NoError(s.t, <-failed)
	}()
	do()
}

// position returns the server's, as fields of an offset.
func (s *site) position() (file string, offset int64, gtids string) {
	status := s.Select("SHOW MASTER STATUS")[0]
	offset, err := strconv.ParseInt(status[1], 10, 64)
	require.NoError(s.t, err)
	return status[0], offset, status[4]
}

// awaitAll writes what every connector captures, and waits until each has stored an offset there.
func (s *site) awaitAll() { s.awaitOnly(slices.Collect(maps.Keys(s.connectors))...) }

func (s *site) awaitOnly(forms ...string) {
	s.t.Helper()
	file, offset, _ := s.position()
	s.version++
	s.Run(fmt.Sprintf("BEGIN; REPLACE INTO item (id, version) VALUES (0, %d); %s; COMMIT", s.version, s.event(0)))
	for _, form := range forms {
		s.connectors[form].await("/offsets", func(offsets string) bool {
			own := gjson.Get(offsets, "offsets.0.offset")
			return cmp.Or(strings.Compare(own.Get("file").Str, file), cmp.Compare(own.Get("pos").Int(), offset)) >= 0 && !own.Get("snapshot").Exists()
		})
	}
}

// archiveAll closes the server's file, and copies those that the archive lacks. It returns the name of the next.
func (s *site) archiveAll() (open string) {
	s.Run("FLUSH BINARY LOGS")
	files := s.Select("SHOW BINARY LOGS")
	for _, file := range files[:len(files)-1] {
		data, err := os.ReadFile(filepath.Join(s.Binlogs, file[0]))
		require.NoError(s.t, err)
		require.NoError(s.t, os.WriteFile(filepath.Join(s.archive, ".partial"), data, 0o600))
		require.NoError(s.t, os.Rename(filepath.Join(s.archive, ".partial"), filepath.Join(s.archive, file[0])))
	}
	return files[len(files)-1][0]
}

func (s *site) dump() string {
	return save(s.t, s.Tool("mysqldump", "--single-transaction", "--source-data=2", "--databases", "shop"))
}

// A versions has the version of each row, by a name such as "item 7".
type versions map[string]string

// selected returns the rows that the topics of a form should end with.
func (s *site) selected(form string) versions {
	query, found := "SELECT CONCAT('item ', id), version FROM item UNION SELECT CONCAT('flag ', id), version FROM flag", versions{}
	if form == outbox {
		query = "SELECT CONCAT('outbox ', id), id FROM outbox"
	}
	for _, row := range s.Select(query) {
		found[row[0]] = row[1]
	}
	return found
}

// rowOf returns "" for a record of none of the workload's tables, and no version for one that deletes.
func (s *site) rowOf(r *conformance.Record) (row, version string) {
	_, table, _ := strings.Cut(r.Topic, ".shop.")
	key, value := s.decoded(r.Key), s.decoded(r.Value)
	switch {
	case table == outbox:
		key, value = gjson.Parse(value.Str), gjson.Parse(value.Str)
	case table != "item" && table != "flag":
		return "", ""
	case value.Get("op").Exists():
		value = value.Get("after")
	}
	return table + " " + key.Get("id").Raw, value.Get("version").Raw
}

func (s *site) decoded(data string) gjson.Result {
	if !strings.HasPrefix(data, "\x00") {
		return gjson.Parse(cmp.Or(gjson.Get(data, "payload").Raw, data))
	}
	id := bin.BigEndian.Uint32([]byte(data[1:5]))
	if s.schemas[id] == "" {
		request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, fmt.Sprint(s.registry, "/apis/registry/v2/ids/contentIds/", id), http.NoBody)
		require.NoError(s.t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(s.t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(s.t, err)
		s.schemas[id] = string(answer)
	}
	return gjson.ParseBytes(testrun.AvroAsJSON(s.t, s.schemas[id], []byte(data[5:])))
}

// last returns what a consumer ends with.
func (s *site) last(records []conformance.Record) versions {
	found := versions{}
	for i := range records {
		if row, version := s.rowOf(&records[i]); version == "" {
			delete(found, row)
		} else {
			found[row] = version
		}
	}
	return found
}

func (s *site) records(name string) []conformance.Record {
	return under(s.t, s.connectors[name].name+".shop.")
}
