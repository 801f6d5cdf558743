package images

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"kinship.dev/kinship/internal/base/filelock"
)

// Prune removes every layer from the cache, and returns the cache's folder. It refuses while any [Store] has the cache open, since
// containers may be running on those layers.
func Prune(options Options) (string, error) {
	root, err := cacheRoot(options)
	if err != nil {
		return "", err
	}
	folder, err := os.Open(root)
	if errors.Is(err, fs.ErrNotExist) {
		return root, nil
	}
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := filelock.Try(folder); errors.Is(err, filelock.ErrHeld) {
		return "", fmt.Errorf("a running cluster uses the images in %s: stop it first", root)
	} else if err != nil {
		return "", err
	}
	if err := checkFormat(root); err != nil {
		return "", err
	}
	mappings, err := folder.ReadDir(0)
	for _, mapping := range mappings {
		if mapping.IsDir() {
			err = errors.Join(err, pruneMapping(options.Namespace, filepath.Join(root, mapping.Name())))
		}
	}
	return root, err
}

// pruneMapping removes the indexes first. If it is interrupted, no half-removed layer is then taken for a whole one.
func pruneMapping(namespace Namespace, mapping string) error {
	layers, _ := os.ReadDir(filepath.Join(mapping, "layers")) // An interrupted prune may have removed it.
	for _, layer := range layers {
		if err := os.RemoveAll(filepath.Join(mapping, "layers", layer.Name(), indexName)); err != nil {
			return err
		}
	}
	return namespace.Remove(mapping)
}
