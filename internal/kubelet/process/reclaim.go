//go:build linux

package process

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	corev1 "k8s.io/api/core/v1"
)

// EmptyVolume removes the data of a PV that no PVC is bound to.
func (r *Runtime) EmptyVolume(name string) error { return r.discard(r.path(volumesFolder, name)) }

// volumeChanged removes the data of a deleted PV only if its reclaim policy was Delete. Otherwise a new PV of that name finds it.
func (r *Runtime) volumeChanged(old, volume *corev1.PersistentVolume) {
	if volume == nil && old.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		r.discardOrWarn(r.path(volumesFolder, old.Name))
	}
}

// discard frees a folder's name at once, and its disk space in the background.
func (r *Runtime) discard(folder string) error {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	trash := r.path(trashFolder, rand.Text())
	if err := r.keeper.do(moveRequest{From: folder, To: trash}); err != nil {
		return err
	}
	r.running.Go(func() { r.warn(r.keeper.Remove(trash)) })
	return os.RemoveAll(r.unownedMark(folder))
}

func (r *Runtime) discardOrWarn(folder string) { r.warn(r.discard(folder)) }

func (r *Runtime) warn(err error) {
	if err != nil && r.life.Err() == nil {
		r.config.Log.Warn("a volume's files could not be removed", "error", err)
	}
}
