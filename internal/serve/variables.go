package serve

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/release"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/parser/charset"
)

// timeouts are a server's defaults.
var timeouts = map[string]time.Duration{
	"wait_timeout": 8 * time.Hour, "interactive_timeout": 8 * time.Hour, "net_read_timeout": 30 * time.Second, "net_write_timeout": time.Minute,
}

// usual has what clients ask for and no log shows.
var usual = map[string]string{
	"version_comment": "binlog2kafka serve", "license": "Apache-2.0", "log_bin": "ON", "log_slave_updates": "ON", "read_only": "ON",
	"time_zone": "+00:00", "system_time_zone": "UTC", "sql_mode": "STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION", "init_connect": "",
	"autocommit": "ON", "auto_increment_increment": "1", "performance_schema": "OFF", "query_cache_size": "0", "query_cache_type": "OFF",
	"character_set_client": "utf8mb4", "character_set_connection": "utf8mb4", "character_set_results": "utf8mb4", "collation_connection": "utf8mb4_general_ci",
	"transaction_isolation": "REPEATABLE-READ", "tx_isolation": "REPEATABLE-READ", "transaction_read_only": "OFF", "tx_read_only": "OFF",
	"max_allowed_packet": "1073741824", "net_buffer_length": "16384", "binlog_rows_query_log_events": "OFF",
}

// collations has the names of the servers' defaults.
var collations = map[uint16]string{8: "latin1_swedish_ci", 33: "utf8_general_ci", 45: "utf8mb4_general_ci", 255: "utf8mb4_0900_ai_ci"}

func either(holds bool, yes, no string) string { return map[bool]string{true: yes, false: no}[holds] }

// variables takes what came before the first file, and all up to the end.
func (t *traits) variables(purged *parser.GTIDSet, end *archive.History) map[string]string {
	v, isNew := maps.Clone(usual), !t.format.MariaDB && release.Of(t.format.ServerVersion).AtLeast(8, 0, 0)
	for name, timeout := range timeouts {
		v[name] = strconv.Itoa(int(timeout.Seconds()))
	}
	v["version"], v["server_id"] = t.format.ServerVersion, strconv.FormatUint(uint64(t.serverID), 10)
	v["default_authentication_plugin"] = either(isNew, mysql.AUTH_CACHING_SHA2_PASSWORD, mysql.AUTH_NATIVE_PASSWORD)
	v["binlog_checksum"] = either(t.format.Checksums, "CRC32", "NONE")
	v["binlog_format"] = either(t.hasStatements, either(t.hasRows, "MIXED", "STATEMENT"), "ROW")
	v["binlog_row_image"], v["binlog_row_metadata"] = either(t.lacksColumns, "MINIMAL", "FULL"), either(t.hasNames, "FULL", "MINIMAL")
	v["character_set_server"], v["collation_server"] = either(isNew, "utf8mb4", "latin1"), collations[t.collation]
	if known := charset.ByCollation(uint32(t.collation)); known != nil {
		v["character_set_server"] = known.String()
	}
	if t.format.MariaDB {
		state, _ := end.All.MarshalText() // it can't fail
		v["gtid_binlog_state"], v["gtid_binlog_pos"], v["gtid_current_pos"] = string(state), end.All.String(), end.All.String()
		v["gtid_domain_id"], v["gtid_strict_mode"], v["log_bin_compress"] = strconv.FormatUint(uint64(t.domain), 10), "OFF", "OFF"
		return v
	}
	hasGTIDs := t.hasGTIDs || t.transactions == 0 && !end.All.IsEmpty()
	v["gtid_mode"], v["enforce_gtid_consistency"] = either(hasGTIDs, "ON", "OFF"), either(hasGTIDs, "ON", "OFF")
	v["gtid_purged"], v["gtid_executed"] = purged.String(), end.All.String()
	v["server_uuid"] = cmp.Or(t.uuid, uuid.NewSHA1(uuid.NameSpaceOID, []byte("binlog2kafka "+v["server_id"])).String())
	v["binlog_row_value_options"], v["binlog_transaction_compression"] = either(t.hasPartialJSON, "PARTIAL_JSON", ""), either(t.hasCompression, "ON", "OFF")
	return v
}
