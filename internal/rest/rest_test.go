package rest_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

func TestCallsGoToAnInstanceThatAnswersAndErrorsHoldNoSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/list":
			fmt.Fprint(w, `["a"]`)
		case "/page":
			fmt.Fprint(w, "<html>secret</html>")
		default:
			http.Error(w, `{"message":"secret"}`, http.StatusNotFound)
		}
	}))
	defer server.Close()
	down := httptest.NewServer(nil)
	down.Close()
	private := httptest.NewUnstartedServer(nil)
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()
	call := func(path string, addresses ...string) ([]string, error) {
		for i := range addresses {
			addresses[i] = strings.Replace(addresses[i], "//", "//me:secret@", 1)
		}
		client, err := rest.New("the service", addresses, nil)
		if err != nil {
			return nil, err
		}
		return rest.Call[[]string](t.Context(), client, rest.Request{Method: http.MethodGet, Path: path})
	}
	list, err := call("/list", down.URL, server.URL)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, list)

	for mention, arguments := range map[string][2]string{
		"404": {"/other", server.URL}, "not of its API": {"/page", server.URL}, "refused": {"/list", down.URL}, "is no URL": {"/list", "htp://host"},
		"Give its CA as connector.tls.ca_file": {"/list", private.URL},
	} {
		_, err := call(arguments[0], arguments[1])
		require.ErrorContains(t, err, mention)
		require.ErrorContains(t, err, "the service")
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAServiceThatAsksForPatienceIsAskedAgain(t *testing.T) {
	answers := []int{http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(answers[0])
		answers = answers[1:]
		fmt.Fprint(w, "7")
	}))
	defer server.Close()
	client, err := rest.New("the service", []string{server.URL}, nil)
	require.NoError(t, err)
	id, err := rest.Call[int](t.Context(), client, rest.Request{Method: http.MethodGet})
	require.NoError(t, err)
	assert.Equal(t, 7, id)
}
