//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// bundle is a container's OCI bundle in the keeper.
type bundle struct {
	// folder is a tmpfs that holds the config, which has the values of Secrets, and crun's state.
	folder string
	// upper is on disk, and holds what the container writes over its image.
	upper string
}

func (k *Keeper) bundle(id string) bundle {
	return bundle{folder: runPath(k.scratch, id), upper: filepath.Join(k.scratch, id)}
}

func (b bundle) path(name string) string { return filepath.Join(b.folder, name) }

// remove leaves what it cannot remove to the keeper's final clean-up.
func (b bundle) remove() {
	_ = removeTmpfs(b.folder)
	_ = os.RemoveAll(b.upper)
}

// build makes the container's root and the sources of its mounts, and adds them to the config.
func (b bundle) build(spec Spec, ids IDs, config *specs.Spec) error {
	root := b.path("root")
	if err := makeTmpfs(b.folder, "mode=700"); err != nil {
		return err
	}
	if err := os.Mkdir(root, 0o755); err != nil {
		return err
	}
	config.Root = &specs.Root{Path: root, Readonly: spec.ReadOnlyRoot}
	if len(spec.Layers) > 0 {
		if err := b.mountLayers(spec.Layers, root); err != nil {
			return fmt.Errorf("mount the image's layers with overlayfs, which needs a $TMPDIR that is not itself on overlayfs or NFS: %w", err)
		}
	}
	addFiles := b.addFiles
	if spec.HostPrograms {
		addFiles = hostRoot{folder: root, ids: ids}.build
	}
	mounts, err := addFiles(spec)
	if err != nil {
		return err
	}
	for i, mount := range spec.Mounts {
		if mount.SubPath != "" {
			pinned := b.path("subpath-" + strconv.Itoa(i))
			if err := mount.pin(pinned); err != nil {
				return SubPathError{fmt.Errorf("failed to prepare subPath for the volume mount at %q: %w", mount.Target, err)}
			}
			mount.Source = pinned
		}
		mounts = append(mounts, mount)
	}
	// A mount must follow those that contain it. Of two at one target, the Pod's own comes last and wins.
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(strings.Count(a.Target, "/"), strings.Count(b.Target, "/")) })
	for _, mount := range mounts {
		config.Mounts = append(config.Mounts, mount.oci())
	}
	return nil
}

// mountLayers names each folder by a file descriptor: the options must fit in one page, and a path may contain a comma or a colon.
func (b bundle) mountLayers(layers []string, root string) error {
	upper, work := filepath.Join(b.upper, "upper"), filepath.Join(b.upper, "work")
	if err := errors.Join(os.Mkdir(b.upper, 0o700), os.Mkdir(upper, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	var paths []string
	for _, folder := range append([]string{upper, work}, layers...) {
		opened, err := os.OpenFile(folder, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer opened.Close()
		paths = append(paths, descriptorPath(opened))
	}
	// With volatile, unmounting does not sync the whole disk. The upper folder is thrown away in any case.
	options := fmt.Sprintf("userxattr,volatile,upperdir=%s,workdir=%s,lowerdir=%s", paths[0], paths[1], strings.Join(paths[2:], ":"))
	return unix.Mount("overlay", root, "overlay", 0, options)
}

// addFiles returns the mounts that put the spec's Files and ImageVolumes over an image.
func (b bundle) addFiles(spec Spec) (mounts []Mount, err error) {
	for i, target := range slices.Sorted(maps.Keys(spec.Files)) {
		source := b.path("file-" + strconv.Itoa(i))
		if err := os.WriteFile(source, []byte(spec.Files[target]), 0o644); err != nil {
			return nil, err
		}
		mounts = append(mounts, Mount{Source: source, Target: target, ReadOnly: spec.ReadOnlyRoot})
	}
	if !spec.ReadOnlyRoot {
		return mounts, nil
	}
	for i, target := range spec.ImageVolumes {
		// A second mount of the folder stays writable when the root becomes read-only.
		inRoot := Mount{Source: b.path("root"), SubPath: strings.TrimPrefix(withoutVarRun(target), "/")}
		source := b.path("volume-" + strconv.Itoa(i))
		if err := inRoot.pin(source); err != nil {
			return nil, fmt.Errorf("the image's volume %q: %w", target, err)
		}
		mounts = append(mounts, Mount{Source: source, Target: target})
	}
	return mounts, nil
}
