package images

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func TestLoadFormats(t *testing.T) {
	content := tarOf(file("hello", "world"))
	config := configOf(oci.ImageConfig{
		Entrypoint: []string{"/app"}, Cmd: []string{"serve"}, Env: []string{"A=b"}, WorkingDir: "/srv", User: "app", StopSignal: "SIGQUIT",
		Volumes: map[string]struct{}{"/data": {}},
	}, content)
	want := Config{
		Entrypoint: []string{"/app"}, Cmd: []string{"serve"}, Env: []string{"A=b"}, WorkingDir: "/srv", User: "app", StopSignal: "SIGQUIT",
		Volumes: []string{"/data"},
	}
	id, l := digest.FromBytes(config), layout{}
	image := l.image(config, content)
	plain := l.archive(named("app", image))
	here, absent := image, oci.Descriptor{Digest: digest.FromString("absent")}
	here.Platform = &oci.Platform{OS: "linux", Architecture: runtime.GOARCH}
	absent.Platform = &oci.Platform{OS: "linux", Architecture: "other"}
	index := l.blob(oci.MediaTypeImageIndex, toJSON(oci.Index{Manifests: []oci.Descriptor{absent, here}}))
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	for format, archive := range map[string][]byte{
		"OCI": plain, "gzip": gzipped(plain), "zstd": encoder.EncodeAll(plain, nil), "multi-platform": l.archive(named("app:latest", index)),
		"Docker": tarOf(
			file("a/layer.tar", string(content)), special(tar.TypeSymlink, "b/layer.tar", "../a/layer.tar"),
			file(id.Encoded()+".json", string(config)),
			file("./manifest.json", `[{"Config": "`+id.Encoded()+`.json", "RepoTags": ["app:latest"], "Layers": ["b/layer.tar"]}]`),
		),
	} {
		t.Run(format, func(t *testing.T) {
			store, path := newMachine(t, 1).open(t, Options{}), filepath.Join(t.TempDir(), "archive")
			must(t, os.WriteFile(path, archive, 0o600))
			_, err := store.LoadFile(t.Context(), path)
			must(t, err)
			got, _ := store.Get("library/app")
			if diff := cmp.Diff(want, got.Config); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			if got.ID != id.String() || !slices.Equal(got.RepoTags, []string{"docker.io/library/app:latest"}) || got.RepoDigests != nil {
				t.Errorf("got %+v", got)
			}
			if text, err := os.ReadFile(filepath.Join(got.Layers[0], "hello")); string(text) != "world" {
				t.Errorf("got %q, %v", text, err)
			}
			if again := load(t, store, archive); again.ID != got.ID {
				t.Errorf("as a stream it is %s", again.ID)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	outside := t.TempDir()
	good := tarOf(file("good", "x"))
	above := func(entries ...entry) []byte { return archiveOf(oci.ImageConfig{}, good, tarOf(entries...)) }
	whole := archiveOf(oci.ImageConfig{}, good)
	wrongDiffID, wrongDigest, twoImages := layout{}, layout{}, layout{}
	tampered := wrongDigest.image(configOf(oci.ImageConfig{}, good), good)
	wrongDigest[blobPath(digest.FromBytes(gzipped(good)))][4]++ // The gzip header's time.
	bad := tarOf(file("../x", ""))
	for name, c := range map[string]struct {
		archive []byte
		cause   string
	}{
		"empty":           {nil, "not an image archive"},
		"text":            {bytes.Repeat([]byte("text"), 500), "not a tar file"},
		"truncated":       {whole[:600], "truncated"},
		"truncated gzip":  {gzipped(whole)[:len(gzipped(whole))-4], "truncated"},
		"truncated layer": {archiveOf(oci.ImageConfig{}, tarOf(file("a", strings.Repeat("a", 900)))[:1000]), "unexpected EOF"},
		"missing blob":    {layout{}.archive(tampered), "it lacks"},
		"wrong digest":    {wrongDigest.archive(tampered), "wrong digest"},
		"wrong diff ID":   {wrongDiffID.archive(wrongDiffID.image(configOf(oci.ImageConfig{}, tarOf()), good)), "wrong diff ID"},
		"diff ID as path": {wrongDiffID.archive(wrongDiffID.image([]byte(`{"rootfs": {"diff_ids": ["sha256:../x"]}}`), good)), "diff ID"},
		"dots":            {above(file("a/../../x", "")), "outside the image's root"},
		"absolute link":   {above(special(tar.TypeSymlink, "l", outside), file("l/x", "")), "outside the image's root"},
		"relative link":   {above(special(tar.TypeSymlink, "l", "../.."), file("l/x", "")), "outside the image's root"},
		"link loop":       {above(special(tar.TypeSymlink, "l", "l"), file("l/x", "")), "through the symlink"},
		"hard link":       {above(special(tar.TypeLink, "l", "../index")), "outside the image's root"},
		"host hard link":  {above(special(tar.TypeLink, "l", outside)), "no such file"},
		"whiteout":        {above(file(".wh...", "")), "names no file"},
		"bytes":           {above(file("big", strings.Repeat("a", 2<<20))), "limit of 1MiB"},
		"padding":         {archiveOf(oci.ImageConfig{}, make([]byte, 2<<20)), "limit of 1MiB"},
		"files":           {above(file(strings.Repeat("a/", 60)+"x", "")), "limit of 50 files"},
		"layers":          {archiveOf(oci.ImageConfig{}, slices.Repeat([][]byte{good}, 128)...), "the limit is 127"},
		"second image": {twoImages.archive(
			named("app", twoImages.image(configOf(oci.ImageConfig{}, good), good)), twoImages.image(configOf(oci.ImageConfig{}, bad), bad),
		), "outside the image's root"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, 1)
			store := m.open(t, Options{})
			store.cache.limits = limits{bytes: 1 << 20, files: 50}
			_, err := store.Load(t.Context(), bytes.NewReader(c.archive))
			wantError(t, err, c.cause)
			m.wantEmpty(t)
			if written, _ := os.ReadDir(outside); len(written) > 0 || len(store.List()) > 0 {
				t.Errorf("it wrote %v, and kept %v", written, store.List())
			}
		})
	}
	t.Run("with the layer in the cache", func(t *testing.T) {
		store := newMachine(t, 1).open(t, Options{})
		load(t, store, whole)
		_, err := store.Load(t.Context(), bytes.NewReader(wrongDigest.archive(tampered)))
		wantError(t, err, "wrong digest")
	})
}

func TestClustersShareLayersButNotNames(t *testing.T) {
	m, archive := newMachine(t, 1), archiveOf(oci.ImageConfig{}, tarOf(file("a", "")), tarOf(file("b", "")))
	var loads sync.WaitGroup
	for range 4 {
		store := m.open(t, Options{})
		loads.Go(func() {
			if _, err := store.Load(t.Context(), bytes.NewReader(archive)); err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	id := load(t, m.open(t, Options{}), archive).ID
	if got := m.unpacked.Load(); got != 2 {
		t.Errorf("2 layers were unpacked %d times", got)
	}
	for _, name := range []string{"app", id} {
		if _, ok := m.open(t, Options{}).Get(name); ok {
			t.Errorf("another cluster has %s", name)
		}
	}
}

func TestNamesAreSaved(t *testing.T) {
	m, options := newMachine(t, 1), Options{StateDir: filepath.Join(t.TempDir(), "state")}
	store := m.open(t, options)
	load(t, store, archiveOf(oci.ImageConfig{}, tarOf(file("old", ""))))
	archive := archiveOf(oci.ImageConfig{Cmd: []string{"new"}}, tarOf(file("etc/passwd", "")))
	want := load(t, store, archive)
	got, _ := m.open(t, options).Get("app")
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Image{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	must(t, m.Remove(m.cacheDir))
	if _, ok := store.Get("app"); ok {
		t.Error("the image outlived its layers")
	}
	load(t, store, archive)
}

func TestLeftoversOfAKill(t *testing.T) {
	m, content := newMachine(t, 1), tarOf(file("a", ""))
	store := m.open(t, Options{})
	leave := func(key string) { must(t, os.MkdirAll(filepath.Join(store.cache.tmp, key, filesName, "half"), 0o700)) }
	busy, err := store.cache.claim(t.Context(), "busy")
	must(t, err)
	leave("dead")
	m.open(t, Options{})
	if left, _ := os.ReadDir(store.cache.tmp); len(left) != 1 || left[0].Name() != "busy" {
		t.Errorf("the sweep left %v", left)
	}
	must(t, busy.Close())
	leave(digest.FromBytes(content).Encoded())
	if files, _ := os.ReadDir(load(t, store, archiveOf(oci.ImageConfig{}, content)).Layers[0]); len(files) != 1 {
		t.Errorf("the layer holds %v", files)
	}
}

func TestUnknownCacheFormat(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "format"), []byte("2\n"), 0o600))
	_, err := Open(Options{CacheDir: folder, Namespace: &testNamespace{}, IDMap: IDMap{Size: 1}})
	wantError(t, err, `has format "2"`)
}
