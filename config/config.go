// Package config holds binlog2kafka's settings, and reads them in layers: the
// defaults, a YAML file, the environment, then flags. docs/settings.md
// describes each key.
package config

import "time"

// Config is every setting. Start from [Default] or [Load].
type Config struct {
	// Name is the pipeline's transactional id and checkpoint key. Empty means the topic.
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
	Fetch     Fetch     `koanf:"fetch"`
	Metrics   Metrics   `koanf:"metrics"`
	Log       Log       `koanf:"log"`

	given map[string]bool // the keys that a layer has set, if a connector could set them too
}

// Source says what to read, and which losses to go past.
type Source struct {
	Paths   []string `koanf:"paths"`
	Keyring string   `koanf:"keyring"`

	Follow       bool          `koanf:"follow"`
	PollInterval time.Duration `koanf:"poll_interval"`
	SettleTime   time.Duration `koanf:"settle_time"`

	Schema              []string `koanf:"schema"`
	SchemaDatabase      string   `koanf:"schema_database"`
	SchemaAt            string   `koanf:"schema_at"` // start, end, FILE:OFFSET or a GTID set; empty for what the dump says
	LowerCaseTableNames int      `koanf:"lower_case_table_names"`
	RequireNames        bool     `koanf:"require_names"`
	AlibabaRowIDs       bool     `koanf:"alibaba_row_ids"`

	// Snapshot is a dump whose rows go out before the log. The other two say what it may not.
	Snapshot         string `koanf:"snapshot"`
	SnapshotTimeZone string `koanf:"snapshot_time_zone"`
	SnapshotCharset  string `koanf:"snapshot_charset"`

	Start Start `koanf:"start"`
	Stop  Stop  `koanf:"stop"`

	AllowGaps                 bool `koanf:"allow_gaps"`
	AllowRolledBackStatements bool `koanf:"allow_rolled_back_statements"`
	AllowUnpreparedCommits    bool `koanf:"allow_unprepared_commits"`
}

// Start says which transactions to begin with. All that is given must hold.
type Start struct {
	Position   string `koanf:"position"` // see [ParsePosition]
	Time       string `koanf:"time"`     // see [ParseTime]
	AfterGTIDs string `koanf:"after_gtids"`
	// DebeziumOffset is a file with a connector's offsets, as Kafka Connect returns them. It stands alone.
	DebeziumOffset string `koanf:"debezium_offset"`
}

// Stop says where to end. The first that is reached does.
type Stop struct {
	Position string `koanf:"position"`
	Time     string `koanf:"time"`
	GTIDs    string `koanf:"gtids"`
}

// Filter says which tables and columns go out.
type Filter struct {
	Include    []string `koanf:"include"` // db.table globs
	Exclude    []string `koanf:"exclude"`
	Statements string   `koanf:"statements" oneof:"error keep drop"`
	Columns    Columns  `koanf:"columns"`
}

// Columns has db.table.column globs.
type Columns struct {
	Drop        []string `koanf:"drop"`
	Mask        []string `koanf:"mask"`
	Hash        []string `koanf:"hash"`
	HashKeyFile string   `koanf:"hash_key_file"`
}

// RateLimit slows a run down. Zero is no limit.
type RateLimit struct {
	Records int  `koanf:"records"` // a second
	Bytes   Size `koanf:"bytes"`
}

// Kafka says where and how to publish.
type Kafka struct {
	Brokers            []string      `koanf:"brokers"`
	TLS                TLS           `koanf:"tls"`
	SASL               SASL          `koanf:"sasl"`
	Topic              string        `koanf:"topic"`
	CheckpointTopic    string        `koanf:"checkpoint_topic"`
	Create             Create        `koanf:"create"`
	ClientID           string        `koanf:"client_id"`
	Compression        string        `koanf:"compression" oneof:"none snappy lz4 zstd gzip"`
	Partitioner        string        `koanf:"partitioner" oneof:"single hash"`
	Timestamp          string        `koanf:"timestamp" oneof:"publish commit"`
	CommitInterval     time.Duration `koanf:"commit_interval"`
	TransactionTimeout time.Duration `koanf:"transaction_timeout"`
}

// Create says how to create topics that are missing.
type Create struct {
	// Enabled, if nil, means all but the topics of another tool's format.
	Enabled     *bool             `koanf:"enabled"`
	Partitions  int               `koanf:"partitions"`
	Replication int               `koanf:"replication"` // zero for the broker's default
	Configs     map[string]string `koanf:"configs"`
}

// Memory bounds what is in flight between the files and Kafka.
type Memory struct {
	Budget Size `koanf:"budget"`
}

// Spill says where a transaction goes that is too large for memory.
type Spill struct {
	Dir     string `koanf:"dir"`      // empty for the system's temporary folder
	MaxSize Size   `koanf:"max_size"` // zero for no limit
}

// Metrics says where to serve HTTP.
type Metrics struct {
	Listen string `koanf:"listen"` // empty for nowhere
	// Linger is how long to go on serving after a run has ended, for a last scrape.
	Linger time.Duration `koanf:"linger"`
}

// Log shapes what goes to standard error.
type Log struct {
	Level  string `koanf:"level" oneof:"debug info warn error"`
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
			Compression:        "snappy",
			Partitioner:        "single",
			Timestamp:          "publish",
			CommitInterval:     200 * time.Millisecond,
			TransactionTimeout: time.Minute,
		},
		Memory:  Memory{Budget: 48 << 20},
		Fetch:   Fetch{TLS: FetchTLS{Mode: "verify"}, Heartbeat: 5 * time.Second, UploadInterval: time.Minute, Listen: ":9465"},
		Metrics: Metrics{Listen: ":9464"},
		Log:     Log{Level: "info", Format: "auto"},
	}
}

// Pipeline returns the pipeline's name.
func (c *Config) Pipeline() string {
	if c.Name != "" {
		return c.Name
	}
	return c.Kafka.Topic
}
