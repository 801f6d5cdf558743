//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// alternativesFolder is where Debian and its like keep the symlinks that lead from a program's common name, such as awk, back into /usr.
const alternativesFolder = "/etc/alternatives"

func systemFolders() []string {
	libraries, _ := filepath.Glob("/lib*") // Only a malformed pattern fails.
	return append([]string{"/usr", "/bin", "/sbin"}, libraries...)
}

// Exposes reports whether a container with HostPrograms could read what is, or will be, at an absolute path of the host.
func Exposes(path string) bool {
	resolved, _ := splitExisting(path)
	return isSystem(resolved)
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemFolders(), func(folder string) bool { return isWithin(path, folder) })
}

func isWithin(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// splitExisting divides a path into the part that exists, with its symlinks resolved, and the rest.
func splitExisting(path string) (existing, rest string) {
	for ; path != "/"; path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved, rest
		}
	}
	return path, rest
}

// withoutVarRun resolves the one symlink that a path in a container usually has.
func withoutVarRun(path string) string {
	if isWithin(path, "/var/run") {
		return strings.TrimPrefix(path, "/var")
	}
	return path
}

// hostRoot builds a root that shows the host's programs, and nothing else of the host.
type hostRoot struct {
	folder string
	ids    IDs
}

// build fills the root, and returns the mounts that complete it.
func (h hostRoot) build(spec Spec) ([]Mount, error) {
	root, err := os.OpenRoot(h.folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir := withoutVarRun(cmp.Or(spec.Dir, "/"))
	points := []string{dir}
	for _, mount := range spec.Mounts {
		points = append(points, withoutVarRun(mount.Target))
	}
	if err := makeOwnFiles(root, spec.Files, points); err != nil {
		return nil, err
	}
	// No image says who owns what, so the container's user gets all that is not the host's.
	if h.ids.Maps(spec.User) {
		giveAway := func(name string, _ fs.DirEntry, err error) error {
			return errors.Join(err, root.Lchown(name, spec.User.UID, spec.User.GID))
		}
		if err := fs.WalkDir(root.FS(), ".", giveAway); err != nil {
			return nil, err
		}
	}
	// The host's folders are read-only, so one that lacks a mount point is rebuilt entry by entry.
	var rebuilt []string
	for _, point := range points {
		if existing, rest := splitExisting(point); rest != "" && isSystem(point) && isSystem(existing) {
			rebuilt = append(rebuilt, existing)
		}
	}
	mounts, err := h.show(systemFolders(), rebuilt)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(alternativesFolder); err == nil {
		mounts = append(mounts, Mount{Source: alternativesFolder, Target: alternativesFolder, ReadOnly: true})
	}
	return mounts, nil
}

// makeOwnFiles makes the folders that programs expect, the given files, and the folders of the points. The first point is a folder itself.
func makeOwnFiles(root *os.Root, files map[string]string, points []string) error {
	var err error
	makeFolder := func(path string) { err = errors.Join(err, root.MkdirAll("."+path, 0o755)) }
	for _, folder := range []string{"/etc", "/run", "/tmp", "/var/tmp"} {
		makeFolder(folder)
	}
	err = errors.Join(err, root.Chmod("tmp", fs.ModeSticky|0o777), root.Chmod("var/tmp", fs.ModeSticky|0o777))
	err = errors.Join(err, root.Symlink("../run", "var/run"))
	for path, content := range files {
		makeFolder(filepath.Dir(path))
		err = errors.Join(err, root.WriteFile("."+path, []byte(content), 0o644))
	}
	for i, point := range points {
		if i > 0 {
			point = filepath.Dir(point)
		}
		if !isSystem(point) {
			makeFolder(point)
		}
	}
	return err
}

// show puts paths of the host at the same place in the root. A symlink stays a symlink, and a folder that leads to one of those to
// be rebuilt becomes a new folder.
func (h hostRoot) show(paths, rebuilt []string) (mounts []Mount, err error) {
	for _, path := range paths {
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case info.Mode().Type() == fs.ModeSymlink:
			err = h.copyLink(path)
		case slices.ContainsFunc(rebuilt, func(folder string) bool { return isWithin(folder, path) }):
			var inner []Mount
			inner, err = h.rebuild(path, rebuilt)
			mounts = append(mounts, inner...)
		default:
			mounts = append(mounts, Mount{Source: path, Target: path, ReadOnly: true, recursive: info.IsDir()})
		}
		if err != nil {
			return nil, err
		}
	}
	return mounts, nil
}

func (h hostRoot) copyLink(path string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	return os.Symlink(target, h.folder+path)
}

func (h hostRoot) rebuild(folder string, rebuilt []string) ([]Mount, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(h.folder+folder, 0o755); err != nil {
		return nil, err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(folder, entry.Name())
	}
	return h.show(paths, rebuilt)
}
