//go:build linux

package process

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/process/projection"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// Keep is the main function of the keeper process. The files of images and volumes belong to many users, and an ordinary user can
// change them only from there.
func Keep(args []string) error {
	return sandbox.Keep(args,
		sandbox.Handle(unpackRequest{}), sandbox.Handle(removeRequest{}), sandbox.Handle(moveRequest{}),
		sandbox.Handle(volumeRequest{}), sandbox.Handle(chownRequest{}), sandbox.Handle(projectRequest{}))
}

// keeper sends requests that return nothing. It is the image store's [images.Namespace].
type keeper struct{ host *sandbox.Host }

func (k keeper) do(request sandbox.Request[sandbox.None], files ...*os.File) error {
	_, _, err := sandbox.Call(k.host, request, files...)
	return err
}

// Unpack ends when layer does. The store's reader fails once its context has ended.
func (k keeper) Unpack(_ context.Context, layer io.Reader, folder string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer writer.Close()
		_, _ = io.Copy(writer, layer) // The store knows its own errors, and the keeper reports the others.
	}()
	err = errors.Join(k.do(unpackRequest{folder}, reader), reader.Close())
	<-copied
	return err
}

// Remove removes a folder, whoever owns its files.
func (k keeper) Remove(folder string) error { return k.do(removeRequest{folder}) }

// unpackRequest is given a pipe that carries a layer.
type unpackRequest struct{ Folder string }

func (r unpackRequest) Serve(_ *sandbox.Keeper, files []*os.File) (sandbox.None, []*os.File, error) {
	return sandbox.None{}, nil, images.Unpack(files[0], r.Folder)
}

type removeRequest struct{ Folder string }

func (r removeRequest) Serve(*sandbox.Keeper, []*os.File) (sandbox.None, []*os.File, error) {
	return sandbox.None{}, nil, images.Remove(r.Folder)
}

type moveRequest struct{ From, To string }

func (r moveRequest) Serve(*sandbox.Keeper, []*os.File) (sandbox.None, []*os.File, error) {
	return sandbox.None{}, nil, os.Rename(r.From, r.To)
}

// projectRequest writes the files of a projected volume.
type projectRequest struct {
	Folder string
	Files  projection.Files
}

func (r projectRequest) Serve(*sandbox.Keeper, []*os.File) (sandbox.None, []*os.File, error) {
	return sandbox.None{}, nil, r.Files.Write(r.Folder)
}

// volumeRequest makes a volume's folder, if it is new, and applies a Pod's fsGroup to it.
type volumeRequest struct {
	Folder  string
	Mode    fs.FileMode
	FSGroup *int
	// OnRootMismatch leaves the volume alone if its top folder is right already.
	OnRootMismatch bool
}

func (r volumeRequest) Serve(*sandbox.Keeper, []*os.File) (sandbox.None, []*os.File, error) {
	err := os.Mkdir(r.Folder, 0o700)
	if err == nil {
		err = os.Chmod(r.Folder, r.Mode)
	} else if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	if err == nil && r.FSGroup != nil {
		err = walk(r.Folder, r.applyFSGroup)
	}
	return sandbox.None{}, nil, err
}

func (r volumeRequest) applyFSGroup(root *os.Root, name string, info fs.FileInfo) error {
	mode := info.Mode() | 0o660
	if info.IsDir() {
		mode |= 0o110 | fs.ModeSetgid
	}
	isRight := mode == info.Mode() && int(info.Sys().(*syscall.Stat_t).Gid) == *r.FSGroup
	if name == "." && r.OnRootMismatch && isRight {
		return fs.SkipAll
	}
	if err := root.Lchown(name, -1, *r.FSGroup); err != nil || info.Mode().Type() == fs.ModeSymlink {
		return err
	}
	return root.Chmod(name, mode)
}

// chownRequest gives a user the files of a volume that belong to root.
type chownRequest struct {
	Folder   string
	UID, GID int
}

func (r chownRequest) Serve(*sandbox.Keeper, []*os.File) (sandbox.None, []*os.File, error) {
	return sandbox.None{}, nil, walk(r.Folder, func(root *os.Root, name string, info fs.FileInfo) error {
		stat, group := info.Sys().(*syscall.Stat_t), r.GID
		if stat.Uid != 0 {
			return nil
		}
		if stat.Gid != 0 {
			group = -1 // An fsGroup has set it.
		}
		return root.Lchown(name, r.UID, group)
	})
}

// walk visits every file of a volume. Another Pod may be changing it, so no symlink is followed out of it, and files may vanish.
func walk(folder string, visit func(root *os.Root, name string, info fs.FileInfo) error) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := walkFrom(root, ".", visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

// walkFrom stands in for fs.WalkDir, which refuses file names that are not UTF-8.
func walkFrom(root *os.Root, name string, visit func(root *os.Root, name string, info fs.FileInfo) error) error {
	info, err := root.Lstat(name)
	if err == nil {
		err = visit(root, name, info)
	}
	var entries []string
	if err == nil && info.IsDir() {
		entries, err = listFolder(root, name)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = walkFrom(root, name+"/"+entries[i], visit)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func listFolder(root *os.Root, name string) ([]string, error) {
	folder, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}
