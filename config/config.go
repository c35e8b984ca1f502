// Package config holds binlog2kafka's settings, and reads them in layers: the
// defaults, a YAML file, the environment, then flags. docs/settings.md is
// made from the comments of the fields.
package config

import (
	"cmp"
	"time"
)

// Config is every setting. Start from [Default] or [Load].
type Config struct {
	// Name is the pipeline's name, which is its transactional id and the key of its checkpoint. The default is the topic.
	Name      string    `koanf:"name"`
	Connector Connector `koanf:"connector"`
	Source    Source    `koanf:"source"`
	Storage   Storage   `koanf:"storage"`
	Filter    Filter    `koanf:"filter"`
	Output    Output    `koanf:"output"`
	Kafka     Kafka     `koanf:"kafka"`
	RateLimit RateLimit `koanf:"rate_limit"`
	Memory    Memory    `koanf:"memory"`
	Spill     Spill     `koanf:"spill"`
	Audit     Audit     `koanf:"audit"`
	Fetch     Fetch     `koanf:"fetch"`
	Serve     Serve     `koanf:"serve"`
	Metrics   Metrics   `koanf:"metrics"`
	Log       Log       `koanf:"log"`

	given map[string]bool // the keys that a layer has set, if a connector could set them too
}

// Source says what to read, and which losses to go past.
type Source struct {
	// Paths is the list of files, folders, globs and buckets to read. A command's arguments set it too.
	Paths []string `koanf:"paths"`
	// Keyring is MySQL's keyring file, for encrypted binlogs.
	Keyring string `koanf:"keyring"`

	// Follow keeps the run going at the archive's end, to wait for more.
	Follow bool `koanf:"follow"`
	// PollInterval is how often a run that follows looks for more.
	PollInterval time.Duration `koanf:"poll_interval"`
	// SettleTime is how long a run that follows waits before it takes an unclosed file for a crash's, or an allowed gap for final.
	SettleTime time.Duration `koanf:"settle_time"`

	// Schema is the list of files and folders that have table definitions.
	Schema []string `koanf:"schema"`
	// SchemaDatabase is the database of the tables whose file names none.
	SchemaDatabase string `koanf:"schema_database"`
	// SchemaAt is when the definitions were taken: at `FILE:OFFSET`, at a GTID set, or at the archive's `start` or `end`. The default is what
	// the dump records.
	SchemaAt string `koanf:"schema_at"`
	// LowerCaseTableNames is what the server had as `lower_case_table_names`.
	LowerCaseTableNames int `koanf:"lower_case_table_names"`
	// RequireNames stops the run at a table whose columns have no known names.
	RequireNames bool `koanf:"require_names"`
	// AssumeSigned takes an integer for signed where neither the log nor a definition says. Otherwise a value with two readings gets both.
	AssumeSigned bool `koanf:"assume_signed"`
	// AssumeServerCharset takes the server's character set for that of a database whose own is unknown. Otherwise text that depends on
	// it stops the run.
	AssumeServerCharset bool `koanf:"assume_server_charset"`
	// AlibabaRowIDs takes the server for Alibaba RDS, which adds a hidden column to a table with no key.
	AlibabaRowIDs bool `koanf:"alibaba_row_ids"`

	// Snapshot is a dump whose rows go out before the log.
	Snapshot string `koanf:"snapshot"`
	// SnapshotTimeZone is the zone of a dump that doesn't name its own, such as `Europe/Berlin` or `+01:00`.
	SnapshotTimeZone string `koanf:"snapshot_time_zone"`
	// SnapshotCharset is the character set of a dump that doesn't name its own, such as `latin1`.
	SnapshotCharset string `koanf:"snapshot_charset"`

	// AssumeBackslashEscapes assumes that the server of a dump by mydumper before 0.16 didn't have `NO_BACKSLASH_ESCAPES`.
	AssumeBackslashEscapes bool `koanf:"assume_backslash_escapes"`

	Start Start `koanf:"start"`
	Stop  Stop  `koanf:"stop"`

	// AllowGaps lets the run go on past missing transactions. Each gap is logged and counted.
	AllowGaps bool `koanf:"allow_gaps"`
	// AllowPartialDump accepts a snapshot that lacks rows, or tables that the log changes.
	AllowPartialDump bool `koanf:"allow_partial_dump"`
	// AllowMissingColumns publishes a snapshot's rows without the columns that it leaves out.
	AllowMissingColumns bool `koanf:"allow_missing_columns"`
	// AllowQuestionMarks believes a `?` in a dump whose character set may have put it in the place of another character.
	AllowQuestionMarks bool `koanf:"allow_question_marks"`
	// AllowRolledBackStatements lets the run go on past DML that was logged as text and rolled back.
	AllowRolledBackStatements bool `koanf:"allow_rolled_back_statements"`
	// AllowUnpreparedCommits lets the run go on past an XA COMMIT whose PREPARE is not in the archive.
	AllowUnpreparedCommits bool `koanf:"allow_unprepared_commits"`
}

