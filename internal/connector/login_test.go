package connector_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARegistryIsLoggedInToAsItsConverterWould(t *testing.T) {
	const basic, confluent = "Basic bWU6c2VjcmV0", "value.converter=io.confluent.connect.avro.AvroConverter\nschema.registry.url=URL\n"
	const apicurio = "value.converter=io.apicurio.registry.utils.converter.AvroConverter\napicurio.registry.url=URL/apis/registry/v2\n"
	for lines, want := range map[string]string{
		confluent + "basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=me:secret": basic,
		strings.Replace(confluent, "URL\n", "LOGIN", 1):                                       basic,
		confluent + "bearer.auth.token=secret":                                                "Bearer secret",
		confluent + "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url=URL/token\n" +
			"bearer.auth.client.id=me\nbearer.auth.client.secret=secret": "Bearer issued",
		apicurio + "apicurio.auth.username=me\napicurio.auth.password=secret":                                                       basic,
		apicurio + "apicurio.auth.service.token.endpoint=URL/token\napicurio.auth.client.id=me\napicurio.auth.client.secret=secret": "Bearer issued",
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch given := r.Header.Get("Authorization"); {
			case r.URL.Path == "/token" && given == basic:
				fmt.Fprint(w, `{"access_token":"issued","token_type":"Bearer"}`)
			case given == want:
				fmt.Fprint(w, "[]")
			default:
				http.Error(w, `{"message":"the secret is wrong"}`, http.StatusUnauthorized)
			}
		}))
		defer server.Close()
		roots := save(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		text := plain + strings.NewReplacer("\n", "\nvalue.converter.", "URL", server.URL,
			"LOGIN", strings.Replace(server.URL, "//", "//me:secret@", 1)).Replace(lines)
		check := func(text string, keysAndValues ...string) error {
			c, _, err := load(t, text, keysAndValues...)
			require.NoError(t, err, lines)
			return c.Registries["value"].Check(t.Context())
		}
		require.NoError(t, check(text, "connector.tls.ca_file", roots), lines)
		store := "schema.registry"
		if strings.Contains(lines, "apicurio") {
			store = "apicurio.registry.request"
		}
		require.NoError(t, check(text+"\nvalue.converter."+store+".ssl.truststore.location="+roots), lines)
		require.ErrorContains(t, check(text), "certificate", lines)
		refusal := check(strings.NewReplacer(":secret", ":secreT", "=secret", "=secreT").Replace(text), "connector.tls.ca_file", roots)
		require.Error(t, refusal, lines)
		assert.NotContains(t, strings.ToLower(refusal.Error()), "secret", lines)
	}
}
