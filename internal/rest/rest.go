// Package rest calls the JSON APIs of Kafka Connect and of schema registries.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

const (
	// connectTimeout soon shows a wrong address. An answer may take longer, as when workers rebalance.
	connectTimeout, answerTimeout = 3 * time.Second, 10 * time.Second
	largestAnswer                 = 16 << 20
)

// A Client talks to one service.
type Client struct {
	// Name is the service as errors have it, with its address and no password.
	Name string
	// Header goes with each request.
	Header http.Header
	// Tokens, if set, says how to get a bearer token.
	Tokens *clientcredentials.Config

	token atomic.Pointer[oauth2.Token]
	bases []string
	http  *http.Client
}

// New takes the addresses of a service's instances, which may hold a user and a password.
func New(service string, addresses []string, secure *tls.Config) (*Client, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: time.Minute,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
	}
	c := &Client{Header: http.Header{}, http: &http.Client{Transport: transport, Timeout: answerTimeout}}
	if len(addresses) == 0 {
		addresses = []string{""}
	}
	for _, address := range addresses {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
			return nil, fmt.Errorf("the address of %s is no URL such as http://host:8083", service)
		}
		c.bases, parsed.User = append(c.bases, strings.TrimSuffix(address, "/")), nil
		c.Name = cmp.Or(c.Name, service+" at "+parsed.String())
	}
	return c, nil
}

// A StatusError is an answer that is no success.
type StatusError struct {
	Service string
	Status  int
	// Message is the service's own. It can quote what the service holds, so the error's text leaves it out.
	Message string

	retryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answers %d %s", e.Service, e.Status, http.StatusText(e.Status))
}

// StatusOf returns zero for an error that is no answer.
func StatusOf(err error) int {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return answer.Status
	}
	return 0
}

// pauseAfter is more patient with a service that limits its rate than with one that fails.
func (c *Client) pauseAfter(try int, err error) (_ time.Duration, triesAgain bool) {
	const tries, triesWhenLimited, pause, longestPause = 3, 7, 300 * time.Millisecond, 20 * time.Second
	timeout, isNetwork := errors.AsType[*url.Error](err)
	answer, isAnswer := errors.AsType[*StatusError](err)
	switch {
	case isAnswer && (answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusRequestTimeout):
		return min(max(pause<<try, answer.retryAfter), longestPause), try+1 < triesWhenLimited
	case err == nil, isAnswer && answer.Status < http.StatusInternalServerError, isNetwork && timeout.Timeout() && try+1 >= len(c.bases):
		return 0, false
	}
	return pause, try+1 < tries*len(c.bases)
}

// A Request is one call. Its body, if it has one, is JSON.
type Request struct {
	Method, Path string
	Body         []byte
	Header       http.Header
}

// Call decodes the answer's JSON, if it has any. It tries again for a moment while the service fails, so a request must bear repeating.
func Call[T any](ctx context.Context, c *Client, r Request) (answer T, err error) {
	try, pauses := 0, new(backoff.ConstantBackOff)
	text, err := backoff.Retry(ctx, func() ([]byte, error) {
		text, err := c.send(ctx, c.bases[try%len(c.bases)], &r)
		wait, triesAgain := c.pauseAfter(try, err)
		if !triesAgain {
			return text, backoff.Permanent(err)
		}
		try, pauses.Interval = try+1, wait
		return nil, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return answer, config.Errorf("the certificate of %s is not trusted: %w. Give its CA as connector.tls.ca_file, "+
			"and use a host name that the certificate has", c.Name, untrusted.Err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return answer, fmt.Errorf("%s can't be reached: %w. Check its address, and that it is up", c.Name, failed.Err)
	}
	if err == nil && len(text) > 0 && json.Unmarshal(text, &answer) != nil {
		err = fmt.Errorf("%s gives an answer that is not of its API. Check its address", c.Name)
	}
	return answer, err
}

func (c *Client) send(ctx context.Context, base string, r *Request) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, base+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, c.Header)
	maps.Copy(request.Header, r.Header)
	if err := c.authorize(ctx, request); err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if response.StatusCode >= 300 {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // without a number, our own pause serves
		return nil, &StatusError{c.Name, response.StatusCode, jsontext.Read[struct{ Message string }](text).Message, time.Duration(seconds) * time.Second}
	}
	return text, err
}

func (c *Client) authorize(ctx context.Context, request *http.Request) (err error) {
	if c.Tokens == nil {
		return nil
	}
	token := c.token.Load()
	if !token.Valid() {
		token, err = c.Tokens.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text has the whole answer
		return &StatusError{Service: "the token endpoint of " + c.Name, Status: refusal.Response.StatusCode}
	}
	if err == nil {
		c.token.Store(token)
		token.SetAuthHeader(request)
	}
	return err
}
