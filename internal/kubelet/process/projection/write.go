package projection

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"
)

// current is the link to the folder that has the files. Programs that reload their settings watch for this name.
const current = "..data"

// Write replaces the files in a folder atomically: each visible name is a symlink that leads through one other symlink. It
// leaves alone what it did not make, such as the mount points of other volumes.
func (files Files) Write(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	version := time.Now().UTC().Format("..2006_01_02_15_04_05.000000000")
	visible, err := files.writeVersion(root, version)
	if err == nil {
		err = root.Symlink(version, version+".link")
	}
	if err == nil {
		err = root.Rename(version+".link", current)
	}
	if err != nil {
		return errors.Join(err, root.RemoveAll(version))
	}
	for name := range visible {
		if err := root.Symlink(path.Join(current, name), name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		name := entry.Name()
		isOurs := strings.HasPrefix(name, "..") || entry.Type() == fs.ModeSymlink
		inUse := visible[name] || name == current || name == version
		if isOurs && !inUse {
			err = errors.Join(err, root.RemoveAll(name))
		}
	}
	return err
}

// writeVersion returns the names at the top of the volume.
func (files Files) writeVersion(root *os.Root, version string) (visible map[string]bool, err error) {
	if err := root.Mkdir(version, 0o755); err != nil {
		return nil, err
	}
	visible = map[string]bool{}
	for name, file := range files {
		if !fs.ValidPath(name) || strings.HasPrefix(name, "..") {
			return nil, fmt.Errorf("%q is not a path inside the volume", name)
		}
		top, _, _ := strings.Cut(name, "/")
		visible[top], name = true, path.Join(version, name)
		err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, file.Content, 0o600))
		if err == nil {
			err = root.Chmod(name, file.Mode)
		}
		if err == nil && file.Owner != 0 {
			// EINVAL says that the id is not mapped. A container with such a user owns all that root does.
			if err = root.Chown(name, file.Owner, -1); errors.Is(err, syscall.EINVAL) {
				err = nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return visible, nil
}
