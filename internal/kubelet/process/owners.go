//go:build linux

package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// unownedFolder marks the volumes whose files have no real owners, with an empty folder at each one's relative path.
//
// Those volumes were written by an earlier release, or by a container whose user was not mapped. All their files belong to root, whichever
// user wrote them, so a container with a real user could no longer change its own data.
const unownedFolder = "unowned"

// markOldVolumes marks every volume of a folder that has never had real owners.
func (r *Runtime) markOldVolumes() error {
	if _, err := os.Stat(r.path(unownedFolder)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	folder := os.DirFS(r.config.Folder)
	persistent, _ := fs.Glob(folder, volumesFolder+"/*") // Only a malformed pattern fails.
	ofPods, _ := fs.Glob(folder, podsFolder+"/*/"+volumesFolder+"/*")
	// The marks appear all at once, so that a crash loses none.
	marks := r.path(trashFolder, unownedFolder)
	err := os.MkdirAll(marks, 0o700)
	for _, volume := range append(persistent, ofPods...) {
		err = errors.Join(err, os.MkdirAll(filepath.Join(marks, volume), 0o700))
	}
	if err != nil {
		return err
	}
	return os.Rename(marks, r.path(unownedFolder))
}

// unownedMark returns the path of the mark for a volume or a Pod's folder.
func (r *Runtime) unownedMark(folder string) string {
	return r.path(unownedFolder, strings.TrimPrefix(folder, r.config.Folder))
}

// adoptVolume gives a marked volume to the first container that mounts it with a real user other than root.
func (r *Runtime) adoptVolume(folder string, user sandbox.User) error {
	mark := r.unownedMark(folder)
	switch ids := r.host.IDs(); {
	case user.Unmapped && ids.Count > 1:
		return nil // It stands for root.
	case !ids.Maps(user):
		return os.MkdirAll(mark, 0o700)
	}
	if _, err := os.Stat(mark); err != nil || user.UID == 0 {
		return nil
	}
	if err := r.keeper.do(chownRequest{Folder: folder, UID: user.UID, GID: user.GID}); err != nil {
		return err
	}
	return os.RemoveAll(mark)
}
