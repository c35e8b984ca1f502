package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Connector says where a Debezium connector's own settings are.
type Connector struct {
	// Config is a Debezium connector's URL on Kafka Connect, or a file with its settings.
	Config Address `koanf:"config"`
	// Worker is a file with the worker's properties, for converters that the connector leaves to it.
	Worker string `koanf:"worker"`
	// Overrides replaces values of the connector's, by their properties' names.
	Overrides Overrides `koanf:"overrides"`
	// Ignore is the list of properties that you know to change no record.
	Ignore []string `koanf:"ignore"`
	// OffsetsTopic is the worker's `offset.storage.topic`, for the repair of a connector that is given as a file.
	OffsetsTopic string `koanf:"offsets_topic"`
	// TLS secures the calls to Connect and to the schema registry.
	TLS HTTPS `koanf:"tls"`
}

// HTTPS has files in PEM.
type HTTPS struct {
	// CAFile is the CA of Kafka Connect and of the schema registry, in PEM. The default is the system's roots.
	CAFile string `koanf:"ca_file"`
	// CertFile is the client's certificate for those, in PEM.
	CertFile string `koanf:"cert_file"`
	// KeyFile is that certificate's key.
	KeyFile string `koanf:"key_file"`
}

// An Address is a file or a URL. It prints with no password.
type Address string

// IsURL reports whether it begins as one does.
func (a Address) IsURL() bool { return strings.Contains(string(a), "://") }

func (a Address) String() string {
	scheme, rest, _ := strings.Cut(string(a), "://")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		return scheme + "://" + hidden + rest[at:]
	}
	return string(a)
}

// UnmarshalText takes any text.
func (a *Address) UnmarshalText(text []byte) error {
	*a = Address(text)
	return nil
}

// Overrides are values by the names of properties. Any of them may be a secret.
type Overrides map[string]string

// MarshalYAML hides the values.
func (o Overrides) MarshalYAML() (any, error) {
	shown := map[string]string{}
	for name := range o {
		shown[name] = hidden
	}
	return shown, nil
}

func (c *Connector) validate(p *problems) {
	address, err := url.Parse(string(c.Config))
	p.require(!c.Config.IsURL() || err == nil && strings.HasPrefix(address.Scheme, "http") && strings.Contains(address.Path, "/connectors/"),
		"connector.config is %q: want a file, or a URL such as http://connect:8083/connectors/NAME", c.Config)
	p.require(!strings.Contains(string(c.Config), hidden) && !slices.Contains(slices.Collect(maps.Values(c.Overrides)), hidden),
		"a secret under connector is %s, as `binlog2kafka config` prints it: give the real one", hidden)
	p.require(c.Config != "" || c.Worker == "" && len(c.Overrides)+len(c.Ignore) == 0,
		"settings under connector are given, and connector.config is not: pass --connector")
	p.require(c.OffsetsTopic == "" || isTopic(c.OffsetsTopic), "connector.offsets_topic is %q, which is no topic's name", c.OffsetsTopic)
	p.require((c.TLS.CertFile == "") == (c.TLS.KeyFile == ""), "connector.tls.cert_file and connector.tls.key_file go together")
}

// IsGiven reports whether a layer has set a key, or its value is not the default.
func (c *Config) IsGiven(name string) bool {
	k, _ := findKey(name)
	return c.given[name] || k.text(k.in(c)) != k.text(k.in(new(Default())))
}

// Give makes a key's value count as given, so that no connector's takes its place.
func (c *Config) Give(name string) {
	given := map[string]bool{name: true}
	maps.Copy(given, c.given)
	c.given = given
}

// Suggest sets a key that is not given.
func (c *Config) Suggest(name, text string) error {
	k, err := lookUp(name)
	if err != nil || c.IsGiven(name) {
		return err
	}
	value, err := k.parse(text)
	if err == nil {
		k.in(c).Set(value)
	}
	return err
}
