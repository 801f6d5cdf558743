package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// TestMain also plays the programs that tests run inside a user namespace.
func TestMain(m *testing.M) {
	var err error
	switch os.Args[0] {
	case "unpack":
		err = Unpack(os.Stdin, os.Args[1])
	case "remove":
		err = Remove(os.Args[1])
	case "describe":
		err = describeOverlay(os.Args[1], os.Args[2:])
	default:
		// No test may see the user's own Docker credentials, or go through a proxy.
		for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "REGISTRY_AUTH_FILE"} {
			_ = os.Setenv(name, "/nonexistent")
		}
		_ = os.Setenv("NO_PROXY", "*")
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// testNamespace runs each job in a new user namespace with the given number of ids. Only root can map more than one.
type testNamespace struct {
	ids      int
	unpacked atomic.Int32
}

func (n *testNamespace) run(stdin io.Reader, args ...string) (string, error) {
	mapping := func(own int) []syscall.SysProcIDMap {
		if n.ids == 1 {
			return []syscall.SysProcIDMap{{HostID: own, Size: 1}}
		}
		return []syscall.SysProcIDMap{{HostID: own, Size: 1}, {ContainerID: 1, HostID: 100000, Size: n.ids - 1}}
	}
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: args, Stdin: stdin, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, UidMappings: mapping(os.Geteuid()), GidMappings: mapping(os.Getegid()),
	}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

func (n *testNamespace) Unpack(_ context.Context, layer io.Reader, folder string) error {
	n.unpacked.Add(1)
	_, err := n.run(layer, "unpack", folder)
	return err
}

func (n *testNamespace) Remove(folder string) error {
	_, err := n.run(nil, "remove", folder)
	return err
}

// machine is a cache that several clusters can share.
type machine struct {
	*testNamespace
	cacheDir string
}

func newMachine(t *testing.T, ids int) machine {
	t.Helper()
	m := machine{&testNamespace{ids: ids}, filepath.Join(t.TempDir(), "cache")}
	t.Cleanup(func() { must(t, m.Remove(m.cacheDir)) })
	return m
}

func (m machine) open(t *testing.T, options Options) *Store {
	t.Helper()
	options.Namespace, options.IDMap, options.CacheDir = m.testNamespace, IDMap{Key: "test", Size: m.ids}, m.cacheDir
	store, err := Open(options)
	must(t, err)
	return store
}

// wantEmpty checks that the cache has no layer, finished or not.
func (m machine) wantEmpty(t *testing.T) {
	t.Helper()
	if left, _ := fs.Glob(os.DirFS(m.cacheDir), "*/*/*"); len(left) > 0 {
		t.Errorf("the cache holds %q", left)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got the error %v, want one with %q", err, cause)
	}
}

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, content}
}

func special(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o755}}
}

func dir(name string) entry { return special(tar.TypeDir, name+"/", "") }

func (e entry) with(mode int64, uid, gid int) entry {
	e.Mode, e.Uid, e.Gid = mode, uid, gid
	return e
}

func (e entry) xattr(name, value string) entry {
	e.PAXRecords = map[string]string{xattrPrefix + name: value}
	return e
}

func tarOf(entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		if err := w.WriteHeader(&e.Header); err != nil {
			panic(err)
		}
		_, _ = io.WriteString(w, e.content)
	}
	_ = w.Close()
	return out.Bytes()
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func toJSON(value any) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return content
}

func configOf(config oci.ImageConfig, layers ...[]byte) []byte {
	image := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: config}
	for _, l := range layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, digest.FromBytes(l))
	}
	return toJSON(image)
}

// layout is an OCI layout's blobs, by path.
type layout map[string][]byte

func (l layout) blob(mediaType string, content []byte) oci.Descriptor {
	d := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	l[blobPath(d.Digest)] = content
	return d
}

func (l layout) image(config []byte, layers ...[]byte) oci.Descriptor {
	m := oci.Manifest{MediaType: oci.MediaTypeImageManifest, Config: l.blob(oci.MediaTypeImageConfig, config)}
	m.SchemaVersion = 2
	for _, content := range layers {
		m.Layers = append(m.Layers, l.blob(oci.MediaTypeImageLayerGzip, gzipped(content)))
	}
	return l.blob(oci.MediaTypeImageManifest, toJSON(m))
}

func (l layout) archive(images ...oci.Descriptor) []byte {
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, file(name, string(l[name])))
	}
	return tarOf(append(entries, file("index.json", string(toJSON(oci.Index{Manifests: images}))))...)
}

func named(name string, d oci.Descriptor) oci.Descriptor {
	d.Annotations = map[string]string{containerdNameKey: name}
	return d
}

// archiveOf returns an archive of the image "app".
func archiveOf(config oci.ImageConfig, layers ...[]byte) []byte {
	l := layout{}
	return l.archive(named("app", l.image(configOf(config, layers...), layers...)))
}

func load(t *testing.T, store *Store, archive []byte) Image {
	t.Helper()
	images, err := store.Load(t.Context(), bytes.NewReader(archive))
	must(t, err)
	return images[0]
}
