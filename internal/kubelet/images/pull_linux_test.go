package images

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	fake "github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
)

// testRegistry serves a multi-platform image, app:v1, on loopback.
type testRegistry struct {
	host, image string
	index       oci.Descriptor
	layer       []byte
	size        int64
	downloads   atomic.Int32
}

// startRegistry lets intercept answer a request first, by returning true.
func startRegistry(t *testing.T, intercept func(r *testRegistry, w http.ResponseWriter, request *http.Request) bool) *testRegistry {
	t.Helper()
	handler := fake.New(fake.Logger(log.New(io.Discard, "", 0)))
	upload := func(method, target, mediaType string, content []byte) {
		request, response := httptest.NewRequest(method, target, bytes.NewReader(content)), httptest.NewRecorder()
		request.Header.Set("Content-Type", mediaType)
		if handler.ServeHTTP(response, request); response.Code != http.StatusCreated {
			t.Fatalf("%s: %s", target, response.Body)
		}
	}
	l, content := layout{}, tarOf(file("hello", "world"))
	image := l.image(configOf(oci.ImageConfig{}, content), content)
	image.Platform = &oci.Platform{OS: "linux", Architecture: runtime.GOARCH}
	r := &testRegistry{layer: gzipped(content), index: l.blob(oci.MediaTypeImageIndex, toJSON(oci.Index{Manifests: []oci.Descriptor{image}}))}
	for name, blob := range l {
		upload(http.MethodPost, "/v2/app/blobs/uploads/?digest=sha256:"+path.Base(name), "", blob)
		r.size += int64(len(blob))
	}
	upload(http.MethodPut, "/v2/app/manifests/"+image.Digest.String(), image.MediaType, l[blobPath(image.Digest)])
	upload(http.MethodPut, "/v2/app/manifests/v1", r.index.MediaType, l[blobPath(r.index.Digest)])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.wantsLayer(request) {
			r.downloads.Add(1)
		}
		if intercept == nil || !intercept(r, w, request) {
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	r.image = r.host + "/app:v1"
	return r
}

func (r *testRegistry) wantsLayer(request *http.Request) bool {
	return strings.HasSuffix(request.URL.Path, digest.FromBytes(r.layer).String())
}

func TestPull(t *testing.T) {
	r, m := startRegistry(t, nil), newMachine(t, 1)
	byDigest := r.host + "/app@" + r.index.Digest.String()
	var pulls sync.WaitGroup
	for range 3 {
		store := m.open(t, Options{})
		pulls.Go(func() {
			var done, total int64
			image, err := store.Pull(t.Context(), r.image, PullOptions{Progress: func(d, t int64) { done, total = d, t }})
			rightNames := slices.Equal(image.RepoTags, []string{r.image}) && slices.Equal(image.RepoDigests, []string{byDigest})
			if err != nil || image.Size != r.size || !rightNames {
				t.Errorf("got %+v, %v", image, err)
			}
			if size := int64(len(r.layer)); done != size || total != size {
				t.Errorf("progress ended at %d of %d, want %d", done, total, size)
			}
			if _, ok := store.Get(r.image + "@" + r.index.Digest.String()); !ok {
				t.Error("it is not found by tag and digest")
			}
		})
	}
	pulls.Wait()
	store := m.open(t, Options{})
	image, err := store.Pull(t.Context(), byDigest, PullOptions{})
	if err != nil || image.RepoTags != nil || r.downloads.Load() != 1 {
		t.Errorf("got %+v, %v, after %d downloads", image, err, r.downloads.Load())
	}
	_, err = store.Pull(t.Context(), r.host+"/app:v2", PullOptions{})
	wantError(t, err, fmt.Sprintf(`failed to pull and unpack image %q: failed to resolve reference %[1]q: not found`, r.host+"/app:v2"))
}

func pullSecret(key, username, password string) *corev1.Secret {
	content := fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, key, username, password)
	return &corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: content}}
}

