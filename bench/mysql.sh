# Sourced by the scripts that need a throwaway MySQL 8.4. $bin has its programs, and $home its files.
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
bin=$("$here/../.ci/install")/mysql-8.4/bin
home=$(mktemp -d)
server=("$bin/mysqld" --no-defaults --user="$(id -un)" --datadir="$home/data" --log-error="$home/log")
"${server[@]}" --initialize-insecure

sql() { "$bin/mysql" --no-defaults --default-character-set=utf8mb4 -uroot -S "$home/socket" -N "$@"; }

take_binlogs() {
  cp "$1"/mysql-bin.0* "$home/data/"
  (cd "$home/data" && printf './%s\n' mysql-bin.0* >mysql-bin.index)
}

start_mysql() {
  "${server[@]}" --socket="$home/socket" --mysqlx=OFF --log-bin=mysql-bin --gtid-mode=ON --enforce-gtid-consistency=ON "$@" &
  pid=$!
  for _ in $(seq 240); do sql -e 'SELECT 1' >/dev/null 2>&1 && break; sleep 0.5; done
}

stop_mysql() {
  kill -KILL "$pid"
  wait "$pid" 2>/dev/null || true
  rm -rf "$home"
}
