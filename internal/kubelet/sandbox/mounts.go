//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Mount shows a sandbox something of the host.
type Mount struct {
	// Folder is trusted, but what it holds is not: Inside, a relative path, may not lead out of it by any link. If
	// Inside does not exist, it is made a folder.
	Folder, Inside string
	// Target is absolute and clean.
	Target   string
	ReadOnly bool
}

// A MountError is a Mount that cannot be made as it is described.
type MountError struct{ error }

// open returns the thing to mount, so that no link can be put in its place between the check and the mount.
func (m Mount) open() (*os.File, error) {
	root, err := os.OpenRoot(m.Folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	inside := cmp.Or(m.Inside, ".")
	if _, err = root.Stat(inside); errors.Is(err, fs.ErrNotExist) {
		err = root.MkdirAll(inside, 0o777)
	}
	if err != nil {
		return nil, err
	}
	return openBeneath(m.Folder, inside, unix.O_PATH, 0)
}

func openBeneath(folder, inside string, flags, resolve uint64) (*os.File, error) {
	base, err := os.OpenFile(folder, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	how := &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	for {
		// The kernel gives up if anything was mounted or renamed while it followed "..".
		fd, err := unix.Openat2(int(base.Fd()), inside, how)
		if err == nil {
			return os.NewFile(uintptr(fd), inside), nil
		} else if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: inside, Err: err}
		}
	}
}

// addMounts needs the mounts sorted by target, which puts each after those that hold it.
func (l *launch) addMounts(mounts []Mount) error {
	for i, mount := range mounts {
		if err := l.addMount(mount, mounts[:i]); err != nil {
			return MountError{fmt.Errorf("cannot mount at %q: %w", mount.Target, err)}
		}
	}
	return nil
}

func (l *launch) addMount(mount Mount, earlier []Mount) error {
	source, err := mount.open()
	if err != nil {
		return err
	}
	option := "--bind-fd"
	if mount.ReadOnly {
		option = "--ro-bind-fd"
	}
	l.add(option, l.pass(source), mount.Target)
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return makePoint(mount.Target, info.IsDir(), earlier)
}

// linksToHost lead to the host's files while a sandbox is being built.
var linksToHost = []string{"/proc", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/core"}

// makePoint makes a folder or file that lies inside one of the mounts. Bubblewrap cannot if that is read-only, and
// might follow a link out of it.
func makePoint(target string, isDir bool, mounts []Mount) error {
	if slices.ContainsFunc(linksToHost, func(link string) bool { return isWithin(target, link) }) {
		return errors.New("that place belongs to the kernel")
	}
	for _, outer := range slices.Backward(mounts) {
		if point, inside := strings.CutPrefix(target, outer.Target+"/"); inside {
			return outer.make(point, isDir)
		}
	}
	return nil
}

func (m Mount) make(point string, isDir bool) error {
	whole, err := os.OpenRoot(m.Folder)
	if err != nil {
		return err
	}
	defer whole.Close()
	root, err := whole.OpenRoot(cmp.Or(m.Inside, "."))
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(point); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if isDir {
		return root.MkdirAll(point, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(point), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(point, os.O_CREATE|os.O_EXCL, 0o644)
	closeAll(file)
	return err
}
