package exporter

import (
	"strings"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

func (o *Options) kafkaOptions() kafka.Options {
	settings := &o.Config.Kafka
	return kafka.Options{
		Brokers: settings.Brokers, ClientID: settings.ClientID, Pipeline: o.Config.Pipeline(),
		CheckpointTopic: settings.CheckpointTopic, TransactionTimeout: settings.TransactionTimeout,
		Create: kafka.Creation(settings.Create), TLS: kafka.TLS(settings.TLS), SASL: saslOptions(&settings.SASL),
		Logger: o.Logger, Observer: o.Metrics,
	}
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
