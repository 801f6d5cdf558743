//go:build linux

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const alternativesFolder = "/etc/alternatives"

// system is the part of the host that every sandbox sees, as bubblewrap's options.
type system []string

func systemFolders() []string {
	libraries, _ := filepath.Glob("/lib*") // Only a malformed pattern fails.
	return append([]string{"/usr", "/bin", "/sbin"}, libraries...)
}

// Exposes reports whether every sandbox could read what is, or will be, at an absolute path of the host.
func Exposes(path string) bool {
	resolved, _ := splitExisting(path)
	return isSystem(resolved)
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemFolders(), func(folder string) bool { return isWithin(path, folder) })
}

func isWithin(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// splitExisting divides a path into the part that exists, with its links resolved, and the rest.
func splitExisting(path string) (existing, rest string) {
	for ; path != "/"; path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved, rest
		}
	}
	return path, rest
}

// readSystem also fills a new folder with the links through which Debian and its like lead from a program's common
// name, such as awk, back into /usr.
func readSystem(alternatives string) (system, error) {
	if err := os.Mkdir(alternatives, 0o755); err != nil {
		return nil, err
	}
	links, _ := filepath.Glob(alternativesFolder + "/*")
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && isSystem(target) && !isWithin(target, "/usr/share/man") {
			if err := os.Symlink(target, filepath.Join(alternatives, filepath.Base(link))); err != nil {
				return nil, err
			}
		}
	}
	return append(showReadOnly(systemFolders()), "--ro-bind", alternatives, alternativesFolder), nil
}

// showReadOnly returns the options that put paths of the host at the same place in a sandbox. A link stays a link.
func showReadOnly(paths []string) (options []string) {
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil {
			options = append(options, "--symlink", target, path)
		} else {
			options = append(options, "--ro-bind-try", path, path)
		}
	}
	return options
}

// makeRoom returns the options that let mount points be made inside the host's folders, which are read-only: each
// folder that lacks one is rebuilt in memory, entry by entry. They come before the mounts, and seal after.
func makeRoom(mounts []Mount) (rebuild, seal []string, err error) {
	var folders []string
	for _, mount := range mounts {
		if existing, rest := splitExisting(mount.Target); rest != "" && isSystem(mount.Target) && isSystem(existing) {
			folders = append(folders, existing)
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, nil, err
		}
		paths := make([]string, len(entries))
		for i, entry := range entries {
			paths[i] = filepath.Join(folder, entry.Name())
		}
		rebuild = slices.Concat(rebuild, []string{"--tmpfs", folder}, showReadOnly(paths))
		if !slices.ContainsFunc(mounts, func(mount Mount) bool { return isWithin(folder, mount.Target) }) {
			seal = append(seal, "--remount-ro", folder)
		}
	}
	return rebuild, seal, nil
}
