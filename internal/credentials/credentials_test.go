package credentials_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/binlog2kafka/binlog2kafka/internal/credentials"
)

func TestASecretIsReadAnewWithoutItsLineBreak(t *testing.T) {
	secret := credentials.Secret{File: filepath.Join(t.TempDir(), "password"), Setting: "a.password_file"}
	_, err := secret.Read()
	require.ErrorContains(t, err, "a.password_file")
	for written, want := range map[string]string{" old \r\n": " old ", "new": "new"} {
		require.NoError(t, os.WriteFile(secret.File, []byte(written), 0o600))
		text, err := secret.Read()
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
	_, err = credentials.TLS{CAFile: secret.File}.Config("host", "a.tls")
	require.ErrorContains(t, err, "no certificate in PEM")
}
