// Package takeover lets a replay stand in for a Debezium connector. It reads the connector's offset and schema history,
// decides what to leave out of its topics, and says how to hand back.
package takeover

import (
	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// A Takeover is a [replay.Predecessor]. In another format than Debezium's it only reads the table definitions, which may be a history.
type Takeover struct {
	Config *config.Config
	Log    *binlog.Log
	Saved
	// Format registers no schema.
	Format debezium.Options
}

// Saved is what a connector has stored.
type Saved struct {
	Offset *Offset // nil unless the replay starts there
	// History has records besides those in the files of source.schema.
	History History
}

func (k *Takeover) isOfConnector() bool { return k.Config.Connector.Config != "" }
