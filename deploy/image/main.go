// Command image packs built binaries into container images, with no daemon and no base image. `make image` runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

type options struct {
	folder, license, version, push string
	architectures                  []string
}

func main() {
	var o options
	flag.StringVar(&o.folder, "folder", "", "has ARCH/binlog2kafka for each ARCH among the arguments, and gets ARCH/image.tar and ARCH/files.tar")
	flag.StringVar(&o.license, "license", "", "the project's licence")
	flag.StringVar(&o.version, "version", "devel", "the version of the binaries")
	flag.StringVar(&o.push, "push", "", "push the images under this one name, with the credentials of `docker login`")
	flag.Parse()
	o.architectures = flag.Args()
	log.SetFlags(0)
	if err := run(&o); err != nil {
		log.Fatal(err)
	}
}

func run(o *options) error {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, architecture := range o.architectures {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		image, err := save(o, platform)
		if err != nil {
			return fmt.Errorf("the image for %s: %w", platform, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if o.push == "" {
		return nil
	}
	target, err := name.NewTag(o.push, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("want an image's whole name, such as registry.example.com/binlog2kafka:v1: %w", err)
	}
	if err := remote.WriteIndex(target, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", target, err)
	}
	log.Print("pushed ", target)
	return nil
}

// save writes an image as `docker load` takes it, and its files alone for the Dockerfile.
func save(o *options, platform v1.Platform) (v1.Image, error) {
	folder := filepath.Join(o.folder, platform.Architecture)
	files, err := fileSystem(filepath.Join(folder, "binlog2kafka"), o.license)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, "files.tar"), files, 0o644); err != nil {
		return nil, err
	}
	image, err := newImage(filepath.Join(folder, "files.tar"), platform, o.version)
	if err != nil {
		return nil, err
	}
	tag, err := name.NewTag("binlog2kafka:" + o.version)
	if err != nil {
		return nil, err
	}
	return image, tarball.WriteToFile(filepath.Join(folder, "image.tar"), tag, image)
}
