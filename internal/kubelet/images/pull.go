package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
)

// ErrOffline is the cause of every failed pull of an offline [Store].
var ErrOffline = errors.New("the cluster is offline, and contacts no registry")

// PullOptions are the optional parts of a pull.
type PullOptions struct {
	// Secrets are the Pod's imagePullSecrets. Those that match are tried in turn, and then the user's Docker credentials.
	Secrets []*corev1.Secret
	// Progress is told how many bytes of the layers are done, one call at a time. It must not block.
	Progress func(done, total int64)
}

// Pull asks the registry for an image, even if the cluster has it, and downloads the layers that the cache lacks.
// Its errors are fit for an ErrImagePull message, and hold no credentials.
func (s *Store) Pull(ctx context.Context, image string, options PullOptions) (Image, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return Image{}, fmt.Errorf("failed to parse image reference %q: %w", image, err)
	}
	pulled, err := s.pull(ctx, named, options)
	if err != nil {
		return Image{}, fmt.Errorf("failed to pull and unpack image %q: %w", named, err)
	}
	return pulled, nil
}

func (s *Store) pull(ctx context.Context, named reference.Named, options PullOptions) (Image, error) {
	if s.offline {
		return Image{}, fmt.Errorf("failed to resolve reference %q: %w", named, ErrOffline)
	}
	host, err := name.NewRegistry(reference.Domain(named))
	if err != nil {
		return Image{}, err
	}
	repository := host.Repo(reference.Path(named))
	credentials, err := secretCredentials(options.Secrets, named.Name())
	if err != nil {
		return Image{}, err
	}
	connections := remote.DefaultTransport.(*http.Transport).Clone()
	defer connections.CloseIdleConnections()
	var failures []error
	try := func(credential authn.AuthConfig, login string) (Image, bool) {
		from := &registry{repository: repository, progress: options.Progress, login: login}
		pulled, err := s.pullFrom(ctx, from, named, remote.WithAuth(authenticator(credential)), remote.WithTransport(guard{connections}))
		if err != nil {
			err = redact(err, credential)
			if !slices.ContainsFunc(failures, func(earlier error) bool { return earlier.Error() == err.Error() }) {
				failures = append(failures, err)
			}
		}
		return pulled, err == nil
	}
	for _, credential := range credentials {
		if pulled, ok := try(credential, fingerprint(credential)); ok {
			return pulled, nil
		}
	}
	// As on a kubelet, a pull is anonymous only if no credentials match. A broken Docker config must not stop that one.
	own, configErr := dockerCredential(ctx, repository)
	if own != (authn.AuthConfig{}) || len(credentials) == 0 {
		if pulled, ok := try(own, ""); ok {
			return pulled, nil
		}
	}
	if ctx.Err() != nil {
		return Image{}, ctx.Err()
	}
	if configErr != nil {
		failures = append(failures, configErr)
	}
	err = failures[0]
	for _, failure := range failures[1:] {
		err = fmt.Errorf("%w; %w", err, failure)
	}
	return Image{}, err
}

func (s *Store) pullFrom(ctx context.Context, from *registry, named reference.Named, options ...remote.Option) (_ Image, err error) {
	// The kubelet has a back-off of its own.
	options = append(options, remote.WithRetryStatusCodes(), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if from.puller, err = remote.NewPuller(options...); err != nil {
		return Image{}, err
	}
	var ref name.Reference
	switch named := named.(type) {
	case reference.Digested:
		ref = from.repository.Digest(named.Digest().String())
	case reference.Tagged:
		ref = from.repository.Tag(named.Tag())
	}
	top, err := from.puller.Get(ctx, ref)
	if err != nil {
		return Image{}, fmt.Errorf("failed to resolve reference %q: %w", named, describe(err))
	}
	root := oci.Descriptor{Digest: digest.Digest(top.Digest.String()), Size: int64(len(top.Manifest))}
	m, err := readManifest(ctx, func(ctx context.Context, d oci.Descriptor) ([]byte, error) {
		if d.Digest == root.Digest {
			return top.Manifest, nil
		}
		content, err := from.fetchJSON(ctx, d)
		return content, describe(err)
	}, root)
	if err != nil {
		return Image{}, err
	}
	m.login = from.login
	m.names = []string{named.String(), named.Name() + "@" + root.Digest.String()}
	for i, l := range m.layers {
		if !slices.Contains(m.layers[:i], l) {
			from.total += l.size
		}
	}
	from.advance(0)
	added, err := s.add(ctx, from, []manifest{m})
	if err != nil {
		return Image{}, err
	}
	return added[0], nil
}

// registry is one attempt to pull from a repository.
type registry struct {
	puller     *remote.Puller
	repository name.Repository
	progress   func(done, total int64)
	login      string

	mu          sync.Mutex
	done, total int64
}

func (r *registry) advance(n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done += n
	if r.progress != nil {
		r.progress(r.done, r.total)
	}
}

func (r *registry) fetchJSON(ctx context.Context, d oci.Descriptor) ([]byte, error) {
	if kind := types.MediaType(d.MediaType); kind.IsImage() || kind.IsIndex() {
		found, err := r.puller.Get(ctx, r.repository.Digest(d.Digest.String()))
		if err != nil {
			return nil, err
		}
		return found.Manifest, nil
	}
	blob, err := r.openBlob(ctx, d.Digest)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(io.LimitReader(blob, d.Size+1))
}

func (r *registry) openBlob(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	blob, err := r.puller.Layer(ctx, r.repository.Digest(d.String()))
	if err != nil {
		return nil, err
	}
	return blob.Compressed()
}

func (r *registry) openLayer(ctx context.Context, l layer) (io.ReadCloser, error) {
	blob, err := r.openBlob(ctx, l.blob)
	if err != nil {
		return nil, describe(err)
	}
	return struct {
		io.Reader
		io.Closer
	}{countingReader{blob, func(n int) error { r.advance(int64(n)); return nil }}, blob}, nil
}

func (r *registry) skip(l layer) bool {
	r.advance(l.size)
	return true
}

// describe words a registry's failure. It leaves out response bodies and URLs, either of which may carry a token.
func describe(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		status := fmt.Sprintf("%d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
		switch refusal.StatusCode {
		case http.StatusNotFound:
			return errors.New("not found")
		case http.StatusUnauthorized, http.StatusForbidden:
			return errors.New("pull access denied, repository does not exist or may require authorization: " + status)
		}
		return errors.New("unexpected status from the registry: " + status)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("failed to do request: %w", failed.Err)
	}
	return err
}
