// Package registry is the client of a schema registry, by Confluent's API or by Apicurio's own.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

// Options are what a converter's settings say of its registry.
type Options struct {
	URLs          []string
	Header        http.Header // with its credentials
	Tokens        *clientcredentials.Config
	TLS           *tls.Config
	MayRegister   bool
	Normalizes    bool
	Apicurio      bool
	Group         string // of Apicurio's artifacts
	UsesContentID bool   // and not Apicurio's global one
}

// A Client has no state.
type Client struct {
	Options
	api *rest.Client
}

// New makes no request.
func New(o Options) (*Client, error) {
	api, err := rest.New("the schema registry", o.URLs, o.TLS)
	if err != nil {
		return nil, err
	}
	maps.Copy(api.Header, o.Header)
	api.Tokens = o.Tokens
	return &Client{o, api}, nil
}

// Name returns what errors call it.
func (c *Client) Name() string { return c.api.Name }

type version struct {
	ID        json.RawMessage `json:"id"` // Apicurio's is the subject
	GlobalID  int64           `json:"globalId"`
	ContentID int64           `json:"contentId"`
	Schema    string          `json:"schema"`
}

func (c *Client) idOf(v *version) int64 {
	switch {
	case c.UsesContentID:
		return v.ContentID
	case c.Apicurio:
		return v.GlobalID
	}
	id, _ := strconv.ParseInt(string(v.ID), 10, 64) // zero is taken for no answer
	return id
}

func (c *Client) artifacts() string { return "/groups/" + url.PathEscape(c.Group) + "/artifacts" }

func (c *Client) post(ctx context.Context, r rest.Request, schema string) (int64, error) {
	r.Method, r.Body = http.MethodPost, []byte(schema)
	if !c.Apicurio {
		r.Body = jsontext.Write(map[string]string{"schema": schema})
		r.Path += "?normalize=" + strconv.FormatBool(c.Normalizes)
		r.Header = http.Header{"Content-Type": {"application/vnd.schemaregistry.v1+json"}}
	}
	found, err := rest.Call[version](ctx, c.api, r)
	if err == nil && c.idOf(&found) == 0 {
		err = fmt.Errorf("%s gives no id for a schema. Check its address", c.Name())
	}
	return c.idOf(&found), explain(err)
}

// Find returns the id of a schema that a subject has, or zero.
func (c *Client) Find(ctx context.Context, subject, schema string) (id int64, err error) {
	r := rest.Request{Path: "/subjects/" + url.PathEscape(subject)}
	if c.Apicurio {
		r.Path = c.artifacts() + "/" + url.PathEscape(subject) + "/meta?canonical=true"
	}
	id, err = c.post(ctx, r, schema)
	if rest.StatusOf(err) == http.StatusNotFound {
		return 0, nil
	}
	return id, err
}

// Register adds a schema to a subject.
func (c *Client) Register(ctx context.Context, subject, schema string) (id int64, err error) {
	r := rest.Request{Path: "/subjects/" + url.PathEscape(subject) + "/versions"}
	if c.Apicurio {
		r.Path = c.artifacts() + "?ifExists=RETURN_OR_UPDATE"
		r.Header = http.Header{"X-Registry-Artifactid": {subject}, "X-Registry-Artifacttype": {"AVRO"}}
	}
	id, err = c.post(ctx, r, schema)
	if status := rest.StatusOf(err); status == http.StatusConflict || status == http.StatusUnprocessableEntity {
		err = config.Errorf("%w to a new schema for subject %q, which would stop the connector too. Relax the subject's compatibility", err, subject)
	}
	return id, err
}

// Has reports whether a subject has any schema.
func (c *Client) Has(ctx context.Context, subject string) (bool, error) {
	path := "/subjects/" + url.PathEscape(subject) + "/versions"
	if c.Apicurio {
		path = c.artifacts() + "/" + url.PathEscape(subject) + "/meta"
	}
	_, err := c.get(ctx, path)
	if rest.StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// Check tells a wrong address from a registry that lacks a schema: both answer 404.
func (c *Client) Check(ctx context.Context) error {
	path := "/subjects?subjectPrefix=binlog2kafka"
	if c.Apicurio {
		path = c.artifacts() + "?limit=1"
	}
	_, err := c.get(ctx, path)
	switch rest.StatusOf(err) {
	case http.StatusForbidden: // an account needn't be allowed to list
		return nil
	case http.StatusNotFound:
		return config.Errorf("%w. Check the converter's URL of it", err)
	}
	return err
}

// Schema returns the one with an id.
func (c *Client) Schema(ctx context.Context, id int64) (string, error) {
	path := map[bool]string{false: "/ids/globalIds/%d?dereference=true", true: "/ids/contentIds/%d/"}[c.UsesContentID]
	if !c.Apicurio {
		path = "/schemas/ids/%d"
	}
	text, err := c.get(ctx, fmt.Sprintf(path, id))
	if c.Apicurio || err != nil {
		return strings.TrimSpace(string(text)), err
	}
	return jsontext.Read[version](text).Schema, nil
}

func (c *Client) get(ctx context.Context, path string) (json.RawMessage, error) {
	text, err := rest.Call[json.RawMessage](ctx, c.api, rest.Request{Method: http.MethodGet, Path: path})
	return text, explain(err)
}

func explain(err error) error {
	if status := rest.StatusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return config.Errorf("%w. Check the converter's credentials for it, and what they allow; connector.overrides can give others", err)
	}
	return err
}
