package registry_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/registry"
)

func TestASchemaIsRegisteredOnlyIfItIsNewAndThatIsAskedFor(t *testing.T) {
	for path, o := range map[string]registry.Options{
		registry.ConfluentPath: {MayRegister: true},
		registry.ApicurioPath:  {MayRegister: true, Apicurio: true, Group: "default", UsesContentID: true},
	} {
		memory := registry.NewMemory([]registry.Stored{{Subject: "a-value", ID: 7, GlobalID: 9, Schema: `"int"`}})
		server := httptest.NewServer(memory.Handler())
		defer server.Close()
		idOf := func(base, schema string, registers, isNew bool) (int64, error) {
			o.URLs = []string{base}
			client, err := registry.New(o)
			require.NoError(t, err)
			ids := registry.IDs{Registries: map[string]*registry.Client{"value": client}}
			return ids.Of(t.Context(), registry.Wanted{Registry: "value", Subject: "a-value", Schema: schema}, registers,
				func() (bool, error) { return isNew, nil })
		}
		id, err := idOf(server.URL+path, `"int"`, true, false)
		require.NoError(t, err)
		assert.EqualValues(t, 7, id)
		_, err = idOf(server.URL+"/mistyped", `"int"`, true, true)
		require.ErrorContains(t, err, "Check the converter's URL")
		_, err = idOf(server.URL+path, `"long"`, true, false)
		require.ErrorContains(t, err, "no DDL explains that")
		id, err = idOf(server.URL+path, `"long"`, false, true)
		require.NoError(t, err)
		assert.EqualValues(t, registry.FirstStandIn, id)
		require.Len(t, memory.Versions(), 1)

		id, err = idOf(server.URL+path, `"long"`, true, true)
		require.NoError(t, err)
		assert.EqualValues(t, 8, id)
	}
}

func TestAMissingSchemaKeepsItsStandInUntilItIsRegistered(t *testing.T) {
	server := httptest.NewServer(registry.NewMemory(nil).Handler())
	defer server.Close()
	client, err := registry.New(registry.Options{URLs: []string{server.URL + registry.ConfluentPath}, MayRegister: true})
	require.NoError(t, err)
	ids := registry.IDs{Registries: map[string]*registry.Client{"value": client}}
	idOf := func(subject string, registers bool) int64 {
		id, err := ids.Of(t.Context(), registry.Wanted{Registry: "value", Subject: subject, Schema: `"int"`}, registers, nil)
		require.NoError(t, err)
		return id
	}
	standIn := idOf("a", false)
	assert.NotEqual(t, standIn, idOf("b", false))
	assert.Equal(t, standIn, idOf("a", false))
	assert.EqualValues(t, 1, idOf("a", true))
	assert.EqualValues(t, 1, idOf("a", false))
	assert.Equal(t, []string{"a", "b"}, ids.Missing())
	text, err := ids.Schema(t.Context(), "value", standIn)
	require.NoError(t, err)
	assert.Equal(t, `"int"`, text)
}

func TestAfterASubjectThatIsMissingOthersAreStillFoundAndGuarded(t *testing.T) {
	memory, requests := registry.NewMemory([]registry.Stored{{Subject: "there", ID: 7, Schema: `"int"`}}).Handler(), 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests++
		memory.ServeHTTP(w, r)
	}))
	defer server.Close()
	client, err := registry.New(registry.Options{URLs: []string{server.URL + registry.ConfluentPath}, MayRegister: true})
	require.NoError(t, err)
	ids := registry.IDs{Registries: map[string]*registry.Client{"value": client}}
	idOf := func(subject, schema string) (int64, error) {
		return ids.Of(t.Context(), registry.Wanted{Registry: "value", Subject: subject, Schema: schema}, false, func() (bool, error) { return false, nil })
	}
	_, err = idOf("a", `"int"`)
	require.NoError(t, err)
	requests = 0
	_, err = idOf("b", `"int"`)
	require.NoError(t, err)
	assert.Equal(t, 1, requests)
	id, err := idOf("there", `"int"`)
	require.NoError(t, err)
	assert.EqualValues(t, 7, id)
	_, err = idOf("c", `"int"`)
	require.NoError(t, err)
	_, err = idOf("there", `"long"`)
	require.ErrorContains(t, err, "no DDL explains that")
}