func TestPullCredentials(t *testing.T) {
	r := startRegistry(t, func(_ *testRegistry, w http.ResponseWriter, request *http.Request) bool {
		_, password, _ := request.BasicAuth()
		if password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "not "+password, http.StatusUnauthorized)
		}
		return password != "right"
	})
	m := newMachine(t, 1)
	pull := func(secrets ...*corev1.Secret) error {
		_, err := m.open(t, Options{}).Pull(t.Context(), r.image, PullOptions{Secrets: secrets})
		return err
	}
	right, wrong := pullSecret(r.host, "me", "right"), pullSecret(r.host, "me", "hunter2")
	must(t, pull(wrong, right))
	must(t, pull(&corev1.Secret{Type: corev1.SecretTypeDockercfg, Data: map[string][]byte{
		corev1.DockerConfigKey: []byte(`{"http://` + r.host + `/v1/": {"auth": "bWU6cmlnaHQ="}}`),
	}}))
	// The layer is in the cache by now, which must not help.
	wantError(t, pull(), "401 Unauthorized")
	wantError(t, pull(&corev1.Secret{Type: corev1.SecretTypeOpaque, Data: right.Data}), "401 Unauthorized")
	if err := pull(wrong); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got the error %v", err)
	}
	config := t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	must(t, os.WriteFile(filepath.Join(config, "config.json"), right.Data[corev1.DockerConfigJsonKey], 0o600))
	must(t, pull())
	must(t, pull(wrong))
	must(t, os.WriteFile(filepath.Join(config, "config.json"), []byte("{broken"), 0o600))
	wantError(t, pull(), "Docker credentials were not tried")
	_, err := m.open(t, Options{}).Pull(t.Context(), startRegistry(t, nil).image, PullOptions{})
	must(t, err)
}

func TestSecretMatching(t *testing.T) {
	for _, c := range []struct {
		repository string
		keys, want []string
	}{
		{"a.example.com/app", []string{"example.com", "*.com", "*.example.com", "a.example.com:5000"}, []string{"*.example.com"}},
		{"r.test:50/team/app", []string{"r.test", "r.test:50", "r.test:50/team", "r.test:50/x"}, []string{"r.test:50/team", "r.test:50"}},
		{"docker.io/library/app", []string{"https://index.docker.io/v1/"}, []string{"https://index.docker.io/v1/"}},
		{"docker.io/library/app", []string{"index.docker.io", "docker.io"}, []string{"docker.io"}},
		{"a.b.r.test/app", []string{"*.r.test", "*.*.r.test", "a.*.r.test/other"}, []string{"*.*.r.test"}},
		{"x-good.r.test/team/app", []string{"*-good.r.test/team", "*-bad.r.test", "r.test/team"}, []string{"*-good.r.test/team"}},
		{"r.test/app", []string{"index.docker.io", "r.test.other"}, nil},
	} {
		var secrets []*corev1.Secret
		for _, key := range c.keys {
			secrets = append(secrets, pullSecret(key, key, "password"))
		}
		credentials, err := secretCredentials(secrets, c.repository)
		must(t, err)
		var got []string
		for _, credential := range credentials {
			got = append(got, credential.Username)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.repository, got, c.want)
		}
	}
}

func TestPullOffline(t *testing.T) {
	r := startRegistry(t, func(*testRegistry, http.ResponseWriter, *http.Request) bool {
		t.Error("the registry was contacted")
		return false
	})
	if _, err := newMachine(t, 1).open(t, Options{Offline: true}).Pull(t.Context(), r.image, PullOptions{}); !errors.Is(err, ErrOffline) {
		t.Errorf("got the error %v", err)
	}
}

func TestPullCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := startRegistry(t, func(r *testRegistry, w http.ResponseWriter, request *http.Request) bool {
		if r.wantsLayer(request) {
			_, _ = w.Write(r.layer[:20])
			_ = http.NewResponseController(w).Flush()
			<-request.Context().Done()
		}
		return r.wantsLayer(request)
	})
	m := newMachine(t, 1)
	_, err := m.open(t, Options{}).Pull(ctx, r.image, PullOptions{Progress: func(done, _ int64) {
		if done > 0 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
	m.wantEmpty(t)
}

func TestPullWrongDigest(t *testing.T) {
	r := startRegistry(t, func(r *testRegistry, w http.ResponseWriter, request *http.Request) bool {
		if r.wantsLayer(request) {
			_, _ = w.Write(gzipped(tarOf(file("hello", "other"))))
		}
		return r.wantsLayer(request)
	})
	m := newMachine(t, 1)
	_, err := m.open(t, Options{}).Pull(t.Context(), r.image, PullOptions{})
	wantError(t, err, "checksum")
	m.wantEmpty(t)
}

func TestPlainHTTPOnlyOnLoopback(t *testing.T) {
	// The guard has no transport behind it, so nothing can be dialled.
	_, err := guard{}.RoundTrip(httptest.NewRequest(http.MethodGet, "http://registry.invalid/v2/", nil)) //nolint:bodyclose // There is none.
	wantError(t, err, "must be reached by HTTPS")
}
