package images

import (
	"context"
	_ "crypto/sha256" // go-digest needs its algorithms linked.
	_ "crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

var errNoPlatform = errors.New("no match for platform in manifest: it has no image for linux/" + runtime.GOARCH)

// manifest is an image whose config has been read, but not yet its layers.
type manifest struct {
	names []string
	// login is the fingerprint of the pull secret that it was fetched with, or empty.
	login  string
	id     digest.Digest
	size   int64
	config Config
	// layers go from the bottom up.
	layers []layer
}

type layer struct {
	// key is its folder's name in the cache.
	key    string
	diffID digest.Digest
	// blob is the digest before decompression. Docker's older archives give none.
	blob digest.Digest
	size int64
	// member is its path, if it is in an archive.
	member string
}

// fetchJSON returns an index, manifest or config, unverified.
type fetchJSON func(ctx context.Context, d oci.Descriptor) ([]byte, error)

func (fetch fetchJSON) verified(ctx context.Context, d oci.Descriptor) ([]byte, error) {
	if err := checkDescriptor(d); err != nil {
		return nil, err
	}
	if d.Size > maxJSON {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for a manifest or config", d.Digest, maxJSON>>20)
	}
	content, err := fetch(ctx, d)
	if err != nil {
		return nil, err
	}
	return content, checkDigest(content, d.Digest)
}

func checkDigest(content []byte, want digest.Digest) error {
	if got := want.Algorithm().FromBytes(content); got != want {
		return fmt.Errorf("wrong digest: the content is %s, not %s", got, want)
	}
	return nil
}

// checkDescriptor must pass before a digest is used in a path or URL.
func checkDescriptor(d oci.Descriptor) error {
	if err := d.Digest.Validate(); err != nil {
		return fmt.Errorf("digest %.100q: %w", d.Digest, err)
	}
	if d.Size < 0 || d.Size > maxBytes {
		return fmt.Errorf("%s has a size of %d bytes, and the limit is %d GiB", d.Digest, d.Size, maxBytes>>30)
	}
	return nil
}

// runsHere reports whether an index's entry is for this machine. Variants that need a newer processor are left out.
func runsHere(p *oci.Platform) bool {
	if p == nil {
		return true
	}
	baseline := p.Variant == "" || p.Architecture != "amd64" || p.Variant == "v1"
	return p.OS == "linux" && p.Architecture == runtime.GOARCH && baseline
}

// readManifest follows indexes from d to the image for this machine.
func readManifest(ctx context.Context, fetch fetchJSON, d oci.Descriptor) (manifest, error) {
	var size int64
	for range maxIndexDepth {
		content, err := fetch.verified(ctx, d)
		if err != nil {
			return manifest{}, err
		}
		size += int64(len(content))
		var document struct {
			Manifests, Layers []oci.Descriptor
			Config            *oci.Descriptor
		}
		if err := json.Unmarshal(content, &document); err != nil {
			return manifest{}, fmt.Errorf("manifest %s: %w", d.Digest, err)
		}
		if document.Config != nil {
			m, err := readImage(ctx, fetch, *document.Config, document.Layers)
			m.size += size
			return m, err
		}
		if document.Manifests == nil {
			return manifest{}, fmt.Errorf("%s is neither an index nor an OCI or Docker schema 2 manifest", d.Digest)
		}
		// An entry that names this platform wins over one that names none.
		chosen := slices.IndexFunc(document.Manifests, func(d oci.Descriptor) bool { return d.Platform != nil && runsHere(d.Platform) })
		if chosen < 0 {
			chosen = slices.IndexFunc(document.Manifests, func(d oci.Descriptor) bool { return d.Platform == nil })
		}
		if chosen < 0 {
			return manifest{}, errNoPlatform
		}
		d = document.Manifests[chosen]
	}
	return manifest{}, fmt.Errorf("its indexes nest deeper than the limit of %d", maxIndexDepth)
}

func readImage(ctx context.Context, fetch fetchJSON, config oci.Descriptor, blobs []oci.Descriptor) (manifest, error) {
	if config.MediaType != "" && !types.MediaType(config.MediaType).IsConfig() {
		return manifest{}, fmt.Errorf("it is not a container image: its config has the media type %.100q", config.MediaType)
	}
	content, err := fetch.verified(ctx, config)
	if err != nil {
		return manifest{}, err
	}
	layers := make([]layer, len(blobs))
	for i, blob := range blobs {
		if err := checkDescriptor(blob); err != nil {
			return manifest{}, err
		}
		layers[i] = layer{blob: blob.Digest, size: blob.Size, member: blobPath(blob.Digest)}
	}
	return newManifest(config.Digest, content, layers)
}

// newManifest reads an image's config, and gives the layers their diff IDs.
func newManifest(id digest.Digest, config []byte, layers []layer) (manifest, error) {
	var image struct {
		OS     string
		Config oci.ImageConfig
		RootFS oci.RootFS
	}
	switch err := json.Unmarshal(config, &image); {
	case err != nil:
		return manifest{}, fmt.Errorf("config %s: %w", id, err)
	case image.OS != "" && image.OS != "linux":
		return manifest{}, fmt.Errorf("it is an image for %.20q, not for Linux", image.OS)
	case len(layers) > maxLayers:
		return manifest{}, fmt.Errorf("it has %d layers, and the limit is %d", len(layers), maxLayers)
	case len(layers) != len(image.RootFS.DiffIDs):
		return manifest{}, fmt.Errorf("its manifest has %d layers, but its config has %d", len(layers), len(image.RootFS.DiffIDs))
	}
	c := image.Config
	m := manifest{id: id, size: int64(len(config)), layers: layers, config: Config{
		Entrypoint: c.Entrypoint, Cmd: c.Cmd, Env: c.Env, WorkingDir: c.WorkingDir, User: c.User, StopSignal: c.StopSignal,
		Volumes: slices.Sorted(maps.Keys(c.Volumes)),
	}}
	for i, diffID := range image.RootFS.DiffIDs {
		if err := diffID.Validate(); err != nil {
			return manifest{}, fmt.Errorf("diff ID %.100q: %w", diffID, err)
		}
		layers[i].diffID, layers[i].key = diffID, diffID.Encoded()
		m.size += layers[i].size
	}
	return m, nil
}
