package images

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/unix"
)

// describeOverlay mounts layers as a runtime would, and prints a line for each file.
func describeOverlay(scratch string, layers []string) error {
	if err := os.Chdir(scratch); err != nil {
		return err
	}
	for _, name := range []string{"upper", "work", "root"} {
		if err := os.Mkdir(name, 0o755); err != nil {
			return err
		}
	}
	options := "userxattr,upperdir=upper,workdir=work,lowerdir=" + strings.Join(layers, ":")
	if err := unix.Mount("overlay", "root", "overlay", 0, options); err != nil {
		return err
	}
	return filepath.WalkDir("root", func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err != nil || path == "root" {
			return err
		}
		if err := unix.Lstat(path, &stat); err != nil {
			return err
		}
		line := fmt.Sprintf("%s %o %d:%d", strings.TrimPrefix(path, "root"), stat.Mode&0o7777, stat.Uid, stat.Gid)
		if target, err := os.Readlink(path); err == nil {
			line += " -> " + target
		} else if stat.Mode&unix.S_IFMT == unix.S_IFREG {
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			line += fmt.Sprintf(" %s x%d", content, stat.Nlink)
		}
		if _, err := unix.Lgetxattr(path, "security.capability", nil); err == nil {
			line += " capable"
		}
		fmt.Println(line)
		return nil
	})
}

func (m machine) overlay(t *testing.T, image Image) string {
	t.Helper()
	scratch := t.TempDir()
	listing, err := m.run(nil, append([]string{"describe", scratch}, image.Layers...)...)
	must(t, m.Remove(scratch))
	must(t, err)
	return listing
}

func TestOverlay(t *testing.T) {
	const netBindService = "\x01\x00\x00\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	base := tarOf(
		dir("."), dir("tmp").with(0o1777, 0, 0), dir("home/app").with(0o700, 101, 102), dir("locked").with(0o500, 0, 0), file("locked/in", "a"),
		file("gone", "a"), file("opaque/old", "a"), file("replaced/old", "a"), file("kept/old", "a"), file("kept/gone", "a"),
		dir("recreated").with(0o700, 0, 0), file("su", "a").with(0o4755, 0, 0), file("theirs", "a").with(0o6755, 101, 102),
		file("ping", "a").xattr("security.capability", netBindService), file("one", "a"), special(tar.TypeLink, "two", "./one"),
		special(tar.TypeChar, "null", ""), special(tar.TypeFifo, "pipe", ""),
		dir("run"), special(tar.TypeSymlink, "var/run", "/run"), file("var/run/pid", "a"),
	)
	middle := tarOf(
		file("tmp/new", "b"), file("home/app/deep/new", "b"), file(".wh.gone", ""), file(".wh.recreated", ""),
		file("opaque/new", "b"), file("opaque/.wh..wh..opq", ""), file("opaque/.wh.old", ""),
		file(".wh.replaced", ""), dir("replaced"), file("replaced/new", "b"),
		dir("kept").xattr("user.overlay.opaque", "y"), file("kept/.wh.gone", ""),
	)
	archive := archiveOf(oci.ImageConfig{}, base, tarOf(), middle, tarOf(), tarOf(file("recreated/new", "c")))
	want := `/home 755 0:0
/home/app 700 101:102
/home/app/deep 755 0:0
/home/app/deep/new 644 0:0 b x1
/kept 755 0:0
/kept/old 644 0:0 a x1
/locked 500 0:0
/locked/in 644 0:0 a x1
/one 644 0:0 a x2
/opaque 755 0:0
/opaque/new 644 0:0 b x1
/ping 644 0:0 a x1 capable
/pipe 755 0:0
/recreated 755 0:0
/recreated/new 644 0:0 c x1
/replaced 755 0:0
/replaced/new 644 0:0 b x1
/run 755 0:0
/run/pid 644 0:0 a x1
/su 4755 0:0 a x1
/theirs 6755 101:102 a x1
/tmp 1777 0:0
/tmp/new 644 0:0 b x1
/two 644 0:0 a x2
/var 755 0:0
/var/run 777 0:0 -> /run
`
	wants := map[int]string{1: strings.NewReplacer("6755 101:102", "755 0:0", "101:102", "0:0").Replace(want)}
	if os.Geteuid() == 0 {
		wants[65536] = want
	}
	for ids, want := range wants {
		t.Run(fmt.Sprint(ids, " ids"), func(t *testing.T) {
			m := newMachine(t, ids)
			image := load(t, m.open(t, Options{}), archive)
			if diff := cmp.Diff(want, m.overlay(t, image)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if image.HighestID != 102 || image.NeedsIDRange != (ids == 1) {
				t.Errorf("HighestID is %d, and NeedsIDRange is %t", image.HighestID, image.NeedsIDRange)
			}
		})
	}
	if os.Geteuid() == 0 {
		t.Run("as an ordinary user", func(t *testing.T) {
			cmd := exec.Command("/proc/self/exe", "-test.run=^TestOverlay$")
			cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestLayerIsSharedAcrossDifferentBases(t *testing.T) {
	m := newMachine(t, 1)
	store, top := m.open(t, Options{}), tarOf(file("data/new", "b"))
	for _, mode := range []int64{0o700, 0o1777} {
		image := load(t, store, archiveOf(oci.ImageConfig{}, tarOf(dir("data").with(mode, 0, 0)), top))
		if got, want := m.overlay(t, image), fmt.Sprintf("/data %o 0:0\n/data/new 644 0:0 b x1\n", mode); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestImageWithNoLayersMounts(t *testing.T) {
	m := newMachine(t, 1)
	if got := m.overlay(t, load(t, m.open(t, Options{}), archiveOf(oci.ImageConfig{}))); got != "" {
		t.Errorf("it holds %s", got)
	}
}
