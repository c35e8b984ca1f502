// Package config holds binlog2kafka's settings, and reads them in layers: the
// defaults, a YAML file, the environment, then flags. docs/settings.md
// describes each key.
package config

import "time"

// Config is every setting. Start from [Default] or [Load].
type Config struct {
	// Name is the pipeline's transactional id and checkpoint key. Empty means the topic.
	Name    string  `koanf:"name"`
	Source  Source  `koanf:"source"`
	Output  Output  `koanf:"output"`
	Kafka   Kafka   `koanf:"kafka"`
	Memory  Memory  `koanf:"memory"`
	Spill   Spill   `koanf:"spill"`
	Metrics Metrics `koanf:"metrics"`
	Log     Log     `koanf:"log"`
}

// Source says what to read, and which losses to go past.
type Source struct {
	Paths                     []string `koanf:"paths"`
	AllowGaps                 bool     `koanf:"allow_gaps"`
	AllowRolledBackStatements bool     `koanf:"allow_rolled_back_statements"`
	AllowUnpreparedCommits    bool     `koanf:"allow_unprepared_commits"`
}

// Output shapes the messages.
type Output struct {
	Format         string `koanf:"format" oneof:"transaction"`
	PartSize       Size   `koanf:"part_size"`
	Int64AsStrings bool   `koanf:"int64_as_strings"`
}

// Kafka says where and how to publish.
type Kafka struct {
	Brokers            []string      `koanf:"brokers"`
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
	Enabled     bool              `koanf:"enabled"`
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
}

// Log shapes what goes to standard error.
type Log struct {
	Level  string `koanf:"level" oneof:"debug info warn error"`
	Format string `koanf:"format" oneof:"auto text json"`
}

// Default returns the settings that hold where no other is given.
func Default() Config {
	return Config{
		Output: Output{Format: "transaction", PartSize: 900 << 10},
		Kafka: Kafka{
			CheckpointTopic:    "binlog2kafka-checkpoints",
			Create:             Create{Enabled: true, Partitions: 1},
			ClientID:           "binlog2kafka",
			Compression:        "snappy",
			Partitioner:        "single",
			Timestamp:          "publish",
			CommitInterval:     200 * time.Millisecond,
			TransactionTimeout: time.Minute,
		},
		Memory:  Memory{Budget: 48 << 20},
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
