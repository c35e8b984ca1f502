package exporter

import (
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

func (o *Options) kafkaOptions() kafka.Options {
	settings, create := &o.Config.Kafka, o.creation()
	return kafka.Options{
		Brokers: settings.Brokers, ClientID: settings.ClientID, Pipeline: o.Config.Pipeline(),
		CheckpointTopic: settings.CheckpointTopic, TransactionTimeout: settings.TransactionTimeout,
		Create: create, TLS: kafka.TLS(settings.TLS), SASL: saslOptions(&settings.SASL),
		Logger: o.Logger, Observer: o.Metrics,
	}
}

// creation makes no topic for another tool's format unasked, since its partition count decides where keys go.
func (o *Options) creation() kafka.Creation {
	given := &o.Config.Kafka.Create
	create := kafka.Creation{
		Data: !o.Config.Output.HasRowRecords(), Checkpoints: true, Partitions: given.Partitions, Replication: given.Replication, Configs: given.Configs,
	}
	if given.Enabled != nil {
		create.Data, create.Checkpoints = *given.Enabled, *given.Enabled
	}
	return create
}

func saslOptions(s *config.SASL) kafka.SASL {
	if s.Mechanism == "none" {
		return kafka.SASL{}
	}
	o := &s.OAuth
	return kafka.SASL{
		Mechanism: strings.ToUpper(s.Mechanism), Username: s.Username,
		Password:     kafka.Secret{Value: string(s.Password), File: s.PasswordFile, Setting: "kafka.sasl.password_file"},
		Token:        kafka.Secret{File: o.TokenFile, Setting: "kafka.sasl.oauth.token_file"},
		ClientSecret: kafka.Secret{Value: string(o.ClientSecret), File: o.ClientSecretFile, Setting: "kafka.sasl.oauth.client_secret_file"},
		TokenURL:     o.TokenURL, ClientID: o.ClientID, Scopes: o.Scopes, Extensions: o.Extensions,
	}
}
