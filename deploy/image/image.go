package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// newImage has the settings that the Dockerfile repeats.
func newImage(files string, platform v1.Platform, version string) (v1.Image, error) {
	layer, err := tarball.LayerFromFile(files, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"/binlog2kafka"}, ExposedPorts: map[string]struct{}{"9464/tcp": {}, "9465/tcp": {}},
			Labels: map[string]string{"org.opencontainers.image.version": version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// fileSystem returns a tar with no times and no owners, so that the same binary gives the same image.
func fileSystem(binaryPath, licensePath string) ([]byte, error) {
	binary, binaryErr := os.ReadFile(binaryPath)
	license, licenseErr := os.ReadFile(licensePath)
	if err := errors.Join(binaryErr, licenseErr); err != nil {
		return nil, err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, file := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"LICENSE", 0o644, license}, {"binlog2kafka", 0o755, binary}, {"tmp/", 0o1777, nil},
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil}, {"etc/ssl/certs/ca-certificates.crt", 0o644, roots()},
	} {
		if err := archive.WriteHeader(&tar.Header{Name: file.name, Mode: file.mode, Size: int64(len(file.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return files.Bytes(), err
}

// roots are Mozilla's, and not those of the machine that builds. PEM can't say that one is trusted only in part, so those are left out.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
