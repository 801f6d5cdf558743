//go:build e2e && linux

package processes

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/rogpeppe/go-internal/testscript"
)

const registryUser, registryPassword = "reader", "sesame"

// newImage returns an image of a few of the host's programs. It prints its /data/version, which belongs to user 1500, and then waits.
func newImage(ts *testscript.TestScript, version string) v1.Image {
	programs := []string{"/bin/sh", "/bin/bash", "/bin/cat", "/bin/chown", "/bin/readlink", "/bin/sleep"}
	libraries, err := exec.Command("ldd", programs...).Output()
	ts.Check(err)
	files := map[string][]byte{}
	for _, path := range append(programs, regexp.MustCompile(`/\S+\.so\S*`).FindAllString(string(libraries), -1)...) {
		files[path[1:]], err = os.ReadFile(path)
		ts.Check(err)
	}
	var base, top bytes.Buffer
	baseWriter, topWriter := tar.NewWriter(&base), tar.NewWriter(&top)
	add := func(to *tar.Writer, header tar.Header, content []byte) {
		header.Size, header.Mode = int64(len(content)), 0o755
		ts.Check(to.WriteHeader(&header))
		_, err := to.Write(content)
		ts.Check(err)
	}
	for path, content := range files {
		add(baseWriter, tar.Header{Name: path}, content)
	}
	add(topWriter, tar.Header{Name: "data/", Typeflag: tar.TypeDir, Uid: 1500}, nil)
	add(topWriter, tar.Header{Name: "data/version", Uid: 1500}, []byte(version+"\n"))
	ts.Check(baseWriter.Close())
	ts.Check(topWriter.Close())

	const kind = types.DockerUncompressedLayer
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(base.Bytes(), kind), static.NewLayer(top.Bytes(), kind))
	ts.Check(err)
	image, err = mutate.Config(image, v1.Config{Cmd: []string{"sh", "-c", "cat /data/version; trap exit TERM; sleep 600 & wait"}})
	ts.Check(err)
	return image
}

// archive FILE NAME VERSION: writes an image as docker save does.
func archive(ts *testscript.TestScript, _ bool, args []string) {
	tag, err := name.NewTag(args[1])
	ts.Check(err)
	ts.Check(tarball.WriteToFile(ts.MkAbs(args[0]), tag, newImage(ts, args[2])))
}

// startRegistry: starts a registry on loopback that asks for a password, and sets REGISTRY to its address.
// The file requests has how many requests it has had.
func startRegistry(ts *testscript.TestScript, _ bool, _ []string) {
	images, counter := registry.New(registry.Logger(log.New(io.Discard, "", 0))), ts.MkAbs("requests")
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if err := os.WriteFile(counter, []byte(strconv.FormatInt(requests.Add(1), 10)), 0o644); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if user, password, _ := req.BasicAuth(); user != registryUser || password != registryPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, req)
	}))
	ts.Defer(server.Close)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())
}

// push NAME VERSION: puts an image in that registry.
func push(ts *testscript.TestScript, _ bool, args []string) {
	tag, err := name.NewTag(ts.Getenv("REGISTRY") + "/" + args[0])
	ts.Check(err)
	login := &authn.Basic{Username: registryUser, Password: registryPassword}
	ts.Check(remote.Write(tag, newImage(ts, args[1]), remote.WithAuth(login)))
}
