package images

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Load adds the images of an OCI or Docker archive, which may be compressed with gzip or zstd. It adds all of them, or none.
// An image that the archive does not name can be found only by its ID.
func (s *Store) Load(ctx context.Context, r io.Reader) ([]Image, error) {
	content, err := decompress(contextReader{ctx, r})
	if err != nil {
		return nil, corruptArchive(err)
	}
	defer content.Close()
	// The manifests usually come last, so the archive is kept, in a file with no name that goes with this process.
	if err := s.cache.makeFolders(); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp(s.cache.tmp, "archive-")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name()) // A sweep may have been first, or else will see to it.
	stream := io.TeeReader(s.cache.limits.bound(content), spool)
	var offset int64
	counted := countingReader{stream, func(n int) error { offset += int64(n); return nil }}
	members, err := readMembers(tar.NewReader(counted), spool, func() int64 { return offset }, s.cache.limits)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, stream); err != nil { // A compressed stream ends with its checksum.
		return nil, corruptArchive(err)
	}
	return s.loadArchive(ctx, members)
}

// LoadFile is [Store.Load] for a file. It reads an uncompressed one in place.
func (s *Store) LoadFile(ctx context.Context, name string) ([]Image, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var images []Image
	whole := io.NewSectionReader(file, 0, info.Size())
	offset := func() int64 {
		at, _ := whole.Seek(0, io.SeekCurrent) // It cannot fail.
		return at
	}
	if members, notPlain := readMembers(tar.NewReader(whole), file, offset, s.cache.limits); notPlain == nil && len(members) > 0 {
		images, err = s.loadArchive(ctx, members)
	} else {
		images, err = s.Load(ctx, file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return images, nil
}

func (s *Store) loadArchive(ctx context.Context, a archive) ([]Image, error) {
	var manifests []manifest
	var err error
	switch {
	case a.has(oci.ImageIndexFile):
		manifests, err = a.ociImages(ctx)
	case a.has(dockerManifestFile):
		manifests, err = a.dockerImages()
	default:
		err = errors.New("it is not an image archive, or is truncated: it has neither index.json nor manifest.json")
	}
	if err != nil {
		return nil, err
	}
	if len(manifests) == 0 {
		return nil, errors.New("the archive holds no image")
	}
	return s.add(ctx, a, manifests)
}

const (
	dockerManifestFile = "manifest.json"
	containerdNameKey  = "io.containerd.image.name"
)

// archive is the members of a tar file, by path.
type archive map[string]member

// member has content, or is a link to another.
type member struct {
	content *io.SectionReader
	link    string
}

func corruptArchive(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the archive is truncated, or is not a tar file: %w", err)
	case errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("the archive is corrupt, or is not a tar file (plain, gzip or zstd): %w", err)
	}
	return fmt.Errorf("read the archive: %w", err)
}

// readMembers lists a tar stream whose bytes are, or will be, in file. offset says how far the stream has been read.
func readMembers(entries *tar.Reader, file io.ReaderAt, offset func() int64, limits limits) (archive, error) {
	a, budget := archive{}, budget{limits: limits}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return a, nil
		}
		if err == nil {
			err = budget.charge(max(header.Size, 0))
		}
		if err != nil {
			return nil, corruptArchive(err)
		}
		switch name := path.Join("/", header.Name); header.Typeflag {
		case tar.TypeReg:
			a[name] = member{content: io.NewSectionReader(file, offset(), header.Size)}
		case tar.TypeSymlink: // Docker links a repeated layer to its first copy.
			a[name] = member{link: path.Join(path.Dir(name), header.Linkname)}
		case tar.TypeLink:
			a[name] = member{link: header.Linkname}
		}
	}
}

func blobPath(d digest.Digest) string {
	return path.Join(oci.ImageBlobsDir, d.Algorithm().String(), d.Encoded())
}

func (a archive) has(name string) bool {
	_, err := a.open(name)
	return err == nil
}

func (a archive) open(name string) (*io.SectionReader, error) {
	found := a[path.Join("/", name)]
	for links := 0; found.link != "" && links < maxLinks; links++ {
		found = a[path.Join("/", found.link)]
	}
	if found.content == nil {
		return nil, fmt.Errorf("the archive is incomplete: it lacks %.200q", name)
	}
	return io.NewSectionReader(found.content, 0, found.content.Size()), nil
}

