package envtest

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/memory"
)

// startWithHandover starts a cluster in memory that survives a restart of its API server, as it would with a real etcd.
//
// A server that stops leaves its objects in the file at path, for the next one. While a server runs, the file is empty. It lies in
// envtest's temporary folder, so only this build ever reads it.
func startWithHandover(ctx context.Context, config controlplane.Config, path string) (stop func() error, err error) {
	if config.Restored, err = readHandover(path); err != nil {
		return nil, err
	}
	// Empty the file before serving, so that a kill at any later moment cannot leave outdated objects for the next server.
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.Write(path, nil)); err != nil {
		return nil, err
	}
	cluster, err := controlplane.Start(ctx, config)
	switch {
	case err != nil && config.Restored == nil:
		return nil, errors.Join(err, os.Remove(path))
	case err != nil:
		return nil, errors.Join(err, writeHandover(path, *config.Restored))
	}
	return func() error {
		stopped := cluster.Stop()
		return errors.Join(stopped, writeHandover(path, cluster.Image()))
	}, nil
}

func writeHandover(path string, image memory.Image) error {
	err := atomicfile.Stream(path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(image) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil // envtest has removed etcd's folder, so no server can follow.
	}
	return err
}

// readHandover returns nil if no API server has run on this etcd.
func readHandover(path string) (*memory.Image, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var image memory.Image
	if err := gob.NewDecoder(file).Decode(&image); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("this etcd's objects are in the memory of another API server, which still runs or was killed "+
			"(%s=%s keeps them across a kill)", storeVariable, dataDirStore)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return &image, nil
}
