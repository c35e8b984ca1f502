package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"time"
)

// A worker stands in for Kafka Connect, with a connector that is past the archive's end. It answers at once, and notes how long that is stopped.
type worker struct {
	sync.Mutex
	config    map[string]string
	stoppedAt time.Time
	stopped   time.Duration
	offset    int
}

func (c *worker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	switch path.Base(r.URL.Path) {
	case "config":
		_ = json.NewEncoder(w).Encode(c.config) // the repair says if that fails
	case "connector-plugins":
		fmt.Fprintf(w, `[{"class":%q,"version":"3.7.0.Final"}]`, c.config["connector.class"])
	case "offsets":
		fmt.Fprintf(w, `{"offsets":[{"partition":{"server":%q},"offset":{"file":"mysql-bin.000099","pos":%d}}]}`, c.config["topic.prefix"], 4+c.offset)
	case "status":
		if c.stoppedAt.IsZero() {
			c.offset++
			fmt.Fprint(w, `{"connector":{"state":"RUNNING"},"tasks":[{"state":"RUNNING"}]}`)
		} else {
			fmt.Fprint(w, `{"connector":{"state":"STOPPED"},"tasks":[]}`)
		}
	case "stop":
		c.stoppedAt = time.Now()
	case "resume":
		c.stopped, c.stoppedAt = c.stopped+time.Since(c.stoppedAt), time.Time{}
	default:
		fmt.Fprint(w, `{"version":"4.1.0"}`)
	}
}

// leaveHoles writes the archive's topics less two stretches of 5,000 transactions, and a history.
const leaveHoles = `server=$(binlog2kafka dump $archive | head -1 | jq -r '.gtid | split(":")[0]')
write() { binlog2kafka run --listen "" $settings --partitions 6 --set output.debezium.topic_check=off --name $prefix-$1 $2 $3 $archive; }
write 1 --stop-gtids=$server:1-20000 && write 2 --after-gtids=$server:1-25000 --stop-gtids=$server:1-170000 && write 3 --after-gtids=$server:1-175000 &&
echo '{"source":{"server":"'$prefix'"},"position":{"file":"mysql-bin.000001","pos":4},"ddl":"SET character_set_server=utf8mb4"}' | kcat -P -b $broker -p 0 -t $prefix-history`

func timeRepair(ctx context.Context, s *settings, shape string) (whole sample, stopped float64, _ error) {
	c, prefix := new(worker), fmt.Sprint("repaired-", time.Now().UnixNano())
	text, err := os.ReadFile("connectors/" + shape + ".json")
	if err == nil {
		err = json.Unmarshal(text, &c.config)
	}
	if err != nil {
		return whole, 0, err
	}
	c.config["connector.class"] = "io.debezium.connector.mysql.MySqlConnector"
	c.config["topic.prefix"], c.config["schema.history.internal.kafka.topic"] = prefix, prefix+"-history"
	server := httptest.NewServer(c)
	defer server.Close()
	settings := "--brokers " + s.broker + " --connector " + server.URL + "/connectors/bench"
	whole, err = measure(ctx, s, trial{command{
		setup: strings.NewReplacer("$prefix", prefix, "$settings", settings, "$broker", s.broker).Replace(leaveHoles),
		line:  `binlog2kafka repair --yes --listen "" ` + settings + " $archive",
	}, "oltp"})
	if err == nil && c.stopped == 0 {
		err = fmt.Errorf("the repair of %s has found no hole", prefix)
	}
	return whole, c.stopped.Seconds(), err
}

func printRepairs(ctx context.Context, w io.Writer, s *settings) error {
	fmt.Fprint(w, "\n| `repair` of | Seconds | Stopped for | Share | Peak MiB |\n| --- | --: | --: | --: | --: |\n")
	for _, shape := range [][2]string{{"envelopes", "json"}, {"flattened Avro", "avro"}} {
		var wholes, stops []sample
		for range s.rounds {
			whole, stopped, err := timeRepair(ctx, s, shape[1])
			if err != nil {
				return err
			}
			wholes, stops = append(wholes, whole), append(stops, sample{seconds: stopped})
		}
		fmt.Fprintf(w, "| %s | %.2f | %.2f | %.2f | %.0f |\n", shape[0], wall.median(wholes), wall.median(stops), quantile(wall.ratios(stops, wholes), 0.5), peak(wholes))
	}
	return nil
}
