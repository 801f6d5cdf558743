//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Mount shows a container a file or folder of the host.
type Mount struct {
	// Source is trusted, but its content is not: SubPath, a relative path, may not lead out of it through any symlink.
	// A SubPath that does not exist is made a folder.
	Source, SubPath string
	// Target is absolute and clean.
	Target   string
	ReadOnly bool
	// recursive makes the mounts below a folder read-only too. crun can then make no mount point in it.
	recursive bool
}

// A SubPathError reports that a Mount's SubPath cannot be used.
type SubPathError struct{ error }

func (m Mount) oci() specs.Mount {
	options := []string{"rbind", "rprivate"}
	if m.ReadOnly {
		options = append(options, "ro")
	}
	if m.recursive {
		options = append(options, "rro")
	}
	return specs.Mount{Type: "bind", Source: m.Source, Destination: m.Target, Options: options}
}

// pin mounts the SubPath at a new mount point, so that a container cannot swap it for a symlink between the check and its use.
func (m Mount) pin(point string) error {
	if err := m.makeSubPath(); err != nil {
		return err
	}
	source, err := openBeneath(m.Source, m.SubPath)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(point, 0o700)
	} else {
		err = os.WriteFile(point, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return os.NewSyscallError("mount", unix.Mount(descriptorPath(source), point, "", unix.MS_BIND, ""))
}

// makeSubPath gives the folders that it makes the volume's own mode, as a kubelet does.
func (m Mount) makeSubPath() error {
	root, err := os.OpenRoot(m.Source)
	if err != nil {
		return err
	}
	defer root.Close()
	volume, err := root.Stat(".")
	if err != nil {
		return err
	}
	folder := ""
	for part := range strings.SplitSeq(path.Clean(m.SubPath), "/") {
		folder = path.Join(folder, part)
		if err = root.Mkdir(folder, 0o700); err == nil {
			err = root.Chmod(folder, volume.Mode())
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func openBeneath(folder, name string) (*os.File, error) {
	base, err := os.OpenFile(folder, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	for {
		// The kernel gives up with EAGAIN if anything was mounted or renamed while it followed "..".
		fd, err := unix.Openat2(int(base.Fd()), cmp.Or(name, "."), how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if errors.Is(err, unix.EXDEV) {
			err = errors.New("a symlink leads out of the volume")
		}
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

// descriptorPath returns a short path at which the keeper and crun find a file that the keeper has open.
func descriptorPath(file *os.File) string { return fmt.Sprintf("/proc/1/fd/%d", file.Fd()) }

// makeTmpfs makes a folder, and mounts a tmpfs on it.
func makeTmpfs(folder, options string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	return os.NewSyscallError("mount a tmpfs", unix.Mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options))
}

// removeTmpfs undoes makeTmpfs, and unmounts all that is mounted below it. It deletes no file, since volumes may be among those mounts.
func removeTmpfs(folder string) error {
	_ = unix.Unmount(folder, unix.MNT_DETACH) // If it stays mounted, removing it fails.
	if err := os.Remove(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
