package images

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"os"

	umoci "github.com/opencontainers/umoci/oci/layer"
	"golang.org/x/sys/unix"
)

// Unpack creates a folder, and unpacks into it the tar stream that a [Store] gave to its [Namespace].
// It must run as root of that namespace. It may stop reading at the stream's end marker.
func Unpack(layer io.Reader, folder string) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(folder, 0o755); err != nil { // The umask may have taken from it.
		return err
	}
	extractor := umoci.NewTarExtractor(&umoci.UnpackOptions{OnDiskFormat: umoci.OverlayfsRootfs{UserXattr: true}})
	entries := tar.NewReader(bufio.NewReaderSize(layer, bufferSize))
	for {
		header, err := entries.Next()
		if err == io.EOF {
			return syncFileSystem(folder)
		}
		if err != nil {
			return err
		}
		if err := extractor.UnpackEntry(folder, header, entries); err != nil {
			return fmt.Errorf("unpack %.200q: %w", header.Name, err)
		}
	}
}

// syncFileSystem flushes a layer before the cache lists it. After a power cut, its files could otherwise be there but empty.
func syncFileSystem(folder string) error {
	opened, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer opened.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(opened.Fd())))
}

// Remove removes a folder that holds unpacked files, if it exists. It must run as root of the namespace that they were unpacked in.
func Remove(folder string) error { return os.RemoveAll(folder) }