func (a archive) read(name string) ([]byte, error) {
	content, err := a.open(name)
	if err != nil {
		return nil, err
	}
	if content.Size() > maxJSON {
		return nil, fmt.Errorf("%.200q is larger than the limit of %d MiB for a manifest or config", name, maxJSON>>20)
	}
	return io.ReadAll(content)
}

func (a archive) decode(name string, into any) error {
	content, err := a.read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (a archive) openLayer(_ context.Context, l layer) (io.ReadCloser, error) {
	content, err := a.open(l.member)
	if err != nil {
		return nil, err
	}
	if content.Size() != l.size {
		return nil, fmt.Errorf("wrong size: %.200q has %d bytes, not %d", l.member, content.Size(), l.size)
	}
	return io.NopCloser(content), nil
}

// skip says no: a corrupt archive must be refused whatever the cache holds.
func (archive) skip(layer) bool { return false }

var errTooManyImages = fmt.Errorf("the archive has more than the limit of %d images", maxImages)

func (a archive) ociImages(ctx context.Context) ([]manifest, error) {
	var index oci.Index
	if err := a.decode(oci.ImageIndexFile, &index); err != nil {
		return nil, err
	}
	if len(index.Manifests) > maxImages {
		return nil, errTooManyImages
	}
	fetch := func(_ context.Context, d oci.Descriptor) ([]byte, error) { return a.read(blobPath(d.Digest)) }
	var manifests []manifest
	for _, d := range index.Manifests {
		// Signatures and attestations refer to an image, and are none themselves.
		if !runsHere(d.Platform) || d.Annotations["io.containerd.manifest.subject"] != "" {
			continue
		}
		m, err := readManifest(ctx, fetch, d)
		if err == nil {
			m.names, err = normalizeAll(annotatedNames(d.Annotations))
		}
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
	}
	if len(manifests) == 0 && len(index.Manifests) > 0 {
		return nil, errNoPlatform
	}
	return manifests, nil
}

func annotatedNames(annotations map[string]string) []string {
	if name := annotations[containerdNameKey]; name != "" {
		return []string{name}
	}
	// Some tools put the whole name here, and others only the tag.
	if name := annotations[oci.AnnotationRefName]; strings.ContainsAny(name, ":/") {
		return []string{name}
	}
	return nil
}

func (a archive) dockerImages() ([]manifest, error) {
	var entries []struct {
		Config           string
		RepoTags, Layers []string
	}
	if err := a.decode(dockerManifestFile, &entries); err != nil {
		return nil, err
	}
	if len(entries) > maxImages {
		return nil, errTooManyImages
	}
	manifests := make([]manifest, len(entries))
	for i, entry := range entries {
		m, err := a.dockerImage(entry.Config, entry.Layers)
		if err == nil {
			m.names, err = normalizeAll(entry.RepoTags)
		}
		if err != nil {
			return nil, err
		}
		manifests[i] = m
	}
	return manifests, nil
}

func (a archive) dockerImage(configFile string, layerFiles []string) (manifest, error) {
	config, err := a.read(configFile)
	if err != nil {
		return manifest{}, err
	}
	// The file's name is the only record of the config's digest.
	hex := strings.TrimPrefix(strings.TrimSuffix(path.Base(configFile), ".json"), "sha256:")
	if named := digest.NewDigestFromEncoded(digest.SHA256, hex); named.Validate() == nil {
		if err := checkDigest(config, named); err != nil {
			return manifest{}, err
		}
	}
	layers := make([]layer, len(layerFiles))
	for i, name := range layerFiles {
		content, err := a.open(name)
		if err != nil {
			return manifest{}, err
		}
		layers[i] = layer{member: name, size: content.Size()}
	}
	return newManifest(digest.FromBytes(config), config, layers)
}

func normalizeAll(names []string) ([]string, error) {
	full := make([]string, len(names))
	for i, name := range names {
		var err error
		if full[i], err = Normalize(name); err != nil {
			return nil, fmt.Errorf("image name %.200q: %w", name, err)
		}
	}
	return full, nil
}
