// Package takeover lets a replay stand in for a Debezium connector. It reads the connector's offset and schema history,
// decides what to leave out of its topics, and says how to hand back.
package takeover

import (
	"context"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
)

// A Takeover is a [replay.Predecessor]. In another format than Debezium's it only reads the table definitions, which may be a history.
type Takeover struct {
	Config *config.Config
	Log    *binlog.Log
	Saved
	// NewFormat returns the format for comparing. It is nil unless that is Debezium's.
	NewFormat func(context.Context) (*debezium.Format, error)
	// Clock is the time of writing in the records that are compared.
	Clock time.Time
}

// Saved is what a connector has stored.
type Saved struct {
	Offset *Offset // nil unless the replay starts there
	// History has records besides those in the files of source.schema.
	History History
}

func (k *Takeover) isOfConnector() bool { return k.Config.Connector.Config != "" }
