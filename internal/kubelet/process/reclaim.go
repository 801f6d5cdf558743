//go:build linux

package process

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	corev1 "k8s.io/api/core/v1"
)

// EmptyVolume removes the data of a PersistentVolume that no claim has.
func (r *Runtime) EmptyVolume(name string) error { return r.discard(r.path(volumesFolder, name)) }

// volumeChanged keeps the data of a deleted volume unless its policy was Delete, for a new one of that name to find.
func (r *Runtime) volumeChanged(old, volume *corev1.PersistentVolume) {
	if volume == nil && old.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		r.discardOrWarn(r.path(volumesFolder, old.Name))
	}
}

// discard frees a folder's name at once, and its space in the background.
func (r *Runtime) discard(folder string) error {
	trash := r.path(trashFolder, rand.Text())
	// A container may have taken its own permissions away, and a folder that moves is written to.
	err := os.Chmod(folder, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, os.Rename(folder, trash)); err != nil {
		return err
	}
	r.running.Go(func() { r.warn(removeAll(trash)) })
	return nil
}

func (r *Runtime) discardOrWarn(folder string) { r.warn(r.discard(folder)) }

func (r *Runtime) warn(err error) {
	if err != nil && r.life.Err() == nil {
		r.config.Log.Warn("a volume's files could not be removed", "error", err)
	}
}

// removeAll also removes the folders that a container has made read-only.
func removeAll(folder string) error {
	if os.RemoveAll(folder) == nil {
		return nil
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = root.Chmod(name, 0o700)
		}
		return err
	})
	return errors.Join(err, os.RemoveAll(folder))
}