// Start says which transactions to begin with. All that is given must hold.
type Start struct {
	// Position is the first transaction's `FILE:OFFSET`, or a `FILE` to start with.
	Position string `koanf:"position"`
	// Time leaves out what was committed before this time, which is in UTC unless it has a zone.
	Time string `koanf:"time"`
	// AfterGTIDs is a set of transactions to leave out.
	AfterGTIDs string `koanf:"after_gtids"`
	// DebeziumOffset is a file with a connector's offset, as Kafka Connect returns it. No other start goes with it.
	DebeziumOffset string `koanf:"debezium_offset"`
}

// Stop says where to end. The first that is reached does.
type Stop struct {
	// Position ends the run before the transaction at this `FILE:OFFSET`.
	Position string `koanf:"position"`
	// Time ends the run before the first transaction that was committed then or later.
	Time string `koanf:"time"`
	// GTIDs ends the run once all of this set has been read.
	GTIDs string `koanf:"gtids"`
}

// Filter says which tables and columns go out.
type Filter struct {
	// Include is the tables to publish, as `db.table` globs. The default is all but the server's own.
	Include []string `koanf:"include"`
	// Exclude is the tables to leave out, as `db.table` globs.
	Exclude []string `koanf:"exclude"`
	// Statements is what to do with DML that was logged as text, under a filter or in a row format.
	Statements string  `koanf:"statements" oneof:"error keep drop"`
	Columns    Columns `koanf:"columns"`
}

// Columns has db.table.column globs.
type Columns struct {
	// Drop is the columns to leave out, as `db.table.column` globs.
	Drop []string `koanf:"drop"`
	// Mask is the columns whose values become `***`.
	Mask []string `koanf:"mask"`
	// Hash is the columns whose values become a keyed hash.
	Hash []string `koanf:"hash"`
	// HashKeyFile is a file with the key of that hash, of 16 bytes or more.
	HashKeyFile string `koanf:"hash_key_file"`
	// AssumeNoneGenerated assumes that no column is generated from a hidden one in a table with no known definition. Otherwise that table
	// stops the run.
	AssumeNoneGenerated bool `koanf:"assume_none_generated"`
}

// RateLimit slows a run down. Zero is no limit.
type RateLimit struct {
	// Records is the most records to publish in a second. Zero is no limit.
	Records int `koanf:"records"`
	// Bytes is the most bytes to publish in a second, before compression. Zero is no limit.
	Bytes Size `koanf:"bytes"`
}

// Kafka says where and how to publish.
type Kafka struct {
	// Brokers is the list of brokers, as `HOST:PORT`. Give several, since the cluster's metadata comes only from these.
	Brokers []string `koanf:"brokers"`
	TLS     TLS      `koanf:"tls"`
	SASL    SASL     `koanf:"sasl"`
	// Topic is where records go, or in Debezium's format the `topic.prefix`. Without one, `dump` shows `binlog`.
	Topic string `koanf:"topic"`
	// CheckpointTopic is where the checkpoint is kept. Pipelines can share it.
	CheckpointTopic string `koanf:"checkpoint_topic"`
	Create          Create `koanf:"create"`
	// AllowNewPartitions lets a row format go on in a topic that has gained partitions, though its keys then move.
	AllowNewPartitions bool `koanf:"allow_new_partitions"`
	// ClientID is the name that a broker's quotas go by.
	ClientID string `koanf:"client_id"`
	// Compression is the codec of the batches.
	Compression string `koanf:"compression" oneof:"none snappy lz4 zstd gzip"`
	// Partitioner is the transaction format's choice of partition. `single` keeps the log's order in partition 0, and `hash` gives that up to
	// spread transactions by Java's murmur2.
	Partitioner string `koanf:"partitioner" oneof:"single hash"`
	// Timestamp is the records' time. With `commit`, retention can delete an old archive as it arrives.
	Timestamp string `koanf:"timestamp" oneof:"publish commit"`
	// CommitInterval is how often a Kafka transaction is committed. A run that has caught up doesn't wait for more, and one that is
	// behind on a slow link waits up to five times as long.
	CommitInterval time.Duration `koanf:"commit_interval"`
	// TransactionTimeout is how long the open transaction of a dead instance can hold up consumers.
	TransactionTimeout time.Duration `koanf:"transaction_timeout"`
}

