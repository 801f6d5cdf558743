package images

import (
	"archive/tar"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func TestResolveUser(t *testing.T) {
	image := load(t, newMachine(t, 1).open(t, Options{}), archiveOf(oci.ImageConfig{},
		tarOf(file("lib/accounts", "root:x:0:0::/root:/bin/sh\napp:x:101:102::/home/app:/bin/sh\n"), file("etc/group", "old:x:1:app\n")),
		tarOf(special(tar.TypeSymlink, "etc/passwd", "/lib/accounts"), file("etc/group", "app:x:102:app\nmail:x:8:root,app\n")),
	))
	for _, c := range []struct {
		user                  string
		runAsUser, runAsGroup *int64
		want                  string
	}{
		{"", nil, nil, "{0 0 [0 8] /root}"},
		{"app", nil, nil, "{101 102 [102 8] /home/app}"},
		{"101", nil, new(int64(7)), "{101 7 [7 8] /home/app}"},
		{"app:mail", nil, nil, "{101 102 [102 8] /home/app}"},
		{"500:600", nil, nil, "{500 0 [0] /}"},
		{"missing", new(int64(101)), nil, "{101 102 [102 8] /home/app}"},
		{"app", new(int64(500)), new(int64(600)), "{500 600 [600] /}"},
	} {
		image.Config.User = c.user
		if got, err := image.ResolveUser(c.runAsUser, c.runAsGroup); err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("USER %q: got %v, %v, want %s", c.user, got, err, c.want)
		}
	}
}

func TestResolveUserStaysInTheImage(t *testing.T) {
	store, onHost := newMachine(t, 1).open(t, Options{}), filepath.Join(t.TempDir(), "passwd")
	const accounts = "app:x:101:102::/:/bin/sh\n"
	must(t, os.WriteFile(onHost, []byte(accounts), 0o600))
	for _, top := range []entry{
		special(tar.TypeSymlink, "etc/passwd", onHost), special(tar.TypeSymlink, "etc", filepath.Dir(onHost)),
		special(tar.TypeSymlink, "etc/passwd", "../../../../../../../../../../../.."+onHost),
		special(tar.TypeFifo, "etc/passwd", ""), file("etc/.wh.passwd", ""),
	} {
		image := load(t, store, archiveOf(oci.ImageConfig{User: "app"}, tarOf(file("etc/passwd", accounts)), tarOf(top)))
		_, err := image.ResolveUser(nil, nil)
		wantError(t, err, "no users found")
	}
}
