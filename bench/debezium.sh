# Sourced by the scripts that time Debezium. They set $name, $brokers and $port, and $shape to a file of connectors/.
source "$(dirname "${BASH_SOURCE[0]}")/mysql.sh"
api() { curl -sS --fail-with-body --noproxy '*' -X "$1" -H 'Content-Type: application/json' ${3:+-d "$3"} "$url/connectors$2"; }

serve() {
  start_mysql --bind-address=127.0.0.1 --port="$port" --default-time-zone=+00:00 "$@"
  trap '"$here/../.ci/connect" stop "$home/connect"; stop_mysql' EXIT
}

# create_connector takes its snapshot.mode, and leaves it stopped.
create_connector() {
  url=$("$here/../.ci/connect" start "$home/connect" "$brokers")
  api POST '' "$(jq -n --arg name "$name" --arg brokers "$brokers" --arg port "$port" --arg mode "$1" --slurpfile shape "$here/connectors/$shape.json" '{
    name: $name, initial_state: "STOPPED", config: ($shape[0] + {
    "connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": $name, "snapshot.mode": $mode,
    "database.hostname": "127.0.0.1", "database.port": $port, "database.user": "root", "database.server.id": "99", "database.ssl.mode": "disabled",
    "schema.history.internal.kafka.bootstrap.servers": $brokers, "schema.history.internal.kafka.topic": "history-\($name)",
    "gtid.ignore.on.recovery": "true", "max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10",
    "producer.override.batch.size": "500000", "producer.override.linger.ms": "20", "producer.override.compression.type": "lz4"})}')" >/dev/null
  sleep 2
}

# run_until resumes the connector, and stops it once its offset passes a test of jq's.
run_until() {
  api PUT "/$name/resume"
  until api GET "/$name/offsets" | jq -e ".offsets[0].offset | $1" >/dev/null; do
    sleep 2
    if api GET "/$name/status" | jq -er '.tasks[].trace // empty' >&2; then exit 1; fi
  done
  api PUT "/$name/stop"
}

# record_times prints the time of each of its records in milliseconds, in order.
record_times() {
  for topic in $(kcat -b "$brokers" -LJ | jq -r ".topics[].topic | select(startswith(\"$name.\"))"); do
    kcat -b "$brokers" -C -e -q -t "$topic" -f '%T\n'
  done | sort -n
}