// Create says how to create topics that are missing.
type Create struct {
	// Enabled creates missing topics. By default all are created but those of a row format.
	Enabled *bool `koanf:"enabled"`
	// Partitions is a new data topic's number of partitions. The flag also sets `enabled`.
	Partitions int `koanf:"partitions"`
	// Replication is a new topic's number of replicas. Zero leaves that to the broker.
	Replication int `koanf:"replication"`
	// Configs is a new data topic's settings, such as `retention.ms`.
	Configs map[string]string `koanf:"configs"`
}

// Memory bounds what is in flight between the files and Kafka.
type Memory struct {
	// Budget is the limit on all that is on its way from the files to Kafka. A single larger row is still held whole.
	// What is kept for each table comes on top, and may take about as much again.
	Budget Size `koanf:"budget"`
}

// Spill says where things go that are too large for memory.
type Spill struct {
	// Dir is where large and undecided transactions wait, with the hashes of an audit and the files of an unsorted tar file, all unlinked. The default is the temporary folder.
	Dir string `koanf:"dir"`
	// MaxSize is the limit on the files of transactions, without a compressed transaction's own bytes, which are at most 1 GiB. Zero is no limit.
	MaxSize Size `koanf:"max_size"`
}

// Audit paces `audit --follow`.
type Audit struct {
	// Interval is the least pause between two checks of what the archive has gained.
	Interval time.Duration `koanf:"interval"`
	// Delay is how long after its commit a change is due in the topics, where no offset or checkpoint says how far their writer is.
	Delay time.Duration `koanf:"delay"`
}

// Metrics says where to serve HTTP.
type Metrics struct {
	// Listen is the address of the metrics, or empty for none. If the default port is taken, the run warns and goes on.
	Listen string `koanf:"listen"`
	// Linger is how long the metrics are served after the run has ended, for a last scrape.
	Linger time.Duration `koanf:"linger"`
}

// Log shapes what goes to standard error.
type Log struct {
	// Level is the lowest level that is logged.
	Level string `koanf:"level" oneof:"debug info warn error"`
	// Format is the form of log lines. With `auto` a terminal gets text, and anything else JSON.
	Format string `koanf:"format" oneof:"auto text json"`
}

// Default returns the settings that hold where no other is given.
func Default() Config {
	return Config{
		Source:  Source{PollInterval: 250 * time.Millisecond, SettleTime: 10 * time.Second},
		Storage: Storage{RetryFor: 2 * time.Minute, ListInterval: 5 * time.Second, MaxInflation: 1000},
		Filter:  Filter{Statements: "error"},
		Output:  defaultOutput(),
		Kafka: Kafka{
			SASL:               SASL{Mechanism: "none"},
			CheckpointTopic:    "binlog2kafka-checkpoints",
			Create:             Create{Partitions: 1},
			ClientID:           "binlog2kafka",
			Compression:        "lz4",
			Partitioner:        "single",
			Timestamp:          "publish",
			CommitInterval:     200 * time.Millisecond,
			TransactionTimeout: time.Minute,
		},
		Memory:  Memory{Budget: 48 << 20},
		Audit:   Audit{Interval: 10 * time.Second, Delay: time.Minute},
		Fetch:   Fetch{TLS: FetchTLS{Mode: "verify"}, Heartbeat: 5 * time.Second, UploadInterval: time.Minute, Listen: ":9465"},
		Serve:   Serve{Address: "127.0.0.1:3306", TLS: ServeTLS{Mode: "remote"}, MaxConnections: 32, LoginTimeout: 10 * time.Second},
		Metrics: Metrics{Listen: ":9464"},
		Log:     Log{Level: "info", Format: "auto"},
	}
}

// Pipeline returns the pipeline's name.
func (c *Config) Pipeline() string { return cmp.Or(c.Name, c.Kafka.Topic) }
